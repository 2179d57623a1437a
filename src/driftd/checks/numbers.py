"""The `number` check: numbers as people and models write them."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from unicodedata import normalize

from driftd.answers import Answer
from driftd.checks.markup import rendered
from driftd.checks.rules import Outcome, Plain
from driftd.checks.written import Bounds, as_number, bounds_of, quoted
from driftd.config.cases.models import Check

_NUMBER = re.compile(
    r"""
    (?P<minus> (?<![A-Za-z\d%°$€£¥₹)\]-]) [-−–‐‑] [$€£¥₹\u202f]? | (?<=[$€£¥₹]) (?<!\d.) [-−] )?  # no range or hyphen
    (?: (?<![A-Za-z\d^]) (?<!\d\.) (?<!\^[-−]) (?<![A-Za-z]_)
      | (?<=USD|EUR|GBP|CHF|CAD|AUD|INR|JPY) | (?<=Rs|Rp|RM|kr|\dx) )    # not in a name, like A30
    (?P<digits> (?: \d++ | (?<![\w.)])\.\d++ ) (?: [.,]\d++ | ['’\u00a0\u2009\u202f]\d{3}(?!\d) )*+ )
    (?: (?: [eE] | \ ?[×x·*]\ ?10\^ ) (?P<exponent> [-+−]?\d{1,3} ) (?!\w)
      | \^ (?P<power> [-−]?\d{1,2} ) (?!\d)
      | (?: \ (?P<numerator> \d{1,9} ) )? ⁄ (?P<denominator> [1-9]\d{0,8} ) (?!\d) )?
    """,
    re.VERBOSE,
)
# Thousands set apart by plain spaces, as in 12 500; but not a row of numbers of equal length, or part of a longer one.
_SPACED_THOUSANDS = re.compile(
    r"(?<![\w.,+:/])(?<![\d)][ -])(?!0)(?:\d\d?|\d{3}(?= 0\d\d| \d{3} ?[$€£¥₹]))(?: \d{3})++(?! ?\d|[⁄/:-]\d)"
)
_LIST_NUMBER = re.compile(r"^[ \t#*]*+\d{1,3}[.)](?=[ \t*]++\S)", re.MULTILINE)
_SUPERSCRIPT = re.compile("(?<=10)⁻?[⁰¹²³⁴-⁹]+")  # after other numbers, it is as often a footnote
_VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")
_ARABIC_MARKS = str.maketrans("٫٬", ".,")
_FULL_WIDTH = re.compile(r"(?<=[０-９])[．，](?=[０-９])|－")
_GROUP_MARKS = str.maketrans("", "", "'’\u00a0\u2009\u202f")
_SWAP_MARKS = str.maketrans(".,", ",.")
# Grouped in thousands, or in lakhs and crores.
_POINT_STYLE = re.compile(r"(?:\d*|(?!0)\d{1,3}(?:,\d{3})+|\d{1,2}(?:,\d{2})+,\d{3})(?:\.\d+)?")
_COMMA_STYLE = re.compile(r"(?:\d+|\d{1,3}(?:\.\d{3})+),\d+|\d{1,3}(?:\.\d{3}){2,}")


def numbers_in(text: str, decimal: str = ".") -> Iterator[float]:
    """`decimal` settles only what could be read both ways, such as 1.200."""
    text = rendered(text)
    if not text.isascii():
        text = _FULL_WIDTH.sub(lambda mark: normalize("NFKC", mark[0]), text).translate(_ARABIC_MARKS)
        text = _SUPERSCRIPT.sub(lambda power: "^" + normalize("NFKC", power[0]), text)
        text = _VULGAR_FRACTION.sub(lambda part: " " + normalize("NFKC", part[0]), text).replace("  ", " ")
    text = _SPACED_THOUSANDS.sub(lambda number: number[0].replace(" ", "\u202f"), text)
    unnumbered, items = _LIST_NUMBER.subn("", text)
    if items > 1:
        text = unnumbered
    for found in _NUMBER.finditer(text):
        digits = found["digits"].translate(_GROUP_MARKS)
        if text[found.start() - 1 : found.start()] == "[":  # a compact JSON array
            parts = digits.split(",")
        else:
            parts = _split(digits.translate(_SWAP_MARKS) if decimal == "," else digits)
        for index, part in enumerate(parts):
            if part.count(".") < 2:  # else a version, a date or an address
                size = _size(part, found) if index == len(parts) - 1 else float(part)
                yield -size if found["minus"] and index == 0 else size


def _size(digits: str, found: re.Match[str]) -> float:
    """With the exponent, power or fraction that follows the digits."""
    size = float(f"{digits}e{found['exponent'] or 0}".replace("−", "-"))
    if found["power"]:
        with suppress(ArithmeticError):
            return math.pow(size, int(found["power"].replace("−", "-"))) if size else size
    if found["denominator"]:
        whole, numerator = (size, int(found["numerator"])) if found["numerator"] else (0, size)
        return whole + numerator / int(found["denominator"])
    return size


def _split(digits: str) -> list[str]:
    if _POINT_STYLE.fullmatch(digits):
        return [digits.replace(",", "")]
    if _COMMA_STYLE.fullmatch(digits):
        return [digits.replace(".", "").replace(",", ".")]
    return [part for part in digits.split(",") if part]


def number(check: Check) -> Plain:
    decimal = check.options.get("decimal", ".")
    if decimal not in (".", ","):
        raise ValueError(f'`decimal` must be "." or ",", not {quoted(decimal)}')
    value = check.value
    if isinstance(value, str) and _NUMBER.fullmatch(typed := value.strip(" $€£¥₹%")):
        read = list(numbers_in(typed, decimal))
        value = read[0] if len(read) == 1 else value
    wanted = bounds_of(Check(check.type, value, check.options), count=False)
    if tolerance := as_number(check.options.get("tolerance", 0), "tolerance", 0):
        tolerance *= 1 + 1e-9  # so that 0.7 + 0.1 reaches 0.8
        wanted = Bounds(wanted.low - tolerance, wanted.high + tolerance)

    def test(text: str, _: Answer) -> Outcome:
        others: list[str] = []
        for found in numbers_in(text, decimal):
            if wanted.hold(found):
                return Outcome(True, f"has the number {found:.12g}")
            if len(others) < 5:
                others.append(f"{found:.12g}")
        return Outcome(False, f"has {', '.join(others) or 'no number'}; expected {wanted}")

    return Plain(test)
