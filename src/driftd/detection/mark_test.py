"""One run's watch for marks and phrases that came or went, and their sequential test over all cases."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from driftd.detection.baseline_tests import ChangeTest
from driftd.detection.changes import cases_of
from driftd.detection.contrast import Contrast
from driftd.detection.evidence import Evidence, Size, of_move
from driftd.detection.known import ConfirmedChange
from driftd.detection.mark_screen import MarkScreen
from driftd.detection.policy import Policy
from driftd.detection.samples import FreshSamples
from driftd.detection.screening import Screening
from driftd.detection.shares import Move, Shares, Target
from driftd.detection.subjects import Subject
from driftd.detection.tuning import marks as tuning
from driftd.findings import Kind


class Suspicion(NamedTuple):
    leads: Sequence[Target]
    cases: Sequence[str]
    background: Collection[int]  # grams that have come and gone before
    beside_known: bool  # a change of the whole set is known already
    mixed: bool  # the endpoint is a varying mix of backends, each with marks of its own


class MarkWatch:
    def __init__(self, screening: Screening, samples: FreshSamples, known: Sequence[ConfirmedChange]) -> None:
        self._screening, self._samples, self._state = screening, samples, screening.state.marks
        self._screen = MarkScreen(self._state, screening.now)
        self._known, self._read = list(filter(_changes_answers, known)), set[str]()
        self._beside_known = any(each.finding.scope == "overall" for each in self._known)
        if not self._beside_known:
            self._state.told = None

    def suspicion(self, overall: Subject, *, mixed: bool) -> Suspicion | None:
        """Reads the answers of the first pass that it has not seen, but for those of cases that are known to differ."""
        if self._beside_known and self._state.told is None:
            return None  # until fresh samples have shown what the known change consists of
        subjects = self._screening.subjects
        narrow = (each for each in self._known if each.finding.scope != "overall")
        apart = {case for each in narrow for case in cases_of(each, subjects)}
        unread = [each for case, each in self._samples.of_pass.items() if case not in self._read and case not in apart]
        self._read.update(self._samples.of_pass)
        leads = self._screen.leads(unread, self._screening.profiles, mixed=mixed)
        if not leads:
            return None
        cases = [case for case in self._screening.watched(overall) if case not in apart]
        return Suspicion(leads, cases, self._screen.background(), self._beside_known, mixed) if cases else None

    @property
    def leaning(self) -> bool:
        return self._screen.leaning()

    def dismiss(self, test: "MarkTest") -> None:
        self._screen.dismiss(fluke=not test.promising)

    def learn(self, known: Sequence[ConfirmedChange]) -> None:
        """After a run. Only a finding that is new speaks for what moved: finding an old one again must bury nothing."""
        of_whole = [each for each in filter(_changes_answers, known) if each.finding.scope == "overall"]
        earlier = {(each.key, each.finding.since) for each in self._known}
        if of_whole and (self._state.told is None or any((c.key, c.finding.since) not in earlier for c in of_whole)):
            panel = self._screening.subjects.overall("full").panel
            if contrasts := list(self._samples.everything(panel).values()):
                self._screen.explain(Shares(contrasts))


def _changes_answers(change: ConfirmedChange) -> bool:
    return change.finding.kind is not Kind.JUDGE and change.family != "floor"


class MarkTest(ChangeTest):
    """The screen chose its leads with the baseline in view, so the test must still pay for a search of everything."""

    def __init__(
        self,
        samples: FreshSamples,
        subject: Subject,
        level: float,
        policy: Policy,
        suspicion: Suspicion,
        beside: Sequence[ChangeTest],
    ) -> None:
        """It gives way to any test `beside` it that finds the answers changed by a large amount."""
        looks = sorted({max(look, policy.samples) for look in tuning.LOOKS})
        super().__init__(samples, subject, suspicion.cases, level, looks)
        self._skip_seen_samples()
        self._suspicion = suspicion
        self.stands_alone = suspicion.beside_known  # a broad change that is found beside it may be only the known one
        self._beside = () if self.stands_alone else beside
        self.promising = False  # at its last look

    def look(self, contrasts: Mapping[str, Contrast], size: int, last: bool) -> bool:
        broad = [each.found["drift"].size for each in self._beside if each is not self and "drift" in each.found]
        if Size.LARGE in broad or any(map(self._is_large_fall, self._beside)):
            self.found.clear()
            return False
        pairs = list(contrasts.values())
        found = filter(None, map(self._evidence, Shares(pairs).strongest()))
        # The last one confirmed is kept: the largest, and a mark rather than the words that it is made of.
        for evidence in sorted(found, key=lambda each: (each.size, not each.signal.startswith("phrase"), each.effect)):
            self._keep("drift", evidence, self.level / len(self.looks))
        if confirmed := self.found.get("drift"):
            return confirmed.size < Size.LARGE and confirmed.effect >= tuning.LARGE_RISE and self.looked < 3
        self.promising = any(self._is_promising(Move(lead, pairs)) for lead in self._suspicion.leads)
        return self.promising and not broad

    def _is_large_fall(self, test: ChangeTest) -> bool:
        fall = test.found.get("pass_rate")
        return fall is not None and fall.size is Size.LARGE and test.subject is self.subject

    def _evidence(self, move: Move) -> Evidence | None:
        suspicion = self._suspicion
        if self._is_of_mix(move):
            return None
        evidence = self._sized(move)
        led = any(each.gram == move.target.gram for each in suspicion.leads)
        is_news = led and (move.target.family == "flaw" or evidence.size is Size.LARGE)
        return evidence if is_news or not suspicion.beside_known else None

    def _sized(self, move: Move) -> Evidence:
        suspicion = self._suspicion
        return of_move(move, self.samples.noise, suspicion.mixed or move.target.gram in suspicion.background)

    def _is_of_mix(self, move: Move) -> bool:
        return self._suspicion.mixed and move.target.family == "phrase" and move.baseline_share > 0

    def _is_promising(self, move: Move) -> bool:
        if self._is_of_mix(move):
            return False
        if self._suspicion.beside_known and move.target.family != "flaw" and move.rises.mean() < tuning.LARGE_RISE:
            return False  # it would not be news, however well it was proved
        if move.baseline_share > tuning.RARE.most_before:
            far = (move.rises >= tuning.PROMISING_RISE).sum() >= tuning.FEWEST_CASES
            enough = far and move.rises.mean() >= tuning.COMMON.least_rise
            return bool(enough and move.p_value(tuning.COMMON.odds_ratio) < 0.5)
        if self.looked >= tuning.ON_COURSE_FROM and self._sized(move).steady_z < tuning.ON_COURSE_Z:
            return False  # more samples would only show that wobble could have brought it
        shown = move.new[move.old <= tuning.SELDOM * move.old_sizes]
        needed = (
            tuning.PROMISING_SHARE + tuning.RARE_RATIO * move.baseline_share
        ) * move.new_sizes.sum() - tuning.PROMISING_SLACK
        needed *= move.wobble
        in_several = shown.sum() <= tuning.FEWEST_ANSWERS or (shown > 0).sum() >= tuning.FEWEST_CASES
        return bool(shown.sum() >= max(1, needed) and in_several)
