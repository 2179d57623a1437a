"""A CSV row into the keys that a case has in YAML."""

import re
from typing import Any

from driftd.config.cases.parsing import CASE_KEYS, FLAGS, LIST_CHECKS, TEXT_CHECKS, advice_on, check_type
from driftd.config.formats.csv_text import is_summary_label
from driftd.config.formats.json_text import json_values
from driftd.config.formats.problems import Invalid
from driftd.config.formats.values import unquoted
from driftd.config.formats.yaml_text import parse_yaml
from driftd.errors import UserError

_FLAG_CHECKS = frozenset({"is-json", "contains-json", "refusal", "is-refusal", "supported"})  # they need no value
_CHECKS = TEXT_CHECKS | LIST_CHECKS | _FLAG_CHECKS | {"number", "word-count", "list-items", "tool-call"}
_CHECK_COLUMNS = sorted(prefix + kind.replace("-", "_") for kind in _CHECKS for prefix in ("", "not_"))
# In `expected`, a text such as "supported: yes" is the answer itself.
_PREFIXES = _CHECKS - {"supported", "retrieved", "tool-order"}
_NOTES = ("note", "notes", "comment", "comments", "remark", "remarks")
_STRUCTURED = ("checks", "turns", "vars", "tool_results", "more")
_NUMBERED = re.compile(r"(.*?)(_?[0-9]{1,3})?", re.DOTALL)  # contains_2 is a second `contains` column
_TWO_READINGS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")

COLUMNS = (*CASE_KEYS, "expected", "type", "value", "more", "notes", *_CHECK_COLUMNS)


def _split(column: str) -> tuple[str, str]:
    found = _NUMBERED.fullmatch(column)
    return (found[1], found[2] or "") if found else (column, "")


def column_problem(column: str) -> str | None:
    if column in COLUMNS or column in _NOTES or column.startswith(("vars.", "x_")):
        return None
    if _split(column)[0] in ("expected", "type", "value", *_CHECK_COLUMNS):
        return None
    return f"unknown column; {advice_on(column, COLUMNS, 'columns')} (a column that starts with x- is ignored)"


def has_decimal_commas(text: str, separator: str) -> bool:
    """Spreadsheets separate with semicolons where the comma is the decimal mark."""
    return separator == ";" or bool(re.search(r'(?m)"-?\d+,\d\d?"|\t-?\d+,\d\d?(?:\t|$)', text))


def refuse_ambiguous_numbers(row: dict[str, str]) -> None:
    """For a file with decimal commas."""
    for column, cell in row.items():
        if _split(column)[0] in ("number", "not_number") and _TWO_READINGS.fullmatch(cell := cell.strip()):
            whole, decimal = re.sub("[.,]", "", cell), cell.replace(",", ".")
            raise Invalid(f"{cell} can be read in two ways in this file; write {whole} or {decimal}0", column)


def fields_of_row(row: dict[str, str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    checks: list[Any] = []
    variables = {}
    for column, written in row.items():
        cell = written.strip()
        if not cell or column in _NOTES or column.startswith("x_"):
            continue
        if column.startswith("vars."):
            variables[column.removeprefix("vars.")] = written
        elif column == "checks":
            parsed = _structure(cell, column)
            checks += parsed if isinstance(parsed, list) else [parsed]
        elif column in _STRUCTURED or (column in ("tags", "attachments") and cell.startswith("[")):
            fields[column] = _structure(cell, column)
        elif column in ("threshold", "min_pass_rate"):
            fields[column] = cell.replace(",", ".")  # no thousands in a share, so a comma is a decimal one
        elif column in CASE_KEYS:
            fields[column] = written if column == "input" else cell
        else:
            checks += _checks_of_cell(column, cell, row)
    if "input" in row and "turns" not in fields:
        fields["input"] = row["input"]
    if fields.get("input") == "" and "more" not in fields and is_summary_label(fields.get("id", "")):
        raise Invalid("this looks like a spreadsheet's total, not a case; remove the row, or give it another id")
    for key in ("vars", "more"):
        if not isinstance(fields.get(key, {}), dict):
            raise Invalid("must be a mapping, such as {name: value}", key)
    fields["vars"] = fields.get("vars", {}) | variables
    more = fields.pop("more", {})
    return fields | {"checks": checks} | dict(more)


def _checks_of_cell(column: str, cell: str, row: dict[str, str]) -> list[dict[str, Any]]:
    name, number = _split(column)
    if name == "value":
        if not row.get("type" + number, "").strip():
            raise Invalid(f"has no check type beside it, in the column type{number}", column)
        return []
    if name == "type":
        return [check_of_text(cell, row.get("value" + number, "").strip(), "value" + number)]
    if name == "expected":
        kind, _, value = cell.partition(":")
        if kind.removeprefix("not-") in _PREFIXES and (
            value or kind.removeprefix("not-") in _FLAG_CHECKS - {"refusal"}
        ):
            return [check_of_text(kind, value.strip(), column)]
        return [check_of_text("equals", cell, column)]
    if check_type(name).removeprefix("not-") in _FLAG_CHECKS and cell.lower() in FLAGS:
        return [check_of_text(name, "", column)] if FLAGS[cell.lower()] else []
    return [check_of_text(name, cell, column)]


def check_of_text(written_type: str, cell: str, column: str) -> dict[str, Any]:
    kind = check_type(written_type).removeprefix("not-")
    value: Any
    if not cell or kind in TEXT_CHECKS:
        value = cell or None
    elif cell.startswith(("[", "{")):
        value = _structure(cell, column)
    elif kind in LIST_CHECKS:
        value = [item.strip() for item in cell.split("|" if "|" in cell else ",") if item.strip()]
    else:
        value = unquoted(cell)
    return {"type": written_type, "name" if kind == "tool-call" and isinstance(value, str) else "value": value}


def _structure(cell: str, column: str) -> Any:
    """JSON is tried first: YAML refuses its escapes for emoji."""
    try:
        ((_, tree),) = json_values(cell, "")
    except (UserError, ValueError):
        try:
            return parse_yaml(cell, "", prose=True)
        except UserError as error:
            raise Invalid(str(error).partition(": ")[2], column) from None
    return tree
