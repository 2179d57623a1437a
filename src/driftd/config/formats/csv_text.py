"""CSV as spreadsheets save it: any usual separator, a title above the header, empty rows, any letter case."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from driftd.config.formats.problems import quoted
from driftd.errors import UserError

MAX_TITLE_ROWS = 30
MAX_COLUMNS = 1000
MAX_CELLS = 20_000_000
_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 200_000
# What spreadsheets, and their users, write beside the figures under a table.
_SUMMARY_LABEL = re.compile(
    r"(?:(?:\S+ ){0,3}(?:sub-?)?totals?(?: général| general| geral)?|sum|average|avg|mean|median|overall|pass rate"
    r"|gesamt(?:ergebnis|summe)?|ergebnis|summe|mittelwert|somme|moyenne|suma|promedio|soma|totale|(?:eind)?totaal|razem"
    r"|(?:общий )?итого?|всего|合計|合计|总计|總計|総計|集計|平均|합계|총합계)(?: ?\(.{0,30}\))? ?:?",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[^\w=]*+(?:\d[\W\d]*+)?|=.*|#[A-Z/0]+[!?]?")  # also a formula, or the error that it gave

csv.field_size_limit(2**31 - 1)  # the file's size is the limit


@dataclass(frozen=True)
class Header:
    columns: list[str]
    separator: str
    spaced: bool  # typed as `a, b`, so a space after a separator is not part of the cell
    last_line: int


def column_name(cell: str) -> str:
    """`Min pass-rate` is `min_pass_rate`. What follows a dot is the user's own name, and keeps its case."""
    name, dot, own = cell.strip().partition(".")
    return re.sub(r"[\s-]+", "_", name.lower()) + dot + own


def find_header(text: str, name: str, known_columns: Collection[str]) -> Header:
    """The first of the top rows that names the most known columns, under whichever separator gives the most."""
    known = {column_name(column) for column in known_columns}
    best, best_rank = None, (0, 0, 0)
    for separator in _SEPARATORS:
        rows = csv.reader(io.StringIO(text[:_HEAD_CHARACTERS]), delimiter=separator, skipinitialspace=True)
        for row in islice(rows, MAX_TITLE_ROWS + 1):
            columns = [column_name(cell) for cell in row]
            # Two known names make a header: a later row that happens to hold more must not displace it.
            matches = len(known.intersection(columns))
            rank = (min(matches, 2), -rows.line_num, matches)
            if matches and rank > best_rank:
                spaced = f"{separator} " in text.split("\n", rows.line_num)[rows.line_num - 1]
                best, best_rank = Header(columns, separator, spaced, rows.line_num), rank
    if best is None:
        raise UserError(
            f"{name}:1: found no header row; name the columns, such as {', '.join(list(known_columns)[:4])}"
        )
    if len(best.columns) > MAX_COLUMNS:
        raise UserError(f"{name}:{best.last_line}: has more than {MAX_COLUMNS:,} columns")
    for index, column in enumerate(best.columns):
        if column and column in best.columns[:index]:
            raise UserError(f"{name}:{best.last_line}: duplicate column {quoted(column)}")
    return best


def csv_rows(text: str, name: str, header: Header) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's first line and its cells by column. A short row lacks its last columns."""
    if text.count(header.separator) > MAX_CELLS:
        raise UserError(f"{name}: has more than {MAX_CELLS:,} cells")
    body = islice(io.StringIO(text), header.last_line, None)
    rows = csv.reader(body, delimiter=header.separator, skipinitialspace=header.spaced, strict=True)
    columns = header.columns
    line = header.last_line + 1
    try:
        for row in rows:
            if len(row) > MAX_COLUMNS:
                raise UserError(f"{name}:{line}: has more than {MAX_COLUMNS:,} columns")
            if row and row[0].strip() == "".join(row).strip() == "```":
                raise UserError(f"{name}:{line}: remove the ``` lines")
            if "".join(row).strip() and not _repeats(row, columns):
                for index, cell in enumerate(row):
                    if (index >= len(columns) or not columns[index]) and cell.strip():
                        raise UserError(
                            f"{name}:{line}: cell {index + 1} has no column name above it; "
                            f"name the column, or put a text that has {header.separator!r} in double quotes"
                        )
                yield line, {column: cell for column, cell in zip(columns, row, strict=False) if column}
            line = header.last_line + rows.line_num + 1
    except csv.Error:
        raise UserError(
            f'{name}:{line}: a quoted cell does not end properly; close the quote, and write a quote inside it as ""'
        ) from None


def is_summary_label(cell: str) -> bool:
    return bool(_SUMMARY_LABEL.fullmatch(cell.strip()))


def summary_label(cells: Iterable[str]) -> str:
    """The word in a row that has only figures beside a word such as Total. Empty for any other row."""
    words = [cell.strip() for cell in cells if not _FIGURE.fullmatch(cell.strip())]
    return words[0] if len(words) == 1 and is_summary_label(words[0]) else ""


def _repeats(row: list[str], columns: list[str]) -> bool:
    """Whether the row is the header again, as in files that were joined."""
    cells = (column_name(cell[:200].lstrip("\ufeff")) for cell in row)
    return len(row) == len(columns) > 1 and all(map(str.__eq__, cells, columns))
