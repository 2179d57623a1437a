"""What is measured on an answer. All of it is read, in any language, at a cost in proportion to its length."""

import functools
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from zlib import crc32

import msgspec
import numpy as np
from msgspec.structs import replace

from driftd.answers import Answer, Finish, Sample
from driftd.config.ignore import Rules, ignored
from driftd.detection.openings import prefixes_of
from driftd.detection.reading import marks as marking
from driftd.detection.reading.marks import Marks
from driftd.detection.reading.tokens import Tokenized, tokenize
from driftd.detection.reading.volatile import Stated, Value, volatile_values
from driftd.detection.tuning import reading as tuning
from driftd.stats.exact import Array

TRAITS = ("finish", "tools", "shape", "script", "prompt_tokens")

_JSON_START = re.compile(r'[\[{]\s*[\[{"]')
_LONGEST_REMEMBERED = 2000
_LONGEST_PARSED = 1_000_000
_MOST_VALUES = 256  # of an answer; in a longer table of figures, the rest count only as placeholders
_SCRIPT_SAMPLE = 64  # characters, spread over the answer
_EDGE = 0x5BD1E995  # stands for what lies beyond either end
_MIX = 0x9E3779B1
_canonical = msgspec.json.Encoder(order="sorted").encode


class Features(NamedTuple):
    grams: Array  # sorted hashes of its tokens, its pairs of tokens, its values and its marks
    prefixes: Array  # hashes of its first token, its first two, and so on
    identity: int  # a hash of all of it
    traits: tuple[str, ...]  # in the order of TRAITS; empty where the provider does not say
    length: float  # the logarithm of its characters, with one space a word
    reasoning: float | None  # the logarithm of its reasoning tokens
    first_token: dict[str, float]  # probabilities
    sources: frozenset[str] | None  # their ids
    marks: Marks
    values: tuple[Value, ...]  # its numbers, ids, dates and times, which count only once `with_values` has added them
    content: str  # what was read: its text and then its tool calls, less what is ignored


def features_of(answer: Answer, ignore: Rules = ()) -> Features:
    """With a placeholder for each value. Which values count depends on the other answers of the case."""
    if ignore:
        answer = _without_ignored(answer, ignore)
    text, calls, usage = answer.text, answer.tool_calls, answer.usage
    content = text + "".join(f"\n{call.name}({_json(call.arguments)})" for call in calls) if calls else text
    read = _remembered if len(content) <= _LONGEST_REMEMBERED else _of_content
    grams, prefixes, identity, length, shape, script, marks, values = read(content, len(text), answer.finish)
    tools = "no tool"
    if calls:
        tools = " then ".join(dict.fromkeys(f"{call.name}({_keys(call.arguments)})" for call in calls))
        of_calls = marking.call_marks(calls)
        marks = dict.fromkeys(of_calls, len(text)) | marks
        grams = _joined(grams, list(map(hash_of_mark, of_calls)))
    prompt_tokens = str(usage.prompt) if usage.prompt and not answer.transcript else ""
    return Features(
        grams,
        prefixes,
        identity,
        (answer.finish.value, tools, shape, script, prompt_tokens),
        length,
        None if usage.reasoning is None else math.log(4 + max(0, usage.reasoning)),
        {token: math.exp(value) for token, value in answer.logprobs.items() if value <= 0},
        None if answer.sources is None else frozenset(source.id for source in answer.sources),
        marks,
        values,
        content,
    )


def with_values(features: Features, values: Sequence[Value]) -> Features:
    if not values:
        return features._replace(values=()) if features.values else features
    hashes = [gram for value in values for gram in grams_of_value(value)]
    identity = crc32(np.array(hashes, np.uint32).tobytes(), features.identity)
    return features._replace(grams=_joined(features.grams, hashes), identity=identity, values=tuple(values))


def read_case(
    old: Sequence[Sample], new: Sequence[Sample] = (), ignore: Rules = ()
) -> tuple[list[Features], set[Value]]:
    """The features of one case's answers, old and then new, and the volatile values that were left out of them."""
    features = [features_of(sample.answer, ignore) for sample in (*old, *new) if sample.answer]
    stated = [Stated(sample.at, each.values) for sample, each in zip((*old, *new), features, strict=True)]
    volatile = volatile_values(stated[: len(old)], stated[len(old) :])
    features = [with_values(each, [value for value in each.values if value not in volatile]) for each in features]
    if volatile:
        least = min(map(prompt_tokens_of, features))
        features = [billed_as(each, least) for each in features]
    return features, volatile


