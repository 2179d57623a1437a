"""One run's level in each channel, over a set of cases: is it more than the noise that the monitor's history allows?"""

import functools
import math

import numpy as np

from driftd.detection.evidence import Size
from driftd.detection.history import BOTH_WAYS, History
from driftd.detection.levels import Estimate, Levels
from driftd.detection.tally import NOTHING, SHARES, VARIED, Scale, Tally
from driftd.detection.tuning import noise as tuning
from driftd.stats.exact import Array

_MARGIN = tuning.MIXED_MARGIN * VARIED
_LEAST = np.where(BOTH_WAYS & ~VARIED, tuning.LEAST_UNUSUAL, tuning.LEAST_FALL)
_DAYS = np.arange(1, tuning.LONGEST_SPELL + 1)[:, None]


class SharedShift:
    """Levels are means of readings, above what the baseline and any known change lead one to expect."""

    def __init__(self, history: History, days: float, first_pass: Tally, baseline_size: int) -> None:
        self.history = history
        self.first_of_day = history.begin(days, first_pass, baseline_size)
        self._scale = scale = Scale(first_pass)
        self._earlier = history.today
        self._levels = Levels(scale, history.shift_variance)
        self._usual, self._recent = history.usual_and_recent(self._levels)
        self.usual: Array = np.where(np.isfinite(self._usual.variance[0]), self._usual.moved[0], 0)
        self.rhythm: Array = history.rhythm() * np.sqrt(scale.at(self.usual))
        self.run = NOTHING
        self.add(first_pass)

    def add(self, tally: Tally) -> None:
        self.run = run = self.run.plus(tally)
        earlier = self._earlier
        self._of_run = run.mean(run.moved) - self.rhythm
        self._day_size = earlier.size + run.size
        self._of_day = (earlier.moved + self._of_run * run.size) / np.maximum(self._day_size, 1)
        self.__dict__.pop("_judged", None)

    @property
    def is_rare(self) -> Array:
        """For the shares: do they hardly ever happen, in the baseline and since?"""
        was_lucky = self.history.has_wobbled | (self._usual.mean[0] > tuning.SURE * np.sqrt(self._usual.variance[0]))
        return np.asarray(SHARES & (self.run.mean(self.run.expected) < tuning.RARE) & ~was_lucky)

    @property
    def is_seldom(self) -> Array:
        return np.asarray(SHARES & (self._scale.expected + self.usual < tuning.SELDOM))

    @property
    def reach(self) -> float:
        """By how many standard errors a level may fall short of a large change, and still be worth more samples."""
        return tuning.REACH if self.history.has_wobbled.any() else tuning.REACH_IF_CALM

    def of_today(self) -> tuple[Array, Array]:
        """The likeliest level at this time, and how much it multiplies the variance of a reading."""
        variance, unit = self._scale.between(self.usual, self._of_day)
        signal = self.history.shift_variance * unit * self._day_size
        level = self.usual + (self._of_day - self.usual) * signal / (signal + variance) + self.rhythm
        return level, self._scale.at(level) / self._scale.variance

    def news(self) -> Array:
        """How far this run is from what the day's earlier runs foretold, in standard errors."""
        earlier = self._earlier
        variance, unit = self._scale.between(self.usual, self._of_day)
        shift = self.history.shift_variance * unit
        left = 1 / (1 + earlier.size * shift / variance)
        foretold = self.usual * left + earlier.mean(earlier.moved) * (1 - left)
        variance, unit = self._scale.between(foretold, self._of_run)
        error = variance / np.maximum(self.run.size, 1) + shift * left + tuning.RHYTHM**2 * variance
        moved = self._of_run - foretold
        # A share that is low already cannot fall far enough to be a change.
        can_fall = ~SHARES | (self._scale.expected + self.usual >= tuning.LEAST_MORE_USUAL)
        return np.asarray(np.where(can_fall, _outward(moved), moved) / np.sqrt(error))

    def fall(self) -> tuple[Array, Array]:
        """From the usual level for this time, with its sampling error."""
        level, size = self._judged
        return _outward(level - self.usual), np.sqrt(self._scale.between(self.usual, level)[0] / size)

    def from_baseline(self, channel: int) -> float:
        """A grade that got better has not moved."""
        return max(0.0, float(_outward(self.run.mean(self.run.from_baseline))[channel]))

    def before_and_after(self, channel: int) -> tuple[float, float]:
        """Of a share."""
        start = self._scale.expected + self.rhythm
        return float((start + self.usual).clip(0, 1)[channel]), float((start + self._judged[0]).clip(0, 1)[channel])

    def sizes(self, margin: float = 0.0, *, spells: bool = True) -> Array:
        """The most that a change in each channel can be. With a `margin`, were the level so many errors higher."""
        level, size = self._judged
        away = np.where(BOTH_WAYS & (level < self.usual), -1, 1)
        error = np.sqrt(self._scale.between(level, level)[0] / size)
        level = level + away * margin * error
        more = tuning.MORE_SAMPLES if margin else 1
        size = size * more
        fall, mixed = away * (level - self.usual), BOTH_WAYS & self.history.is_mixed
        # Bad days that come close to a large change are common, so the level must be known to lie beyond.
        least = level - away * tuning.SURE * error / math.sqrt(more)
        now = self._levels.estimate(self._levels.of_readings(size, least))
        # However calm its past, an endpoint can have one bad day. Only a spell of days may be judged by less.
        shift = np.maximum(self.history.shift_variance, ~VARIED * tuning.PUBLISHED**2)
        z = self._beyond_usual(now, shift, away, tuning.OFFSET_DOUBT)[0]
        excused = self.history.has_wobbled & (z < tuning.FAR_Z)
        far = np.where(mixed, tuning.FAR_IF_MIXED, np.where(excused, tuning.FAR_IF_WOBBLY, tuning.FAR))
        large = (z >= tuning.LARGE_Z) | (~VARIED & (away * (least - self.usual) >= far))
        small = spells and self._lasts(self._of_day + away * margin * error, np.maximum(size, self._day_size), away)
        return np.where(
            (self.run.size > 0) & (fall >= np.where(SHARES & (away < 0), tuning.LEAST_MORE_USUAL, _LEAST)),
            np.where(large, Size.LARGE, small * Size.SMALL),
            Size.WOBBLE,
        )

    @functools.cached_property
    def _judged(self) -> tuple[Array, Array]:
        """The level and the readings behind it: the whole day's, unless this run is plainly unlike the earlier ones."""
        earlier, size = self._earlier, np.maximum(self.run.size, 1)
        variance = self._scale.between(self._of_day, self._of_run)[0] * (1 / size + 1 / np.maximum(earlier.size, 1))
        alone = (self._of_run - earlier.mean(earlier.moved)) ** 2 >= tuning.JUMP_Z**2 * variance
        return np.where(alone, self._of_run, self._of_day), np.where(alone, size, np.maximum(self._day_size, 1))

    def _lasts(self, level: Array, size: Array, away: Array) -> Array:
        """Is today part of a spell of days that together lie beyond the noise?"""
        history, usual = self.history, self._usual.moved
        spell = self._levels.estimate(self._earlier_days + self._levels.of_days(size[None], level[None]))
        noise, fall = history.variance_in_a_row(_DAYS), away * (spell.moved - usual)
        lasting = ~(VARIED | (BOTH_WAYS & history.is_mixed)) & (fall >= tuning.LASTING) & (_DAYS >= tuning.LASTING_DAYS)
        lasting &= self._beyond_usual(spell, noise, away, tuning.OFFSET_DOUBT) >= tuning.LASTING_Z
        beyond = (lasting & ~history.has_wobbled) | (self._beyond_usual(spell, noise, away) >= tuning.SPELL_Z)
        # Not one bad day, today or earlier, that lifts the level of several.
        even = (2 * away * (level - usual) >= fall) & (2 * away * (self._of_earlier_days - usual) >= fall)
        return np.asarray((beyond & even)[tuning.SHORTEST_SPELL - 1 :].any(axis=0))

    def _beyond_usual(self, level: Estimate, noise: Array, away: Array, doubt: float = 1.0) -> Array:
        """In standard errors, from the usual level before a spell of 1, 2... days."""
        variance = level.variance + noise + doubt * self._usual.variance
        return np.asarray(away * (level.mean - self._usual.mean) / np.sqrt(variance) - _MARGIN)

    @functools.cached_property
    def _earlier_days(self) -> Array:
        """The curves of the days before today, in a spell of 1, 2... days."""
        return np.concatenate((0 * self._recent[:1], self._recent[:-1].cumsum(axis=0)))

    @functools.cached_property
    def _of_earlier_days(self) -> Array:
        return self._levels.estimate(self._earlier_days).moved


def _outward(moved: Array) -> Array:
    return np.where(BOTH_WAYS, abs(moved), moved)
