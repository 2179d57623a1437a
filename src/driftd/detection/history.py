"""What the passes over one set of cases have shown, day by day, of the shifts that all cases share."""

import functools
import math

import numpy as np

from driftd.detection.levels import POINTS, Estimate, Levels
from driftd.detection.profile import SCALARS, UNUSUAL
from driftd.detection.tally import NOTHING, SHARES, TINY, VARIED, Scale, Tally
from driftd.detection.tuning import mixes
from driftd.detection.tuning import noise as tuning
from driftd.stats.exact import Array

_SHIFTS = np.array(tuning.SHIFTS)[:, None]
_PRIOR = np.log(np.where(VARIED, np.array(tuning.TRUSTING_PRIOR)[:, None], np.array(tuning.CAUTIOUS_PRIOR)[:, None]))
_MOST_OFFSET = np.where(VARIED, tuning.MOST_OFFSET_IF_MIXED, tuning.MOST_OFFSET)
_WEEK = 7
# The places in the calendar: four facts about today, and two that outlive a baseline.
_NUMBER, _DISTURBED, _SPELL_TESTED, _LARGE_CHANGE, _DAYS_SEEN, _MIX_EXPECTED = range(6)
BOTH_WAYS = VARIED | (np.arange(SCALARS) == UNUSUAL)  # the channels that a mix moves; grades count only when worse


