"""A monitor's noise model in one run: which suspicions of a group are worth calls, and which differences are changes.

It rests on the screen's readings, which prove nothing. So it only ever withholds what an exact test would confirm.
"""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from driftd.detection.backend_mix import MixCheck
from driftd.detection.case_noise import CaseNoise
from driftd.detection.contract import CaseSet
from driftd.detection.contrast import DRIFT_SIGNALS, UNSHARED_SIGNALS, Contrast
from driftd.detection.evidence import Evidence, Size, across_cases
from driftd.detection.failure_kinds import FailureKinds
from driftd.detection.features import features_of
from driftd.detection.history import History
from driftd.detection.known import KnownChange
from driftd.detection.policy import Policy
from driftd.detection.profile import FAILED, ODD, SCALARS, SCORE_LOSS, UNUSUAL, decode_profile
from driftd.detection.samples import FreshSamples
from driftd.detection.screen import WORSE, Deviations
from driftd.detection.screening import Screening
from driftd.detection.set_passes import SetPasses
from driftd.detection.subjects import Subject, Subjects
from driftd.detection.tag_falls import has_drifted, rest_shares_fall
from driftd.detection.tally import VARIED
from driftd.detection.tuning import noise as tuning
from driftd.detection.tuning.mixes import TAG_VARIANCE
from driftd.detection.tuning.screening import CHANNELS, CONFIRM_AT, GLANCE_AT
from driftd.detection.tuning.spending import GLANCES
from driftd.findings import Finding, Kind, WithinNoise

_GRADES = {"pass_rate": FAILED, "score": SCORE_LOSS}


