"""Checks on the wording of an answer."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from driftd.answers import Answer
from driftd.checks.characters import composed, first_odd_passage, folded, near_match, plain, spelled_out
from driftd.checks.json_search import parse_json, same_json
from driftd.checks.markup import rendered, unwrapped
from driftd.checks.rules import Outcome, Plain, Test, either
from driftd.checks.written import as_json, as_text, as_texts, quoted
from driftd.config.cases.models import Check
from driftd.config.patterns import compile_pattern

QUICK_REGEX_SECONDS = 0.002

_AROUND_LABEL = " \t\r\n*_`\"'«»‹›「」『』〈〉《》()[]{}【】|✓✔✅"
_BEFORE_LABEL = re.compile(r"\A(?:(?:#{1,6}|[>•+-]) +)+")  # a heading, a quotation or a bullet
_CAN_REJECT_A_PLACE = re.compile(r"[$^]|\\[AZzBG]|\(\?<?[!=]|\(\*")


def equals(check: Check) -> Plain:
    facts = f"equals {quoted(check.value)}", f"does not equal {quoted(check.value)}"
    if isinstance(check.value, dict | list | tuple):
        structure = as_json(check.value, "value")
        return Plain(either(lambda text: same_json(structure, parse_json(text)), *facts))
    expected = "" if check.value == "" else composed(as_text(check.value)).strip()
    return Plain(_literal(lambda text, value: text.strip() == value, expected, *facts))


def starts_with(check: Check) -> Plain:
    start = composed(as_text(as_text(check.value).lstrip()))
    facts = f"starts with {quoted(start)}", f"does not start with {quoted(start)}"
    return Plain(_literal(lambda text, value: text.lstrip().startswith(value), start, *facts))


def _literal(holds: Callable[[str, str], bool], value: str, if_so: str, if_not: str) -> Test:
    def test(text: str, _: Answer) -> Outcome:
        text = composed(text)
        if holds(text, value):
            return Outcome(True, if_so)
        return Outcome(False, if_not + (_lookalike(text, [value]) if holds(plain(text), plain(value)) else ""))

    return test


def _lookalike(text: str, values: Iterable[str]) -> str:
    """Explains a failure that a reader of the answer could not see."""
    for value in values:
        if found := near_match(text, value):
            expected = "" if spelled_out(value) == value else f", and the check has {quoted(spelled_out(value))}"
            return f"; it has {quoted(spelled_out(found))}{expected}"
    return ""


def contains(check: Check) -> Plain:
    """The six checks from `contains` to `icontains-all`."""
    name = check.name
    literal = not name.startswith("i")
    if "-" not in name and isinstance(check.value, list | tuple):
        raise ValueError(f"`value` is a list; use {name}-any or {name}-all")
    parts = as_texts(check.value) if "-" in name else (as_text(check.value),)
    sought = [(part, composed(part) if literal else folded(part)) for part in parts]
    needs_all = name.endswith("-all")

    def test(text: str, _: Answer) -> Outcome:
        written = composed(text) if literal else folded(text)
        # A part that is only invisible characters folds to nothing, and is looked for as it is.
        missing = [(part, form) for part, form in sought if (form not in written if form else part not in text)]
        if missing and not literal:
            as_read = unwrapped(folded(rendered(text)))
            missing = [(part, form) for part, form in missing if not form or form not in as_read]
        absent = [part for part, _ in missing]
        if needs_all and not absent:
            return Outcome(True, f"contains all of {quoted(parts if len(parts) > 1 else parts[0])}")
        if not needs_all and len(absent) < len(parts):
            return Outcome(True, f"contains {quoted(next(part for part in parts if part not in absent))}")
        absent = absent[:1] if needs_all else absent
        fact = f"contains none of {quoted(absent)}" if absent[1:] else f"does not contain {quoted(absent[0])}"
        return Outcome(False, fact + (_lookalike(written, absent) if literal and name == check.type else ""))

    return Plain(test)


def one_of(check: Check) -> Plain:
    written = as_texts(check.value)
    labels = {_label(label) for label in written}
    facts = f"is one of {quoted(written)}", f"is not one of {quoted(written)}"
    return Plain(either(lambda text: _label(text) in labels, *facts))


def _label(text: str) -> str:
    text = text.strip()
    if text.startswith(("```", "~~~")) and "\n" in text:
        text = text.partition("\n")[2].removesuffix("~~~")
    bare = _BEFORE_LABEL.sub("", folded(rendered(text)).strip())
    return " ".join(bare.lstrip(_AROUND_LABEL).rstrip(_AROUND_LABEL + ".:!。").split()) or folded(text)


def matches(check: Check) -> Plain:
    source = composed(as_text(check.value))
    search = compile_pattern(source).search
    try:
        always = not _CAN_REJECT_A_PLACE.search(source) and search("", timeout=1)
    except (MemoryError, TimeoutError) as error:
        raise ValueError(f"bad regex {quoted(source)}: {error}") from None
    if always:
        raise ValueError(f"the regex {quoted(source)} matches every answer, since it matches the empty text")
    if_so, if_not = f"matches {quoted(source)}", f"does not match {quoted(source)}"

    def test(text: str, _: Answer, timeout: float | None = None) -> Outcome:
        text = composed(text)
        if search(text, concurrent=False, timeout=timeout):
            return Outcome(True, if_so)
        if (simpler := plain(text)) != text and (found := search(simpler, concurrent=False, timeout=timeout)):
            passage = near_match(text, found[0]) or first_odd_passage(text)
            return Outcome(False, f"{if_not}; it has {quoted(spelled_out(passage))}")
        return Outcome(False, if_not)

    return Plain(test, partial(test, timeout=QUICK_REGEX_SECONDS))