class History:
    """The size of the daily shift and the rhythms belong to the endpoint. The rest is relative to one baseline."""

    def __init__(self, stored: bytes = b"") -> None:
        cycles, grids = 2 * (tuning.PARTS_OF_DAY + _WEEK), len(_SHIFTS) * POINTS
        rows = (len(_SHIFTS), cycles, len(NOTHING), grids, POINTS, 3 * tuning.LONGEST_SPELL, 5)
        self._table = np.zeros((sum(rows), SCALARS), np.float32)
        if len(stored) == self._table.nbytes:
            self._table[:] = np.frombuffer(stored, np.float32).reshape(self._table.shape)
        parts = np.split(self._table, np.cumsum(rows[:-1]))
        self._evidence = parts[0]  # log-likelihoods of the sizes of shift
        self._rhythms = parts[1].reshape(2, -1, SCALARS)  # weights and weighted sums, by part of the day and by weekday
        self._today = parts[2]
        # For each size of shift: the chances that tomorrow's level is at each point. What is left over is a jump.
        self._levels_by_shift = parts[3].reshape(-1, POINTS, SCALARS).swapaxes(1, 2)
        self._early = parts[4].T  # the curve of the usual level, by the quiet days before the recent ones
        # By day, the latest first: its size, its mean, and whether it counts towards the usual level.
        self._recent = parts[5].reshape(3, -1, SCALARS)
        self._early_days, self._baseline_size, self._baseline_level, self._calendar, wording = parts[6]
        self._wording = wording[:3]  # the baseline's days so far; its first days' passes, and their sum

    def stored(self) -> bytes:
        return self._table.tobytes()

    def for_new_baseline(self) -> "History":
        self._close_day()
        fresh = History()
        fresh._evidence[:], fresh._rhythms[:] = self._evidence, self._rhythms
        fresh._calendar[_DAYS_SEEN:] = self._calendar[_DAYS_SEEN:]
        return fresh

    @property
    def today(self) -> Tally:
        return Tally(*self._today.astype(float))

    @functools.cached_property
    def chances(self) -> Array:
        """Of each size of daily shift."""
        odds = np.exp(_PRIOR + self._evidence)
        return np.asarray(odds / odds.sum(axis=0))

    @functools.cached_property
    def shift_variance(self) -> Array:
        least = SHARES * np.where(self._as_published > tuning.CALM, tuning.PUBLISHED, tuning.LEAST_SHIFT)
        variances = np.maximum((self.chances * _SHIFTS**2).sum(axis=0), least**2)
        if self.is_mixed:  # which moves all channels, and a steady case's odds most
            variances[VARIED] = max(variances[VARIED].max(), tuning.VARIED_IF_MIXED**2)
            variances[UNUSUAL] = max(variances[UNUSUAL], tuning.UNUSUAL_IF_MIXED**2)
        return np.asarray(variances)

    @functools.cached_property
    def has_wobbled(self) -> Array:
        """Marks the shares that have shown shifts as large as the published ones. With time, that takes less."""
        least = np.interp(self._calendar[_DAYS_SEEN], tuning.SHOWN_DAYS, tuning.SHOWN)
        return np.asarray(SHARES & (self._as_published >= least))

    @property
    def _as_published(self) -> Array:
        """The chance that shifts are that large, or larger."""
        return np.asarray(self.chances[_SHIFTS[:, 0] >= tuning.PUBLISHED].sum(axis=0))

    @functools.cached_property
    def is_mixed(self) -> bool:
        """Do varied answers move from day to day, as when one name is several backends?"""
        least = tuning.STILL_MIXED_CHANCE if self._calendar[_MIX_EXPECTED] else tuning.MIXED_CHANCE
        return bool((self.chances[_SHIFTS[:, 0] >= tuning.MIXED_FROM].sum(axis=0)[VARIED] > least).any())

    def begin(self, days: float, first_pass: Tally, baseline_size: int) -> bool:
        """Before a run, at a time in days. True if it is the day's first."""
        self._follow_baseline(first_pass, baseline_size)
        self._part = int(days % 1 * tuning.PARTS_OF_DAY)
        number = int(days) % (_WEEK << 20)  # float32 holds it exactly
        if number == self._calendar[_NUMBER]:
            return False
        self._close_day()
        self._calendar[[_NUMBER, _DISTURBED, _SPELL_TESTED, _LARGE_CHANGE]] = number, False, False, False
        return True

    def expect_mix(self) -> None:
        """It may have begun with the drift that suggests it, so the calm days before that say nothing."""
        raised = np.maximum(self._evidence, self._evidence[0]) + mixes.ODDS
        self._evidence[:] = np.where(VARIED & (_SHIFTS >= tuning.MIXED_FROM), raised, self._evidence)
        self._calendar[_MIX_EXPECTED] = True
        self._forget_estimates()

    def note_large_change(self) -> None:
        """It must not make the monitor slower to report the next, so today teaches nothing of the grades' noise."""
        self._calendar[_LARGE_CHANGE] = True

    def note_wording(self, departure: float) -> None:
        """Of a pass from the baseline, in standard errors. Only the first days count: later it could be a change."""
        if self._wording[0] < tuning.WOBBLE_DAYS:
            self._wording[1:] += 1, departure

    @property
    def wobble(self) -> float:
        """The multiple of the usual wobble that the odds of single answers have shown since the baseline's sitting."""
        _, passes, total = self._wording.tolist()
        least = (total - tuning.WOBBLE_DOUBT * math.sqrt(passes)) / max(1.0, passes)
        return min(tuning.MOST_WOBBLE, 1 + tuning.WOBBLE_SLOPE * max(0.0, least))

    @property
    def spell_tested(self) -> bool:
        return bool(self._calendar[_SPELL_TESTED])

    def note_spell_tested(self) -> None:
        self._calendar[_SPELL_TESTED] = True

    def rhythm(self) -> Array:
        """How far the time of day and the weekday move the level now. A lasting change moves all times alike."""
        total = np.zeros(SCALARS)
        for (now, (weights, sums)), size in zip(self._cycles(), (tuning.RHYTHM, tuning.WEEKLY_RHYTHM), strict=True):
            overall = sums.sum(axis=0) / (weights.sum(axis=0) + TINY)
            total += (sums[now] - overall * weights[now]) / (weights[now] + size**-2)
        return total.clip(-tuning.MOST_RHYTHM, tuning.MOST_RHYTHM)

    def add(self, run: Tally, rhythm: Array, *, quiet: bool, explained: bool) -> None:
        """`rhythm` is what was taken out of each reading. A run that a new finding has `explained` is in no spell."""
        self._calendar[_DISTURBED] = self._calendar[_DISTURBED] or not quiet
        weight = run.size / (1 + run.size * self.shift_variance)
        if quiet:
            level = run.mean(run.moved) / np.sqrt(Scale(run).variance)
            # The day's runs share its shift, so only the first few say anything of the weekday.
            sizes = (self._today[0], self._today[0] + run.size)
            so_far, in_all = (size / (1 + size * self.shift_variance) for size in sizes)
            for (now, cycle), its_weight in zip(self._cycles(), (weight, in_all - so_far), strict=True):
                cycle[:, now] += its_weight, its_weight * level
        moved = 0 * run.moved if explained else run.moved - rhythm * run.size
        squares = run.spread * run.size + moved * run.mean(moved)
        self._today += run._replace(moved=moved, squares=squares, from_baseline=run.from_baseline - rhythm * run.size)

    def usual_and_recent(self, levels: Levels) -> tuple[Estimate, Array]:
        """The usual level before a spell of 1, 2... days, and the curve of each recent day."""
        size, moved, counts = self._recent
        recent = levels.of_days(size, moved)
        curves = (recent * counts[..., None])[::-1].cumsum(axis=0)[::-1] + self._early
        bound = np.maximum(_MOST_OFFSET * np.sqrt(self.shift_variance) * levels.slope, SHARES * tuning.LEAST_OFFSET)
        near = np.where(VARIED[:, None], abs(levels.moved), levels.moved) <= bound[:, None]
        usual = levels.estimate(np.where(near, curves, -np.inf))
        days = counts[::-1].cumsum(axis=0)[::-1] + self._early_days
        doubt = np.where(days > 0, usual.variance + self.variance_in_a_row(np.maximum(days, 1)), np.inf)
        return usual._replace(variance=doubt), recent

    def variance_in_a_row(self, days: Array) -> Array:
        """What the likeness of neighbouring days adds to the variance of the mean of so many."""
        alike = np.where(BOTH_WAYS & self.is_mixed, tuning.DAY_TO_DAY_IF_MIXED, tuning.DAY_TO_DAY)
        pairs = 2 * alike / (1 - alike) * (days - (1 - alike**days) / (1 - alike))
        return np.asarray(self.shift_variance * pairs / days**2)

    def _cycles(self) -> tuple[tuple[int, Array], ...]:
        parts = tuning.PARTS_OF_DAY
        return (self._part, self._rhythms[:, :parts]), (int(self._calendar[_NUMBER]) % _WEEK, self._rhythms[:, parts:])

    def _follow_baseline(self, first_pass: Tally, size: int) -> None:
        """A new baseline is the first of the usual days. One that grows moves what the days are measured from."""
        level = SHARES * first_pass.mean(first_pass.expected_by_baseline)
        if not self._baseline_size.any():
            self._recent[0, 0], self._recent[2, 0] = size * first_pass.size, first_pass.size > 0
        elif size != self._baseline_size[0]:
            step = level - self._baseline_level
            self._recent[1] -= step
            today = Tally(*self._today)
            for sums, sign in ((today.moved, -1), (today.from_baseline, -1), (today.expected, 1)):
                sums += sign * step * today.size
        self._baseline_size[:], self._baseline_level[:] = size, level

    def _close_day(self) -> None:
        today = self.today
        if not today.size.any():
            return
        scale = Scale(today._replace(expected=today.expected_by_baseline))
        self._calendar[_MIX_EXPECTED] = self.is_mixed and self._calendar[_MIX_EXPECTED]
        self._learn_shift(today, scale)
        size, moved, counts = self._recent[:, -1:]
        if counts.any():
            self._early += Levels(scale, self.shift_variance).of_days(size * counts, moved)[0]
            self._early_days += counts[0]
        counted = self._early_days + self._recent[2, :-1].sum(axis=0)
        counts = (counted < tuning.USUAL_DAYS) & (today.size > 0) & (not self._calendar[_DISTURBED])
        self._recent[:, 1:] = self._recent[:, :-1]
        self._recent[:, 0] = today.size, today.mean(today.moved), counts
        self._calendar[_DAYS_SEEN] += 1
        self._wording[0] += 1
        self._rhythms *= tuning.MEMORY_FADE
        self._today[:] = 0

    def _learn_shift(self, today: Tally, scale: Scale) -> None:
        """By how well each size foretold the day. The level itself may jump, so a step or a ramp teaches little."""
        size = today.size * np.where(SHARES, 1, np.minimum(1, scale.spread / (today.spread + TINY)))
        size *= VARIED | (not self._calendar[_LARGE_CHANGE])
        curves = Levels(scale, _SHIFTS**2).of_days(size[None], today.mean(today.from_baseline)[None])[:, 0]
        foretold = self._levels_by_shift + (1 - self._levels_by_shift.sum(axis=2, keepdims=True)) / POINTS
        likelihoods = np.exp(curves)
        chances = foretold * (likelihoods + tuning.REAL_CHANGE * likelihoods.mean(axis=2, keepdims=True))
        likelihood = chances.sum(axis=2, keepdims=True)
        self._levels_by_shift[:] = (1 - tuning.REAL_CHANGE) * chances / likelihood
        self._evidence *= np.where(SHARES, tuning.MEMORY_FADE_OF_SHARES, tuning.MEMORY_FADE)
        self._evidence += np.log(likelihood[..., 0]) * (size > 0)
        self._evidence -= self._evidence.max(axis=0)
        self._forget_estimates()

    def _forget_estimates(self) -> None:
        for name in ("chances", "shift_variance", "has_wobbled", "is_mixed"):
            self.__dict__.pop(name, None)
