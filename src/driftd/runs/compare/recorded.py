"""Reading a file of recorded answers."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from driftd.answers import Answer, Finish
from driftd.config.formats.csv_text import column_name, summary_label
from driftd.config.formats.documents import Document
from driftd.config.formats.files import MIB, shown
from driftd.config.formats.problems import Invalid, Problems, quoted, suggestion, under
from driftd.config.formats.records import format_of, read_records
from driftd.config.formats.values import as_text, is_null
from driftd.errors import UserError

MAX_BYTES = 256 * MIB
MAX_ANSWERS = 500_000

# The names that each column goes by. Where a file has several, the first counts.
COLUMNS = {
    "id": ("case", "case_id", "test_id", "question_id", "id"),
    "answer": ("answer", "output", "response", "completion", "text", "answers"),
    "passed": ("passed", "pass", "correct", "is_correct", "success"),
    "score": ("score",),
    "reference": ("reference", "expected", "expected_output", "target"),
    "tags": ("tags", "tag"),
    "input": ("input", "question", "prompt"),
    "error": ("error",),
}
_TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "pass", "passed", "correct"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "fail", "failed", "incorrect"), False),
}
_FINISHES = {finish.value: finish for finish in Finish}
_DECIMAL_COMMA = re.compile(r"-?(?:0,\d+|\d+,(?!\d{3}$)\d+)")


@dataclass(frozen=True)
class Layout:
    """Columns that the user named, in place of the usual ones."""

    ids: Sequence[str] = ()
    tags: Sequence[str] = ()
    answer: str | None = None


@dataclass(slots=True)
class Recorded:
    answer: Answer | None
    passed: bool | None = None
    score: float | None = None
    reference: str = ""
    erred: bool = False


@dataclass
class Recording:
    name: str
    cases: dict[str, list[Recorded]] = field(default_factory=dict)
    tags: dict[str, list[str]] = field(default_factory=dict)  # by case


def parse_conditions(written: Sequence[str]) -> dict[str, set[str]]:
    """`COLUMN=VALUE` each. A row must match every column, by any one of its values."""
    conditions: dict[str, set[str]] = {}
    for condition in written:
        column, equals, value = condition.partition("=")
        if not equals or not column.strip():
            raise UserError(f"{quoted(condition)}: write a condition as COLUMN=VALUE, such as version=0314")
        conditions.setdefault(column_name(column), set()).add(value.strip())
    return conditions


def read_recording(path: Path, layout: Layout, conditions: Mapping[str, set[str]]) -> Recording:
    recording, problems = Recording(shown(path)), Problems()
    inputs: dict[str, tuple[str, int]] = {}
    count = 0
    for record, row in _selected(path, layout, conditions):
        try:
            case_id = _case_id(row, layout)
            answers = list(_answers(row, layout))
        except Invalid as error:
            problems.add(f"{record.place(*error.keys)}: {error}")
            continue
        asked = as_text(_cell(row, "input")[1]).strip()
        if asked and not layout.ids and (first := inputs.setdefault(case_id, (asked, record.line)))[0] != asked:
            raise UserError(
                f"{record.place()}: case {quoted(case_id)} has another input on line {first[1]}; "
                "select rows with --where, or name all the columns that identify a case with --id-column"
            )
        recording.cases.setdefault(case_id, []).extend(answers)
        known = recording.tags.setdefault(case_id, [])
        known += [tag for tag in dict.fromkeys(_tags(row, layout)) if tag not in known]
        if (count := count + len(answers)) > MAX_ANSWERS:
            raise UserError(f"{recording.name}: has more than {MAX_ANSWERS:,} answers; select some with --where")
    problems.raise_any()
    return recording


def _selected(
    path: Path, layout: Layout, conditions: Mapping[str, set[str]]
) -> Iterator[tuple[Document, dict[str, Any]]]:
    named = [*layout.ids, *layout.tags, *filter(None, [layout.answer]), *conditions]
    known = ["case", "answer", *(name for names in COLUMNS.values() for name in names), *named]
    spellings: dict[str, str] = {}
    seen: dict[str, dict[str, None]] = {column: {} for column in conditions}
    matched, is_table = False, format_of(shown(path)) == "csv"
    for record in read_records(path, known, MAX_BYTES):
        spellings |= {key: column_name(key) for key in record.tree if key not in spellings}
        row = {spellings[key]: value for key, value in record.tree.items()}
        if is_table and _sums_up(row, layout):
            continue
        values = {column: as_text(row.get(column)).strip() for column in conditions}
        if all(values[column] in wanted for column, wanted in conditions.items()):
            matched = True
            yield record, row
        elif not matched:
            for column, value in values.items():
                seen[column][value] = None
    if not spellings:
        raise UserError(f"{shown(path)}: has no rows")
    for column in named:
        if column not in spellings.values():
            advice = suggestion(column, spellings.values(), "columns")
            raise UserError(f"{shown(path)}: has no column {quoted(column)}; {advice}")
    if not matched:
        found = "; ".join(f"{key} has {', '.join(map(quoted, list(values)[:10]))}" for key, values in seen.items())
        raise UserError(f"{shown(path)}: no row meets the conditions; {found}")


def _sums_up(row: Mapping[str, str], layout: Layout) -> bool:
    """Whether a spreadsheet's row is its total. A case may be named `sum` too, and be answered with a number."""
    if not (label := summary_label(row.values())):
        return False
    ids = {row.get(name, "").strip() for name in layout.ids or [_cell(row, "id")[0]]} - {""}
    answer = row.get(layout.answer or _cell(row, "answer")[0])
    return not ids or (ids == {label} and (answer == "" or not label.islower()))


