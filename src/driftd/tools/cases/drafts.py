"""A log, made into a draft of cases for a person to read."""

from collections import Counter
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from textwrap import fill

from driftd.config.cases.models import Case
from driftd.config.cases.writing import dump_cases
from driftd.config.formats.files import shown
from driftd.errors import UserError
from driftd.text import counted, excerpt, named
from driftd.tools.cases.logged_checks import CheckProposer, names_in_replies
from driftd.tools.cases.logs.reading import read_log
from driftd.tools.cases.naming import Ids
from driftd.tools.cases.selection import Candidate, Selection, numbers_of, without_beginnings
from driftd.tools.cases.variety import similar_groups
from driftd.tools.privacy.scrubbing import Scrubbed, Scrubber

MAX_MESSAGE = 20_000
SOURCE = "chat-log"
UNCONFIRMED = "unconfirmed"
BADLY_RATED = "badly-rated"

_SPARE_CANDIDATES = 60  # some turn out alike once their personal details are gone
_ROOM_FOR_BADLY_RATED = 10  # or half of the limit, if that is more

_HEADER = """\
# A draft, made from a log. Read every case before you commit it or send it to a provider.
#
# Personal details were found by patterns and a small model, which miss some. Look for:
#   - names that are also words or are rare, above all in lower case or in a script without capitals
#   - addresses, employers, health, and any story that identifies a person
#   - a product or a place that was taken for a name (Firstname1, Lastname2), or a quantity for an id (00001)
{doubtful}#
# The checks of a case tagged `unconfirmed` are proposed from a logged answer, which may have been wrong. Confirm or
# correct them, and remove the tag. No check is taken from a badly rated answer: write one that it would have failed.
# A `retrieved` check needs a provider with a `sources_path`, and a check on tools needs a monitor that has them.
#
# Then delete the cases that you don't want, and list this file under your monitor's `cases`. A case with no checks is
# watched for drift only.

"""


@dataclass(frozen=True)
class Draft:
    cases: list[Case]
    conversations: int
    near_duplicates: int
    beyond_limit: int
    shortened: int  # conversations that had more turns than were kept
    skipped: dict[str, int]  # records, by cause
    unused_fields: list[str]
    replaced: dict[str, int]  # details, by kind
    doubtful: list[str]  # the cases in which a possible name or a long number is left

    def tagged(self, tag: str) -> list[str]:
        return [case.id for case in self.cases if tag in case.tags]

    def text(self) -> str:
        note = f"Possible names or long numbers are left in: {', '.join(self.doubtful)}"
        lines = fill(note, 120, initial_indent="# ", subsequent_indent="#   ", break_on_hyphens=False)
        return _HEADER.format(doubtful=f"#\n{lines}\n" if self.doubtful else "") + dump_cases(self.cases)


def draft_from_log(path: Path, limit: int, most_turns: int) -> Draft:
    log = read_log(path)
    whole = list(without_beginnings(log.conversations))
    shortened = sum(len(found.turns) > most_turns for found in whole)
    for conversation in whole:
        conversation.context += conversation.turns[most_turns:]
        del conversation.turns[most_turns:]
    fitting = [found for found in whole if max(map(len, (*found.turns, *found.vars.values()))) <= MAX_MESSAGE]
    if not fitting:
        raise UserError(f"{shown(path)}: each conversation has a message of more than {MAX_MESSAGE:,} characters")

    selection = Selection(fitting)
    bad, others = (selection.candidates(limit + _SPARE_CANDIDATES, badly_rated=wanted) for wanted in (True, False))
    examined = len(bad) + len(others)
    bad, others = _distinct(bad), _distinct(others)
    bad_kept = bad[: min(limit, max(_ROOM_FOR_BADLY_RATED, limit // 2, limit - len(others)))]
    kept = [
        it for part in (bad_kept, others[: limit - len(bad_kept)]) for it in sorted(part, key=lambda it: it.position)
    ]

    cases, doubtful, replaced, ids = [], [], Counter[str](), Ids()
    # Scrubbed again, so that the stand-ins are numbered without gaps.
    scrubbed = Scrubber().scrub_all([it.conversation for it in (*kept, *bad, *others)], first=len(kept))
    for candidate, result in zip(kept, scrubbed, strict=True):
        cases.append(_case(candidate, result, ids))
        doubtful += [cases[-1].id] * result.doubtful
        replaced += result.replaced
    skipped = {
        "with no text from a user": log.without_message,
        "with an image or a file": log.with_attachment,
        f"with a message of more than {MAX_MESSAGE:,} characters": len(whole) - len(fitting),
    }
    beyond_limit = selection.distinct - examined + len(bad) + len(others) - limit if len(kept) == limit else 0
    return Draft(
        cases=cases,
        conversations=len(fitting),
        near_duplicates=len(fitting) - len(cases) - beyond_limit,
        beyond_limit=beyond_limit,
        shortened=shortened,
        skipped={cause: number for cause, number in skipped.items() if number},
        unused_fields=log.unused,
        replaced=dict(replaced),
        doubtful=doubtful,
    )


def _distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Without those that differ from an earlier one only in personal details."""
    if not candidates:
        return []
    for candidate in candidates:
        candidate.conversation.names = [*candidate.conversation.names, *names_in_replies(candidate.conversation)]
    scrubbed = Scrubber().scrub_all([candidate.conversation for candidate in candidates])
    kept: list[int] = []
    for group in similar_groups([result.skeleton for result in scrubbed]):
        firsts: dict[object, int] = {}
        for index in sorted(group):
            first = firsts.setdefault((numbers_of(scrubbed[index].skeleton), candidates[index].answer), index)
            if first != index:
                candidates[first].seen += candidates[index].seen
        kept += firsts.values()
    return [candidates[index] for index in sorted(kept)]


def _case(candidate: Candidate, scrubbed: Scrubbed, ids: Ids) -> Case:
    checks = CheckProposer(candidate.conversation, scrubbed).checks()
    notes = [f"Seen {counted(candidate.seen, 'time')} in the log"] if candidate.seen > 1 else []
    if candidate.complaint:
        name, score = candidate.complaint
        notes.append(f"Rated badly ({excerpt(name, 40)}{'' if isinstance(score, bool) else f': {score:g}'})")
    if candidate.bad_answer:
        notes.append(f"The answer was: {excerpt(scrubbed.redacted(candidate.bad_answer[:1_000]), 200)}")
    if feeding := [tool for check in checks if check.type == "tool-order" for tool in check.value[:-1]]:
        # What a tool returned is a person's record, which no scrubbing makes safe to commit.
        notes.append(f"Write tool_results for {named(feeding)} that lead to the later calls: the log's are not copied")
    digest = sha256("\0".join((*scrubbed.turns, *scrubbed.vars.values())).encode()).hexdigest()
    return Case(
        ids.claim(f"chat-{digest[:8]}"),
        scrubbed.turns,
        checks,
        tags=(BADLY_RATED,) * bool(candidate.complaint) + (UNCONFIRMED,) * bool(checks),
        vars=scrubbed.vars,
        description=". ".join(notes),
        source=SOURCE,
    )