def prompt_tokens_of(features: Features) -> int:
    return int(features.traits[-1] or 0)


def billed_as(features: Features, usual: int) -> Features:
    """An app that tells its model the date is billed a few tokens more on some days, which is no change."""
    near = usual and 0 < abs(prompt_tokens_of(features) - usual) <= tuning.TOKENS_OF_A_DATE
    return features._replace(traits=(*features.traits[:-1], str(usual))) if near else features


@functools.lru_cache(maxsize=32_768)
def hash_of(token: str) -> int:
    return crc32(token.encode(errors="replace"))


def hash_of_mark(mark: str) -> int:
    return hash_of(f" {mark}")


def grams_of_value(value: Value) -> tuple[int, int]:
    alone = hash_of(f"\t{value.text}")
    return alone, (value.slot * _MIX + alone) & 0xFFFFFFFF


def values_of(tokenized: Tokenized) -> list[tuple[int, Value]]:
    """Each with the index of its placeholder."""
    raw, tokens, places = tokenized
    if len(places) > _MOST_VALUES:
        places = places[: _MOST_VALUES // 2] + places[-_MOST_VALUES // 2 :]
    padded = ["", *tokens, ""] if places else []
    return [
        (index, Value(hash_of(f"{padded[index]} {padded[index + 2]}"), "\t".join(raw[start:end])))
        for index, start, end in places
    ]


def token_grams(tokens: Sequence[str]) -> tuple[Array, Array]:
    """The hash of each token; and of each pair, from the one that ends at the first token to one past the last."""
    hashes = np.array([_EDGE, *map(hash_of, tokens), _EDGE], np.uint32)
    return hashes[1:-1], hashes[:-1] * np.uint32(_MIX) + hashes[1:]


def _of_content(
    content: str, text_size: int, finish: Finish
) -> tuple[Array, Array, int, float, str, str, Marks, tuple[Value, ...]]:
    text = content[:text_size]
    raw, tokens, _ = tokenized = tokenize(content)
    singles, pairs = token_grams(tokens)
    values = tuple(value for _, value in values_of(tokenized))
    shape, parsed = _shape(text)
    marks = marking.text_marks(text, raw if text_size == len(content) else tokenize(text).raw, finish is Finish.LENGTH)
    spacing = marking.spacing_marks(text, is_json=parsed is not None)
    marks |= marking.field_marks(parsed) | spacing
    if shape.startswith("broken JSON") and finish is not Finish.LENGTH:
        marks["broken_json"] = 0
    if not content.strip():
        marks["empty"] = 0
    if finish is not Finish.STOP:
        marks[f"finish:{finish.value}"] = text_size
    of_marks = np.array(list(map(hash_of_mark, marks)), np.uint32)
    grams = _distinct(np.concatenate((singles, pairs, of_marks)))
    if len(grams) > tuning.MOST_GRAMS:  # the lowest hashes are an even sample of all of it
        grams = _joined(grams[: tuning.MOST_GRAMS], of_marks.tolist())
    joined = "".join(tokens)
    length = math.log(4 + len(joined) + sum(map(str.isalnum, tokens)))
    identity = crc32(singles.tobytes() + " ".join(spacing).encode())
    return grams, prefixes_of(singles), identity, length, shape, _script(joined if text else ""), marks, values


# Answers recur, and a confirmation reads the same ones again after each batch.
_remembered = functools.lru_cache(maxsize=2048)(_of_content)


def _distinct(hashes: Array) -> Array:
    hashes.sort()
    return np.concatenate((hashes[:1], hashes[1:][hashes[1:] != hashes[:-1]]))  # np.unique takes twice as long


def _joined(grams: Array, more: Collection[int]) -> Array:
    return _distinct(np.concatenate((grams, np.array(more, np.uint32))))


def _without_ignored(answer: Answer, ignore: Rules) -> Answer:
    rules = ignored(ignore)
    text = rules.strip_text(answer.text)
    if rules.paths and (parsed := json_in(text)) is not None:
        text = text.replace(_json_part(text), _json(rules.strip_fields(parsed)), 1)
    calls = tuple(replace(call, arguments=rules.strip_arguments(call.arguments)) for call in answer.tool_calls)
    return replace(answer, text=text, tool_calls=calls)


def _json(value: Any) -> str:
    try:
        return _canonical(value).decode()
    except UnicodeError:  # JSON can spell half of a surrogate pair
        return ascii(value)


def _keys(value: Any) -> str:
    return ", ".join(sorted(set(map(marking.field_name, value)))[:20]) if isinstance(value, dict) else ""


def json_in(text: str) -> Any:
    """The object or list that an answer is, in code fences or not; else None."""
    return _shape(text)[1]


def _json_part(text: str) -> str:
    text = text.strip()
    fenced = "```" in text and not text.startswith(("{", "["))
    return text.split("```", 2)[1].removeprefix("json").strip() if fenced else text


def _shape(text: str) -> tuple[str, Any]:
    """In words, and the value if it is JSON."""
    if not text or text.isspace():
        return "empty", None
    inner = _json_part(text)
    where = " in code fences" if "```" in text and inner != text.strip() else ""
    if inner[:1] in ("{", "[") and len(inner) <= _LONGEST_PARSED:
        try:
            value = msgspec.json.decode(inner)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            if _JSON_START.match(inner):
                return f"broken JSON{where}", None
        else:
            return (f"JSON with the keys {_keys(value)}" if isinstance(value, dict) else "a JSON list") + where, value
    return "text with code fences" if "```" in text else "plain text", None


def _script(text: str) -> str:
    sample = text[:: len(text) // _SCRIPT_SAMPLE + 1]
    if sample.isascii():
        return "Latin"
    names = Counter(map(marking.script_of, filter(str.isalpha, sample)))
    return names.most_common(1)[0][0] if names else "Latin"


def gram_table(answers: Sequence[Features]) -> tuple[Array, Array]:
    """The grams that occur, and a row per answer that marks those it has."""
    grams, columns = np.unique(np.concatenate([answer.grams for answer in answers]), return_inverse=True)
    table = np.zeros((len(answers), len(grams)), np.float32)
    table[np.repeat(np.arange(len(answers)), [len(answer.grams) for answer in answers]), columns] = 1
    return grams, table


def rarity(counts: Array, others: int) -> Array:
    """How surprising a gram is that so many of the other answers have."""
    return np.asarray(np.log((others + tuning.PSEUDOCOUNT) / (counts + tuning.PSEUDOCOUNT)))


def novelty_of(surprise: Array | float, grams: Array | int, same_openings: Array, others: int) -> Array:
    """From the total surprise of so many grams, and from how many of the other answers open in the same way."""
    of_openings = rarity(same_openings, others).sum(axis=-1)
    return np.asarray(surprise / grams**tuning.NOVELTY_DAMPING + tuning.OPENING_WEIGHT * of_openings)


def surprises(table: Array, openings: Array) -> tuple[Array, Array]:
    """Each answer's novelty, and the mean surprise of its grams, against the other rows."""
    others, grams = len(table) - 1, table.sum(axis=1)
    surprise = table @ rarity(table.sum(axis=0) - 1, others)
    return novelty_of(surprise, grams, (openings[:, None] == openings).sum(axis=1) - 1, others), surprise / grams


def absences(table: Array) -> Array:
    """Each answer's surprise at what it lacks, of the grams that the other rows have."""
    return np.asarray((table - 1) @ np.log(1 - table.sum(axis=0) / (len(table) + 1)))


def first_token_table(answers: Sequence[Features]) -> tuple[list[str], Array]:
    """The likely first tokens, and a row of their probabilities per answer."""
    tokens = sorted({token for answer in answers for token in answer.first_token})
    return tokens, np.array([[answer.first_token.get(token, 0.0) for token in tokens] for answer in answers])


def source_likeness(sources: Sequence[Collection[str]]) -> Array:
    """For each two answers, the share of their sources that they have in common."""
    columns = {name: column for column, name in enumerate({name for each in sources for name in each})}
    table = np.zeros((len(sources), len(columns)))
    for row, each in enumerate(sources):
        table[row, [columns[name] for name in each]] = 1
    both = table @ table.T
    either = both.diagonal() + both.diagonal()[:, None] - both
    return np.asarray(np.where(either > 0, both / np.maximum(either, 1), 1.0))