def _cell(row: Mapping[str, Any], column: str) -> tuple[str, Any]:
    """Its name in this row, and its value; None if it is missing or null."""
    name = next((name for name in COLUMNS[column] if name in row), "")
    return name, None if not name or is_null(row[name]) else row[name]


def _case_id(row: Mapping[str, Any], layout: Layout) -> str:
    parts = [as_text(part).strip() for part in [row.get(name) for name in layout.ids] or [_cell(row, "id")[1]]]
    if not all(parts):
        wanted = " and ".join(layout.ids) or f"one of {', '.join(COLUMNS['id'])} (or name another with --id-column)"
        raise Invalid(f"the row does not say which case it answers; it needs {wanted}")
    return "/".join(parts)


def _tags(row: Mapping[str, Any], layout: Layout) -> Iterator[str]:
    for cell in [row.get(name) for name in layout.tags] or [_cell(row, "tags")[1]]:
        if not is_null(cell):
            tags = map(as_text, cell) if isinstance(cell, list) else re.split("[,;|]", as_text(cell))
            yield from filter(None, map(str.strip, tags))


def _answers(row: Mapping[str, Any], layout: Layout) -> Iterator[Recorded]:
    name, written = (layout.answer, row.get(layout.answer)) if layout.answer else _cell(row, "answer")
    reference = as_text(_cell(row, "reference")[1]).strip()
    if name == "answers" and isinstance(written, list):
        for index, item in enumerate(written):
            with under(name, index):
                if isinstance(item, dict):
                    yield from _answers({"reference": reference, **item}, Layout())
                else:
                    yield Recorded(_answer(item), reference=reference, erred=is_null(item))
        return
    passed, score = _passed(*_cell(row, "passed")), _score(*_cell(row, "score"))
    if not (name or any(_cell(row, column)[0] for column in ("passed", "score", "error"))):
        raise Invalid("the row needs an answer, passed or score column; name another with --answer-column")
    answer = None if is_null(written) else Answer(as_text(written))
    reported = as_text(_cell(row, "error")[1]).strip()
    erred = _TRUTH.get(reported.lower(), bool(reported)) and not (answer and answer.text)
    yield Recorded(answer, passed, score, reference, erred or (answer, passed, score) == (None, None, None))


def _answer(item: Any) -> Answer:
    """A text, or `[text, tokens, finish reason]`."""
    if not isinstance(item, list):
        return Answer(as_text(item))
    if len(item) != 3:
        raise Invalid("must be a text, or [text, tokens, finish reason]")
    return Answer(as_text(item[0]), _FINISHES.get(as_text(item[2]), Finish.OTHER))


def _passed(column: str, cell: Any) -> bool | None:
    text = as_text(cell).strip()
    if text and text.lower() not in _TRUTH:
        raise Invalid(f"must be true or false (or yes or no, or 1 or 0), not {quoted(text)}", column)
    return _TRUTH.get(text.lower())


def _score(column: str, cell: Any) -> float | None:
    if not (text := as_text(cell).strip()):
        return None
    digits = text.removesuffix("%").strip()
    try:
        score = float(digits.replace(",", ".") if _DECIMAL_COMMA.fullmatch(digits) else digits)
    except ValueError:
        score = math.nan
    if not abs(score) < 1e12:
        raise Invalid(f"must be a number such as 0.75, not {quoted(text)}", column)
    return score if digits == text else score / 100
