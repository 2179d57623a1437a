"""promptfoo's assertions, as driftd's checks."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from driftd.checks import compile_check
from driftd.checks.schemas import looks_like_schema
from driftd.config.cases.models import Check
from driftd.config.cases.parsing import MAX_CHECKS, check_type, parse_case
from driftd.config.formats.files import absolute, read_text
from driftd.config.formats.problems import Invalid, quoted
from driftd.config.formats.values import as_data
from driftd.config.formats.yaml_text import parse_yaml
from driftd.config.pins.pin import ModelRef, Pin
from driftd.errors import UserError
from driftd.tools.promptfoo.endpoints import Endpoint
from driftd.tools.promptfoo.fields import Fields, reading
from driftd.tools.promptfoo.graders import Graders
from driftd.tools.promptfoo.notes import Unsupported
from driftd.tools.promptfoo.nunjucks import as_javascript_text, dump, render
from driftd.tools.promptfoo.scripts import CodeFiles, scripted_check, tool_schemas
from driftd.tools.promptfoo.source import DATA_SUFFIXES, FILE, Source, listed
from driftd.tools.promptfoo.suite import Test

_TEXTS = ("contains", "icontains", "starts-with", "regex")
_LISTS = ("contains-any", "contains-all", "icontains-any", "icontains-all")
_SCORED = ("llm-rubric", "similar", "python")
_AS_RUBRICS = {
    **dict.fromkeys(("factuality", "model-graded-factuality"), "Does not contradict this reference: "),
    **dict.fromkeys(("model-graded-closedqa", "g-eval"), ""),
    "context-faithfulness": "Every claim in the answer follows from this context: ",
}
_TOOL_CALLS = ("is-valid-openai-tools-call", "is-valid-openai-function-call", "is-valid-function-call")
_ON_TEXT = (*_TEXTS, *_LISTS, "equals", "is-json")
_ONLY_SCRIPTED = ("javascript", "levenshtein", "finish-reason", "tool-call-f1")
_SCRIPT = re.compile(r"file://(.+\.py)(:[\w.]+)?")
_MISSING_CONTEXT = re.compile(r"""context(?:\[|\.get\()["'](providerResponse|provider|logProbs|test|trace)["']""")
# An item of a list in one text. Quotes keep its commas, and a quote inside them is doubled or escaped.
_ITEM = re.compile(r"""[\s,]*(?:"((?:\\.|""|[^"\\])*+)"\s*(?=,|$)|([^,"\s][^,]*)|$)""", re.DOTALL)
# What driftd's check of the same name does otherwise.
_DIFFERENCES = {
    "equals": "equals ignores white space around the answer",
    "starts-with": "starts-with ignores white space before the answer",
    "icontains": "icontains also finds a text that has markup or a line break inside it",
    "regex": r"regex is Python's, where \w, \d and \b know every script, and $ matches before a last line break",
    "contains-json": "contains-json finds lists as well as objects",
    "word-count": "word-count leaves out marks such as bullets, and counts words in scripts without spaces",
    "is-refusal": "is-refusal recognises refusals by driftd's phrases, not promptfoo's",
    "llm-rubric": "llm-rubric asks the judge with driftd's prompt, not promptfoo's",
}
_ANY_MODEL = ModelRef("any", "any")


class Translator:
    """For one monitor."""

    def __init__(self, source: Source, target: Endpoint, code: CodeFiles) -> None:
        self.source, self.target, self.code = source, target, code
        self.graders = Graders(source, target)
        self._pin = Pin(_ANY_MODEL, (), judge=_ANY_MODEL, embeddings=_ANY_MODEL, code=code.files)

    def checks(self, test: Test) -> tuple[tuple[Check, ...], float | None]:
        """The test's checks and threshold."""
        notes, threshold = self.source.notes, self._threshold(test.rest, test)
        plain, graded_sets, whole = list[Check](), list[tuple[list[Check], float]](), True
        for assertion in self._assertions(test.assertions, test):
            if assertion.get("type") != "assert-set":
                members, found = [assertion], self._translated([assertion], test)
            else:
                with reading(assertion, notes, "an assert-set", test.id) as group:
                    group.take_each("type weight metric threshold")
                    members = list(self._assertions(group.take("assert"), test))
                found = _as_one(self._translated(members, test), assertion)
            whole &= len(found) == len(members)
            # Under the test's own threshold, only a set's score counts.
            if len(members) > 1 and found and not threshold and (own := self._threshold(assertion, test)):
                graded_sets.append((found, own))
            else:
                plain += found
        if len(graded_sets) == 1 and not any(check.name in _SCORED for check in plain if check.weight):
            plain, threshold = _with_set(plain, *graded_sets[0])
        elif graded_sets:
            notes.lost("an assert-set with a threshold, beside another one or beside a check that scores", test.id)
        for check in plain[MAX_CHECKS:]:
            notes.lost(f"a {check.type} assertion beyond a case's {MAX_CHECKS} checks", test.id)
        if not any(check.weight for check in plain[:MAX_CHECKS]):
            if plain:
                notes.lost("assertions of weight 0, with none beside them that could fail", test.id)
            bare = "no check is left" if test.assertions else "there is no assertion"
            notes.changed(f"{bare}, so the case cannot fail and is watched for drift only", test.id)
            return (), None
        if threshold and not whole:
            notes.changed("the threshold now applies to the checks that are left, so its meaning differs", test.id)
        return tuple(plain[:MAX_CHECKS]), threshold

    def _threshold(self, fields: dict[str, Any], test: Test) -> float | None:
        written = fields.get("threshold")
        if written and not (isinstance(written, int | float) and 0 < written <= 1):
            self.source.notes.lost("a threshold that is not between 0 and 1; every check must pass instead", test.id)
            return None
        return float(written) if written else None

    def _assertions(self, written: Any, test: Test) -> Iterator[dict[str, Any]]:
        for entry in listed(written):
            with self.source.notes.or_lost(test.id):
                in_file = isinstance(entry, str) and entry.startswith(FILE)
                for assertion in listed(self.source.data(self.source.paths(entry)[0]) if in_file else entry):
                    yield self.source.mapping(assertion, f"{test.id}: an assertion")

    def _translated(self, assertions: list[dict[str, Any]], test: Test) -> list[Check]:
        checks = []
        for assertion in assertions:
            kind = str(assertion.get("type"))
            try:
                if kind.lower().endswith("cost") and "prices" not in self.target.connection:
                    raise Unsupported("driftd has no price list; set the provider's prices, and add the check")
                with reading(assertion, self.source.notes, "an assertion", test.id) as written:
                    (check,) = parse_case({"id": "-", "input": "", "checks": self._fields(written, test)}, {}).checks
                    compile_check(check, self._pin)
                checks.append(check)
            except (Unsupported, Invalid, ValueError) as cause:
                self.source.notes.lost(f"the assertion {quoted(kind)}: {cause}", test.id)
        return checks

    def _fields(self, assertion: Fields, test: Test) -> dict[str, Any]:
        written, notes = check_type(str(assertion.take("type"))), self.source.notes
        kind = written.removeprefix("not-")
        negation, kind = written.removesuffix(kind), kind.removesuffix(":cosine")
        fields = {"weight": assertion.take("weight"), "metric": self._value(assertion.take("metric"), test)}
        assertion.skip("description reason", "a check has none")
        value, own_transform = assertion.take("value"), test.options.get("transform") or test.options.get("postprocess")
        transforms = list(filter(None, (self.target.transform, own_transform, assertion.take("transform"))))
        # promptfoo grades a tool call as JSON text, which driftd's own checks on text never see.
        sees_calls = self.target.tools and self.target.speaks_chat_completions
        if self.target.lost_tools and (transforms or kind in (*_ONLY_SCRIPTED, "is-json", "contains-json")):
            raise Unsupported("it may be about a tool call, and the provider's tools are not all carried over")
        if kind in _ONLY_SCRIPTED or (kind in _ON_TEXT and (transforms or sees_calls)):
            config = {"type": negation + kind, **self._scripted(kind, value, assertion, test)}
            return fields | scripted_check(self.source, self.target, test, config, transforms)
        if kind in ("trajectory:tool-sequence", "trajectory:tool-used"):
            notes.changed(f"{quoted(kind)} now checks the calls that the provider reports, not a trace", test.id)
            if not self.target.tools:
                raise Unsupported("it reads a trace; in driftd, use tool-order with the provider's tool_calls_path")
            order = _tool_order(self._value(value, test), single=kind.endswith("used"))
            return {"type": negation + "tool-order", **fields, **order}
        if transforms and kind not in ("latency", "cost"):
            raise Unsupported("it grades the result of a transform, which is code")
        if kind in _TOOL_CALLS:
            config = {"type": negation + "valid-tool-calls", "value": tool_schemas(self.target)}
            return fields | scripted_check(self.source, self.target, test, config, [])
        if self.target.tools and kind in ("contains", "icontains") and str(value) in tool_schemas(self.target):
            notes.changed(f"{quoted(kind)} with the name of a tool became a tool-call check", test.id)
            return {"type": negation + "tool-call", "name": value, **fields}
        if self.target.tools and kind not in ("latency", "cost"):
            notes.changed("promptfoo grades a tool call as JSON text; in driftd, use a tool-call check", test.id)
        if kind == "context-faithfulness":
            value = test.vars.get("context")
            if not value or "contextTransform" in assertion.left:
                raise Unsupported("its context is not a variable; in driftd, use `supported` with a sources_path")
        if kind in _AS_RUBRICS:
            notes.changed(f"the assertion {quoted(kind)} became an llm-rubric, which asks the judge otherwise", test.id)
            criteria = "; ".join(map(as_javascript_text, listed(self._value(value, test))))
            if kind == "g-eval":
                assertion.left.setdefault("threshold", 0.7)
            fields["value"], kind = _AS_RUBRICS[kind] + criteria, "llm-rubric"
        elif kind == "python":
            fields |= {"value": self._script(str(value), test), "config": assertion.take("config")}
        elif kind not in ("latency", "cost", "is-refusal"):
            fields |= self._valued(kind, value, test)
        if difference := _DIFFERENCES.get(kind.removesuffix("-any").removesuffix("-all")):
            notes.changed(difference, test.id)
        if kind in (*_SCORED, "latency", "cost"):
            fields["threshold"] = assertion.take("threshold")
        else:
            assertion.skip("threshold", "promptfoo ignores it on this type too")
        if kind in ("llm-rubric", "similar"):
            self.graders.choose(kind, assertion.take("provider") or test.options.get("provider"), test.id)
        return {"type": negation + kind, **fields}

    def _scripted(self, kind: str, written: Any, assertion: Fields, test: Test) -> dict[str, Any]:
        if kind == "javascript":
            code = written if str(written).startswith(FILE) else render(str(written), test.vars, self.source.env)
            return {"value": code, **assertion.take_each("threshold config")}
        value = self._value(written, test)
        if kind in (*_LISTS, "tool-call-f1"):
            value = _items(value)
        elif kind == "is-json":
            value = _json_shape(value)
            if value.get("value"):
                raise Unsupported("its value is not a JSON Schema")
            value = value.get("schema")
        elif value is None:
            raise Unsupported("it has no value")
        elif kind != "equals" or not isinstance(value, dict | list):
            value = as_javascript_text(value)
        if kind == "regex":
            value = _python_regex(value)
            compile_check(Check("regex", value), self._pin)
        return {"value": value, **assertion.take_each("threshold" if kind in ("levenshtein", "tool-call-f1") else "")}

    def _valued(self, kind: str, written: Any, test: Test) -> dict[str, Any]:
        if kind not in (*_ON_TEXT, "contains-json", "llm-rubric", "similar", "word-count"):
            raise Unsupported("it is code" if kind == "ruby" else "driftd has no such check")
        value = self._value(written, test)
        if kind.endswith("-json"):
            return _json_shape(value)
        if kind == "regex":
            return {"value": _python_regex(as_javascript_text(value))}
        if kind == "llm-rubric" and isinstance(value, dict | list):
            return {"value": dump(value)}
        if kind in _LISTS:
            return {"value": _items(value)}
        if value is None or kind == "word-count" or isinstance(value, dict | list):
            return {"value": value}
        return {"value": as_javascript_text(value)}

    def _value(self, written: Any, test: Test) -> Any:
        if isinstance(written, list):
            return [self._value(item, test) if isinstance(item, str) else item for item in written]
        if not isinstance(written, str):
            return written
        if not written.startswith((FILE, "package:")):
            return render(written, test.vars, self.source.env)
        path = self.source.paths(written)[0]
        return self.source.data(path) if path.suffix in DATA_SUFFIXES else read_text(path).strip()

    def _script(self, written: str, test: Test) -> str:
        self.source.notes.changed("Python runs in driftd's environment, alone, and gets each variable as text", test.id)
        if found := _SCRIPT.fullmatch(written):
            path = self.code.copy(absolute(found[1], self.source.folder))
            value, code = path + (found[2] or ""), self.code.files[path]
        else:
            value = code = render(written, test.vars, self.source.env)
        if missing := _MISSING_CONTEXT.search(code):
            raise Unsupported(f"it reads {missing[1]} from its context, which only promptfoo has")
        return value


def _tool_order(value: Any, *, single: bool) -> dict[str, Any]:
    is_sequence = isinstance(value, dict) and value.keys() <= {"steps", "mode"}
    names = list(listed(value.get("steps") if is_sequence else value))
    if not all(isinstance(name, str) and "*" not in name for name in names) or (single and len(names) > 1):
        raise Unsupported("only one tool's name, or a sequence of names, has a counterpart")
    return {"value": names, "exact": (is_sequence and value.get("mode") == "exact") or None}


def _python_regex(pattern: str) -> str:
    """From JavaScript's own spellings."""
    return re.sub(r"\\k<(\w+)>", r"(?P=\1)", pattern).replace("[^]", r"[\s\S]")


def _items(value: Any) -> list[str]:
    if not isinstance(value, str):
        items = [as_javascript_text(item) for item in listed(value)]
    else:
        items, position = [], 0
        while position < len(value):
            if not (found := _ITEM.match(value, position)):
                raise Unsupported("its list has a quote that is not closed, or text straight after a closing quote")
            if found[1] is not None:
                items.append(re.sub(r"""\\(["\\])|"(")""", r"\1\2", found[1]))
            elif found[2]:
                items.append(found[2].strip())
            position = found.end()
    if not items:
        raise Unsupported("its list is empty")
    return items


def _json_shape(value: Any) -> dict[str, Any]:
    """In promptfoo it is a JSON Schema, but people also write the keys and values that they expect."""
    if isinstance(value, str):
        try:
            value = as_data(parse_yaml(value, "its value"))
        except UserError as error:
            raise Unsupported(str(error)) from None
    is_scalar_schema = value in ({"type": kind} for kind in ("string", "number", "integer", "boolean"))
    return {"schema": value} if looks_like_schema(value) or is_scalar_schema else {"value": value or None}


def _as_one(members: list[Check], group: dict[str, Any]) -> list[Check]:
    """The members of an assert-set, which together weigh what the set does."""
    weight = group["weight"] if isinstance(group.get("weight"), int | float) and group["weight"] >= 0 else 1
    total = sum(check.weight for check in members) or 1
    metric = " ".join(str(group.get("metric") or "").split())[:100]
    return [replace(check, weight=check.weight * weight / total, metric=check.metric or metric) for check in members]


def _with_set(others: list[Check], members: list[Check], threshold: float) -> tuple[list[Check], float]:
    """Each other check outweighs the whole set, so the case passes just when they all do and the set passes."""
    total = sum(check.weight for check in members) or 1
    others = [replace(check, weight=2 * total if check.weight else 0) for check in others]
    required = sum(check.weight for check in others)
    return [*others, *members], (required + threshold * total) / (required + total)
