"""Every type of check, and how one that a user wrote becomes a rule."""

import pickle
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec

from msgspec import Struct

from driftd.answers import Answer
from driftd.checks import amounts, judge, local_model, numbers, refusals, scripts, similarity, sources, structure, text
from driftd.checks.replies import names_a_reasoning_tag
from driftd.checks.rules import Outcome, Plain, Rubric, Rule, Similar
from driftd.checks.written import as_flag, as_number, as_whole, unknown
from driftd.config.cases.models import Case, Check
from driftd.config.pins.pin import Pin

# Raise it when a check may give a stored answer another grade. Baselines are then graded again.
GRADING_VERSION = 2

_TEXT = ("turn", "raw")
_BOUNDS = ("min", "max", *_TEXT)
_LIMIT = ("threshold", "max")
_CONTAINS = ("contains", "icontains", "contains-any", "icontains-any", "contains-all", "icontains-all")

# By type: what builds its rule, and its options.
_TYPES: dict[str, tuple[Callable[[Check], Rule] | None, tuple[str, ...]]] = {
    "equals": (text.equals, _TEXT),
    **dict.fromkeys(_CONTAINS, (text.contains, _TEXT)),
    "starts-with": (text.starts_with, _TEXT),
    "regex": (text.matches, _TEXT),
    "one-of": (text.one_of, _TEXT),
    "number": (numbers.number, ("tolerance", "decimal", *_BOUNDS)),
    "is-json": (structure.is_json, ("schema", *_TEXT)),
    "contains-json": (structure.contains_json, ("schema", *_TEXT)),
    "word-count": (amounts.word_count, _BOUNDS),
    "list-items": (amounts.list_items, _BOUNDS),
    "refusal": (refusals.refusal, _TEXT),
    "is-refusal": (refusals.refusal, _TEXT),
    "tool-call": (structure.tool_call, ("name", "arguments", "schema", "turn")),
    "tool-order": (structure.tool_order, ("exact", "turn")),
    "retrieved": (sources.retrieved, ("top",)),
    "supported": (sources.supported, ("threshold", "raw")),
    "latency": (amounts.latency, _LIMIT),
    "tokens": (amounts.tokens, ("of", *_LIMIT)),
    "cost": (amounts.cost, _LIMIT),
    "python": (None, ("threshold", "timeout", "config", *_TEXT)),  # built with its source
    "llm-rubric": (judge.rubric, ("threshold", "attachments", *_TEXT)),
    "similar": (similarity.similar, ("threshold", "baseline", *_TEXT)),
}
_FORMAT_TYPES = frozenset({"is-json", "contains-json", "one-of", "starts-with", "word-count", "list-items"})


class Compiled(Struct, frozen=True):
    type: str
    rule: Rule
    negated: bool
    turn: int | None
    raw: bool  # the model's reasoning is part of the text
    recipe: bytes  # from which a worker process builds the same rule


def compile_check(check: Check, pin: Pin) -> Compiled:
    """Raises ValueError with the cause if the check cannot be used. Runs none of the user's code."""
    as_number(check.weight, "weight", 0)
    source = next((pin.code.get(path) for path in code_paths(check)), None)
    try:
        compiled = _build(pickle.dumps((check.type, check.value, check.options)), source)
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    if isinstance(compiled.rule, Rubric) and pin.judge is None:
        raise ValueError(f"{check.name} needs a judge: give the monitor `judge: {{provider: ..., model: ...}}`")
    if isinstance(compiled.rule, Similar):
        if pin.embeddings is None:
            raise ValueError("similar needs embeddings: give the monitor `embeddings: {provider: ..., model: ...}`")
        if not pin.embeddings.provider and not _has_local_runtime():
            raise ValueError("a local embedding model needs an extra: pip install 'driftd[embeddings]'")
    return compiled


def compile_case(case: Case, pin: Pin) -> tuple[Compiled, ...]:
    """Compiles each check, and raises ValueError too for what is wrong only in this case."""
    compiled = tuple(compile_check(check, pin) for check in case.checks)
    for check in compiled:
        if check.turn and check.turn > len(case.turns):
            raise ValueError(f"{check.type} checks turn {check.turn}, but the case has only {len(case.turns)}")
    if case.checks and not any(check.weight for check in case.checks):
        raise ValueError("every check has weight 0, so the case could never fail")
    if case.checks and case.threshold is not None and not 0 < case.threshold <= 1:
        raise ValueError(f"the case's `threshold` must be above 0 and at most 1, not {case.threshold:g}")
    return compiled


@lru_cache(maxsize=16_384)
def _build(recipe: bytes, source: str | None) -> Compiled:
    check = Check(*pickle.loads(recipe))
    name = check.name
    negated = name != check.type
    if name not in _TYPES:
        raise unknown(
            "check type", check.type, [f"not-{known}" if check.type[:3] == "not" else known for known in _TYPES]
        )
    build, options = _TYPES[name]
    for key in check.options:
        if key not in options:
            raise unknown(f"{name} option", str(key), (*options, "value", "weight", "metric"))
    rule = build(check) if build else scripts.script(check, source)
    turn = as_whole(check.options["turn"], "turn", 1) if "turn" in check.options else None
    # An app parses the whole reply as JSON; and a check that names the tag is about the tag.
    raw = name == "is-json" or names_a_reasoning_tag(source or str(check.value))
    return Compiled(check.type, rule, negated, turn, as_flag(check.options.get("raw", raw), "raw"), recipe)


def run_plain(recipe: bytes, text: str, answer: Answer) -> Outcome:
    """A worker process's way to a rule, whose functions cannot be sent to it."""
    rule = _build(recipe, None).rule
    assert isinstance(rule, Plain)
    return rule.test(text, answer)


@lru_cache(maxsize=1)
def _has_local_runtime() -> bool:
    return all(map(find_spec, local_model.PACKAGES))


def code_paths(check: Check) -> tuple[str, ...]:
    """The files that a check names, relative to the config's folder."""
    file = check.type in ("python", "not-python") and scripts.file_of(check)
    return (file["path"],) if file else ()


def needs_baseline(case: Case) -> bool:
    return any(check.type in ("similar", "not-similar") and check.value is None for check in case.checks)


def extra_calls(case: Case) -> int:
    """The most calls to a judge or an embedding model that grading one sample makes."""
    return sum(check.needs_model for check in case.checks)


def is_format_check(check: Check) -> bool:
    """Whether it is about the form of an answer rather than its content."""
    name = check.name
    return name in _FORMAT_TYPES or (name == "tool-call" and "schema" in check.options)