class LearnedNoise:
    def __init__(
        self,
        screening: Screening,
        samples: FreshSamples,
        policy: Policy,
        histories: Mapping[CaseSet, History],
        has_moved: bool,
    ) -> None:
        """A suite that `has_moved`, by a large known change, no longer gives its usual answers."""
        self._screening, self._samples, self._policy = screening, samples, policy
        self._histories, self._has_moved = histories, has_moved
        self._sets: dict[CaseSet, SetPasses] = {}
        self._mixes: dict[CaseSet, MixCheck] = {}
        self.suspected: set[Subject] = set()  # groups whose shared level asks for samples, whatever their sums say

    def watch(self, overall: Subject, first_pass: Deviations) -> None:
        """With `small_after: 0s` nobody waits for other days, so no shift is put down to the day."""
        if self._policy.day and overall.case_set not in self._sets:
            self._weigh_ended_drift()
            history = self._histories[overall.case_set]
            self._sets[overall.case_set] = SetPasses(overall, history, first_pass, self._screening, self._policy)
            self._sets[overall.case_set].steady &= not self._has_moved
            if history.is_mixed and not self._sets[overall.case_set].steady:
                self._mixes[overall.case_set] = self._mix_check(overall)

    def heights(self, groups: Sequence[Subject], seen: Deviations) -> dict[Subject, float]:
        """Adds a pass to the sums of some groups of one set, in the channels in which all cases share no noise."""
        if not groups or (passes := self._set_of(groups[0])) is None:
            return self._screening.heights(groups, seen, seen)
        level, spread = passes.shift.of_today()
        from_expected, variances = seen.from_expected.copy(), seen.variances.copy()
        for channel in np.flatnonzero(passes.noisy & WORSE[:SCALARS]):
            from_expected[:, channel] -= level[channel] * variances[:, channel] / variances[:, channel].mean()
            variances[:, channel] *= max(1.0, spread[channel])
        if passes.shift.history.is_mixed:  # each tag has its own difference between the backends
            variances *= TAG_VARIANCE
        in_tags = replace(seen, from_expected=from_expected, variances=variances)
        heights = self._screening.heights(groups, passes.without_noisy(seen), in_tags)
        if passes.overall in heights:
            height = self._height(passes)
            if mix := self._mixes.get(passes.overall.case_set):
                mix.screen(self.overspent, now=height > 0 or passes.shift.first_of_day)
                height = CONFIRM_AT if mix.suspicious else height
            if height:
                self.suspected.add(passes.overall)
            heights[passes.overall] = max(heights[passes.overall], height)
        return heights

    def leads(self, group: Subject) -> set[str]:
        """The signals that a suspicion of the group points to."""
        leads = self._screening.leads(group)
        if (passes := self._set_of(group)) and group is passes.overall:
            passes.shift.history.note_spell_tested()
            moved = np.flatnonzero(passes.noisy & (passes.shift.sizes(passes.shift.reach) > Size.WOBBLE))
            leads.update(CHANNELS[channel].signal for channel in moved)
            if self.look_new(group):
                leads.add("pass_rate")
            if any(channel not in _GRADES.values() for channel in moved):
                leads.add("wording")
            if (mix := self._mixes.get(group.case_set)) and mix.suspicious:
                leads.update(DRIFT_SIGNALS)
        return leads

    def size_limit(
        self, group: Subject, evidence: Evidence, contrasts: Sequence[Contrast], margin: float = 0.0
    ) -> Size:
        """The most that this difference can be, given the noise. With a `margin`, after more samples."""
        if (passes := self._set_of(group)) is None or evidence.signal in UNSHARED_SIGNALS:
            return Size.LARGE
        if (channel := _GRADES.get(evidence.signal)) is None:
            return self._of_drift(passes, evidence, contrasts, margin)
        proved = not margin or passes.count > tuning.NEW_KIND_PASSES
        if not passes.noisy[channel] or (channel == FAILED and self.look_new(group, proved=proved)):
            return Size.LARGE
        if group is not passes.overall:
            return self._of_tag(group, passes, evidence, contrasts, margin)
        size = passes.shift.sizes(margin)[channel]
        if margin:  # a large change is worth more samples from further off
            size = max(size, passes.shift.sizes(passes.shift.reach, spells=False)[channel])
        return Size(size)

    @property
    def is_mixed(self) -> bool:
        return any(passes.shift.history.is_mixed for passes in self._sets.values())

    def is_new_kind(self, group: Subject, evidence: Evidence) -> bool:
        """Is this a fall that no wobble can bring, though it is too slight to be large by its size?"""
        fell = evidence.signal == "pass_rate" and evidence.effect >= tuning.NEW_KIND_FALL
        return fell and self.look_new(group, proved=True)

    def look_new(self, group: Subject, *, proved: bool = False) -> bool:
        """Are the group's failures in this run of a new kind?"""
        members = set(group.cases)
        drawn = (
            *self._samples.of_pass.values(),
            *(sample for case in group.panel for sample in self._samples.new[case]),
        )
        failures = [sample for sample in drawn if not sample.passed and sample.case_id in members]
        hint = tuning.NEW_KIND_HINT * (tuning.NEW_KIND_LEVEL / tuning.NEW_KIND_HINT) ** self.overspent
        return len(failures) > 1 and self._failure_kinds().look_new(failures, tuning.NEW_KIND_LEVEL if proved else hint)

    def of_case(self, case: Subject) -> CaseNoise:
        passes = next(reversed(self._sets.values()), None)  # of the widest set
        fall = float(passes.shift.of_today()[0][FAILED]) if passes and passes.noisy[FAILED] else 0.0
        return CaseNoise(
            restless=self._screening.screen.is_restless(case.index),
            wobbles=self._samples.noise.usual_wobble >= tuning.RESTLESS_FROM * tuning.USUAL_WOBBLE,
            mixed=self.is_mixed,
            wavered=case.index in self._screening.state.wavered,
            shared_fall=max(0.0, fall),
        )

    def is_steady(self, group: Subject) -> bool:
        """Then a drift and a fall may be the very same few answers, and neither bears out the other."""
        return (passes := self._sets.get(group.case_set)) is not None and bool(passes.noisy[UNUSUAL])

    @property
    def overspent(self) -> float:
        """From 0 to 1: how much of its calls this monitor has lately spent on noise."""
        return self._screening.overspent

    @property
    def often_fails(self) -> bool:
        """Is a failure somewhere in the suite nothing unusual?"""
        return any(passes.noisy[FAILED] for passes in self._sets.values())

    @property
    def often_odd(self) -> bool:
        """Is one odd answer too common to be worth a call? Never while it could join the baseline unchecked."""
        return (self.is_mixed or self.overspent >= tuning.OFTEN_ODD) and all(self._screening.state.frozen)

    def dip(self) -> Finding | None:
        """A fall in the pass rate that is real, but so far no more than a bad day's."""
        for passes in reversed(self._sets.values()):
            passes.catch_up()
            fall, error = (float(each[FAILED]) for each in passes.shift.fall())
            z = tuning.DIP_Z_IF_SELDOM if passes.shift.is_seldom[FAILED] else tuning.DIP_Z
            enough = passes.answers > 1 and passes.cases >= tuning.DIP_CASES
            if passes.noisy[FAILED] and enough and fall >= max(tuning.DIP, z * error):
                before, after = (1 - share for share in passes.shift.before_and_after(FAILED))
                return Finding(
                    kind=Kind.REGRESSION,
                    signal="pass_rate",
                    scope="overall",
                    compared=passes.cases,
                    before=before,
                    after=after,
                    interval=(after - before - 1.96 * error, after - before + 1.96 * error),
                    details=(WithinNoise(),),
                )
        return None

    def learn(
        self, before: Sequence[KnownChange], known: Sequence[KnownChange], run_id: str, *, quiet: bool, explained: bool
    ) -> None:
        """`known` is what stands after the run. It is `explained` if it found a change."""
        standing = {each.change.key for each in known}
        for each in before:
            finding = each.change.finding
            may_be_wobble = finding.scope == "case" or (each.is_open and not finding.large)
            if each.change.family == "drift" and each.change.key not in standing and may_be_wobble:
                subject = self._screening.subjects.behind(finding, each.change.case_set)
                self._screening.state.wavered.update([subject.index] if subject else [])
        mix = self._screening.state.mix
        for case_set in self._mixes:
            mix.note_run(case_set, run_id, self._screening.now)
        mix.note_known(known, run_id, self._screening.now)
        for passes in self._sets.values():
            passes.catch_up()
            history = passes.shift.history
            history.add(passes.shift.run, passes.shift.rhythm, quiet=quiet, explained=explained)
            if any(each.change.finding.large for each in known):
                history.note_large_change()
            elif not any(each.is_open for each in known):
                history.note_wording(passes.wording)

    def in_cases(self, seen: Deviations) -> Deviations:
        """A mix moves each case's wording in its own way, so there only grades and odd answers are screened."""
        if not self.is_mixed:
            return seen
        return replace(seen, from_expected=seen.from_expected * (WORSE | (np.arange(len(WORSE)) == ODD)))

    def _mix_check(self, overall: Subject) -> MixCheck:
        return MixCheck(self._screening.state.mix, overall.case_set, overall.panel, self._samples)

    def _weigh_ended_drift(self) -> None:
        state = self._screening.state.mix
        if state.just_ended and self._mix_check(self._screening.subjects.overall("full")).could_be_mix():
            for history in self._histories.values():
                history.expect_mix()
        state.just_ended = False

    def _set_of(self, group: Subject) -> SetPasses | None:
        if passes := self._sets.get(group.case_set):
            self._screening.read_fresh(self._samples.new)
            passes.catch_up()
        return passes

    def _height(self, passes: SetPasses) -> float:
        shift, noisy = passes.shift, passes.noisy
        again = passes.count > 1
        if_seldom = np.where(shift.history.has_wobbled, *tuning.GLANCE_Z_IF_SELDOM)
        first = np.where(shift.is_seldom, if_seldom, tuning.GLANCE_Z)
        bar = first + (-tuning.GLANCE_AGAIN if again else tuning.Z_PER_PATIENCE * self._screening.patience)
        news = shift.news() - tuning.MIXED_MARGIN * VARIED
        suspicious = bool((news >= bar)[noisy].any())
        # A spell of days is looked for once a day, since the day's other runs would find the same.
        spells = not shift.history.spell_tested and (
            shift.first_of_day or passes.answers == tuning.SPELL_PASSES or again
        )
        if suspicious and (shift.sizes(shift.reach * again, spells=False)[noisy] > Size.WOBBLE).any():
            return CONFIRM_AT
        if spells and (shift.sizes(tuning.REACH)[noisy] > Size.WOBBLE).any():
            suspicious = True
            if passes.answers > 1 and (shift.sizes()[noisy] > Size.WOBBLE).any():
                return CONFIRM_AT
        if noisy[FAILED] and (shift.is_seldom[FAILED] or news[FAILED] >= tuning.NEW_KIND_Z):
            if again and self.look_new(passes.overall):
                return CONFIRM_AT
            suspicious = suspicious or self.look_new(passes.overall) or (not again and self._has_strange_failure())
        return GLANCE_AT if suspicious and passes.count <= GLANCES else 0.0

    def _has_strange_failure(self) -> bool:
        """Each such answer counts once, and none does while calls are being wasted."""
        profiles, met = self._screening.profiles, self._screening.state.strange_failures
        strange = [
            features_of(each.answer).identity
            for case, each in self._samples.of_pass.items()
            if each.answer
            and not each.passed
            and self._failure_kinds().is_strange(each, decode_profile(profiles[case]))
        ]
        unmet = [each for each in strange if each not in met]
        met[:] = (met + unmet)[-tuning.MOST_FAILURES_READ :]
        return bool(unmet) and not self.overspent

    def _failure_kinds(self) -> FailureKinds:
        state = self._screening.state
        if state.failure_kinds is None:
            profiles = self._samples.source.profiles(self._screening.subjects.overall("full").panel)
            failing = [case for case, each in profiles.items() if decode_profile(each).has_failures]
            state.failure_kinds = FailureKinds.of(
                each for old in self._samples.baseline(failing).values() for each in old
            )
        return state.failure_kinds

    def _of_drift(self, passes: SetPasses, evidence: Evidence, contrasts: Sequence[Contrast], margin: float) -> Size:
        shift, mix = passes.shift, self._mixes.get(passes.overall.case_set)
        unusual = shift.from_baseline(UNUSUAL)
        # Then the unusual answers fail, and are told as a fall in the pass rate.
        is_fall = passes.noisy[FAILED] and unusual - shift.from_baseline(FAILED) < tuning.LEAST_UNUSUAL
        if shift.history.is_mixed and not (mix and mix.rules_out_mix(contrasts, after_more=margin > 0)):
            if evidence.signal != "blend" and evidence.effect >= tuning.NEVER_NOISE_EFFECT and not passes.steady:
                return Size.LARGE
            if fmean(each.familiar_share for each in contrasts) >= tuning.FAMILIAR:
                return Size.WOBBLE
            if not passes.steady:
                return Size(shift.sizes(margin)[VARIED].max())
            if not is_fall and fmean(each.unfamiliar_share for each in contrasts) >= tuning.FAR:
                return Size.LARGE  # answers that neither backend has given
        replaced = fmean(each.replaced_share for each in contrasts)
        if not passes.noisy[UNUSUAL] or replaced - unusual >= tuning.OTHERWISE_REPLACED:
            return Size.LARGE
        varied = [
            each for each in contrasts if 2 * each.same_answer[: len(each.old), : len(each.old)].mean(axis=1).max() < 1
        ]
        if across_cases(varied, evidence.signal, self._samples.noise).steady_z >= tuning.REST_SHOWS_Z - margin:
            return Size.LARGE
        return Size.WOBBLE if is_fall else Size(shift.sizes(margin)[UNUSUAL])

    def _of_tag(
        self, tag: Subject, passes: SetPasses, evidence: Evidence, contrasts: Sequence[Contrast], margin: float
    ) -> Size:
        """A fall that the rest of the set does not share is no shared noise. One that it does is the whole set's."""
        channel = _GRADES[evidence.signal]
        if (whole := Size(passes.shift.sizes()[channel])) is Size.LARGE:
            return whole
        beyond = evidence.effect + margin * evidence.error - max(0.0, float(passes.shift.of_today()[0][channel]))
        if channel == FAILED and passes.shift.is_seldom[FAILED] and beyond < tuning.TAG_BEYOND_SHIFT:
            return whole
        if margin:
            return Size.LARGE
        members = set(tag.cases)
        rest = [case for case in self._screening.watched(passes.overall) if case not in members]
        usual = passes.shift.before_and_after(FAILED)[0] * passes.shift.is_seldom[FAILED]
        shared = rest_shares_fall(contrasts, rest, evidence.signal, usual, self._samples)
        if passes.shift.history.is_mixed and evidence.effect < tuning.TAG_IF_MIXED and has_drifted(rest, self._samples):
            return whole  # the other backend is worse at this tag, and has more of the calls today
        sure = evidence.effect - evidence.error >= tuning.FAR
        return Size.LARGE if (sure if shared is None else not shared) else whole


def wobble_of(histories: Mapping[CaseSet, History], wavered: Collection[int], subjects: Subjects) -> float:
    """The multiple of the usual wobble that a monitor has shown."""
    of_groups = (tuning.WOBBLE_IF_WAVERED for group in subjects.groups if group.index in wavered)
    return max((1.0, *of_groups, *(each.wobble for each in histories.values())))
