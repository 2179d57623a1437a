"""The marks of an answer: its formatting, its fields and calls, and the flaws that a sound model seldom makes.

A mark is `kind` or `kind:detail`, and comes with the offset in the text at which it shows.
"""

import ast
import functools
import itertools
import re
import textwrap
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from driftd.answers import ToolCall
from driftd.text import counted

Marks = dict[str, int]

# Each has a piece of text without which it need not be searched for. Repeats are bounded, to keep the cost linear.
_FORMATS = {
    "bold": ("**", r"\*\*[^\s*][^*\n]{0,300}\*\*"),
    "italic": ("*", r"\*(?<![\w*]\*)[^\s*][^*\n]{0,200}(?<! )\*(?![\w*])"),
    "heading": ("# ", r"(?m)^#{1,6} \S"),
    "bullets": ("\n", r"(?m)^[ \t]{0,12}[-*+•] +\S"),
    "numbered": ("\n", r"(?m)^[ \t]{0,12}\d\d?[.)] +\S"),
    "table": ("|", r"\| ?:?-{3,80}:? ?\|"),
    "quotation": ("> ", r"(?m)^> \S"),
    "rule": ("\n", r"(?m)^(?:---+|\*\*\*+|___+)$"),
    "paragraphs": ("\n", r"\S[ \r]{0,4}\n\r?\n(?=\s{0,12}\S)"),
    "fence": ("```", "```"),
    "inline_code": ("`", r"`(?<!``)[^`\n]{1,200}`"),
    "link": ("://", r"https?://\S"),
    "latex": ("\\", r"\\[(\[]|\\(?:frac|boxed|text|times|sqrt)\b"),
    "html": ("<", r"</[a-z][a-z\d]{0,12}>|<br ?/?>"),
    "citation": ("[", r"\[(?<![\w\])]\[)\^?\d\d?\]"),
}
_FLAWS = (
    ("special_token", "<", r"<[|｜][\w▁]{1,40}[|｜]>|</?(?:think|thinking|s|unk|pad|eos|bos|end_of_turn)>"),
    ("special_token", "INST]", r"\[/?INST\]"),
    ("template", "{{", r"\{\{ ?[\w.]{1,40} ?\}\}"),
    ("template", "Object]", r"\[object Object\]"),
    ("escape", "\\", r"\\n\\n|\\u[\da-f]{4}"),
    ("escape", "&", r"&(?:amp|quot|lt|gt|nbsp|#x?[\da-f]{2,5});"),
    ("garbled", "\ufffd", "\ufffd"),
    ("garbled", "â€", "â€"),
    ("garbled", "Ã", "Ã[\x80-\xbf]"),
)
_PATTERNS = [
    (kind, needs, re.compile(source))
    for kind, needs, source in (*((kind, *each) for kind, each in _FORMATS.items()), *_FLAWS)
]
FORMATS = (*_FORMATS, "emoji", "em_dash", "curly_quotes")
SPACING = ("indent", "compact_json")
FLAWS = frozenset(
    {kind for kind, *_ in _FLAWS}
    | {"script", "invisible", "loop", "bracket", "python", "long_word", "empty", "broken_json", "bad_arguments"}
)

_INDENT, _TIGHT_COLON = re.compile(r"\n( {2,16}|\t{1,16})\S"), re.compile(r'":[^\s:]')
_UNUSUAL = re.compile(r"[^\t\n -~]")
_TYPOGRAPHY = {"—": "em_dash", **dict.fromkeys("‘’“”", "curly_quotes")}
_SCRIPTS = dict.fromkeys(("CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "IDEOGRAPHIC"), "Chinese or Japanese")
_SCRIPTS["HANGUL"] = "Korean"
_NO_SCRIPT = ("LATIN", "MODIFIER", "FEMININE", "MASCULINE", "MICRO", "SUPERSCRIPT", "MATHEMATICAL", "DOUBLE-STRUCK")

# Skips what is quoted, a smiley, and the bracket of a list item such as "a)".
_BRACKET = re.compile(r"""(?m)"[^"\n]{0,300}"|'(?<!\w')[^'\n]{0,300}'| [:;]-?[()]|^[ \t]{0,12}\w\w?\)|([][(){}])""")
_HAS_BRACKET = re.compile(r"[][(){}]")
_OPENERS = {")": "(", "]": "[", "}": "{"}
_LONGEST_ASIDE = 400  # characters; a bracket opened nearer than this to a cut-off end might yet have been closed
_PYTHON = re.compile(r"(?m)^[ \t]{0,40}(?:def \w{1,80}\(|(?:for|elif|return) [^\n]{0,200}?(?:\w[_(\[]|\w:$|==))")
_NOT_PYTHON = re.compile(r"(?m)[;{]$|^[ \t]{0,40}end$")
_LONGEST_PYTHON = 20_000
_SOURCE_NAME = "<an answer>"
warnings.filterwarnings("ignore", module=_SOURCE_NAME)  # the parser's remarks on the style of a model's code

_LEAST_LOOP, _LONGEST_WORD = 12, 80  # tokens, and characters
_MOST_FIELDS, _DEEPEST_FIELD, _MOST_ORDERED = 200, 6, 8
_TYPES = {dict: "an object", list: "a list", str: "text", bool: "a boolean", type(None): "null"}


def is_flaw(mark: str) -> bool:
    return mark.partition(":")[0] in FLAWS


def text_marks(text: str, tokens: Sequence[str], cut_off: bool) -> Marks:
    marks: Marks = {}
    for kind, needs, pattern in _PATTERNS:
        if needs in text and (found := pattern.search(text)):
            marks[kind] = found.start()
    for character in dict.fromkeys(_UNUSUAL.findall(text)):
        if character in "\u200c\u200d" and not text[: text.index(character)][-1:].isascii():
            continue  # these join the letters of some scripts, and emoji
        if (mark := _character_mark(character)) and mark not in marks:
            marks[mark] = text.index(character)
    if _HAS_BRACKET.search(text) and (at := _unmatched_bracket(text, cut_off)) is not None:
        marks["bracket"] = at
    if not cut_off and (at := _python_error(text)) is not None:
        marks["python"] = at
    if (at := _loop(text, tokens)) is not None:
        marks["loop"] = at
    if len(text) > _LONGEST_WORD and len(word := max(tokens, key=len, default="")) > _LONGEST_WORD:
        marks["long_word"] = max(0, text.find(word))
    return marks


def spacing_marks(text: str, *, is_json: bool) -> Marks:
    """The spaces that a program may depend on. Tokens leave out all spaces."""
    marks: Marks = {}
    if found := _INDENT.search(text):
        marks["indent:" + ("tabs" if "\t" in found[1] else counted(len(found[1]), "space"))] = found.start(1)
    if is_json and (found := _TIGHT_COLON.search(text)):
        marks["compact_json"] = found.start()
    return marks


@functools.lru_cache(maxsize=8192)
def script_of(letter: str) -> str:
    name = unicodedata.name(letter, "LATIN").partition(" ")[0]
    return "Latin" if name in _NO_SCRIPT else _SCRIPTS.get(name, name.title())


@functools.lru_cache(maxsize=8192)
def _character_mark(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] == "L":
        return "" if (script := script_of(character)) == "Latin" else f"script:{script}"
    if category == "So" and character >= "\u2600" and character != "\ufffd":
        return "emoji"
    if category[0] in "CZ" or "\ufe00" <= character < "\ufe0f" or "\U000e0100" <= character <= "\U000e01ef":
        return "invisible"
    return _TYPOGRAPHY.get(character, "")


def _unmatched_bracket(text: str, cut_off: bool) -> int | None:
    opened: list[int] = []
    for found in _BRACKET.finditer(text):
        if found[1] in _OPENERS:
            if not opened or text[opened[-1]] != _OPENERS[found[1]]:
                return found.start()
            opened.pop()
        elif found[1]:
            opened.append(found.start())
    return next((at for at in opened if not cut_off or (text[at] == "(" and len(text) - at > _LONGEST_ASIDE)), None)


def _python_error(text: str) -> int | None:
    """In the first block of code, or in an answer that is all code. It is parsed, and never run."""
    before, fence, rest = text.partition("```")
    language, _, block = rest.partition("\n")
    code = block.partition("```")[0] if fence and block.strip() else before
    if language.strip() not in ("", "py", "python") or len(code) > _LONGEST_PYTHON:
        return None
    if not language.strip() and (not _PYTHON.search(code) or _NOT_PYTHON.search(code)):
        return None
    line = _first_bad_line(textwrap.dedent(code))
    # The body of a function often comes with the indent of its first line trimmed.
    if line is None or _first_bad_line(f"def f():\n    {code.lstrip()}") is None:
        return None
    return text.find(code) + sum(map(len, code.splitlines(keepends=True)[: line - 1]))


def _first_bad_line(code: str) -> int | None:
    try:
        ast.parse(code, _SOURCE_NAME)
    except SyntaxError as error:
        return error.lineno or 1
    except (ValueError, RecursionError, MemoryError, SystemError):
        return None
    return None


def _loop(text: str, tokens: Sequence[str]) -> int | None:
    """Where the same tokens begin to come three times or more in a row."""
    triples = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
    if len(triples) - len(set(triples)) < _LEAST_LOOP // 2:
        return None
    last_seen: dict[tuple[str, ...], int] = {}
    period = run = 0
    for index, triple in enumerate(triples):
        if period and tokens[index + 2] == tokens[index + 2 - period]:
            run += 1
        else:
            period, run = index - last_seen.get(triple, index), 3
        last_seen[triple] = index
        if period and run == max(2 * period, _LEAST_LOOP - period):
            block = tokens[index + 3 - period : index + 3]
            # Rules, tables and lists of numbers repeat by design.
            if any(token[0].isalpha() or token in "!?" for token in block):
                start = 0
                for token in tokens[: index + 3 - run]:
                    start = text.find(token, start) + len(token)
                return start
    return None


def field_marks(value: Any, kind: str = "field", root: str = "$") -> Marks:
    """The path and type of each field of a JSON value."""
    marks = (f"{kind}:{path}\t{_TYPES.get(type(child), 'a number')}" for path, child in fields_of(value, root))
    return dict.fromkeys(itertools.islice(dict.fromkeys(marks), _MOST_FIELDS), 0)


def fields_of(value: Any, root: str = "$") -> Iterator[tuple[str, Any]]:
    """Each path in a JSON value, with what is there."""
    return _fields(value, root, _DEEPEST_FIELD)


def field_name(key: object) -> str:
    """A key with several digits is data, such as a date or an id."""
    name = str(key)[:60]
    return "*" if not name.isalpha() and sum(map(str.isdigit, name)) > 2 else name


def _fields(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        children = ((f"{path}.{field_name(key)}", child) for key, child in value.items())
    elif isinstance(value, list):
        children = ((f"{path}[*]", each) for each in value)
    else:
        return
    for place, child in children:
        yield place, child
        if depth > 1:
            yield from _fields(child, place, depth - 1)


def call_marks(calls: Sequence[ToolCall]) -> Marks:
    names = list(dict.fromkeys(call.name for call in calls))
    marks = [f"tool:{name}" for name in names]
    marks += [f"order:{first}\t{then}" for first, then in itertools.combinations(names[:_MOST_ORDERED], 2)]
    marks += [f"repeated_call:{one.name}" for one, other in itertools.pairwise(calls) if _same_call(one, other)]
    for call in calls[:_MOST_FIELDS]:
        broken = isinstance(call.arguments, str)
        marks += [f"bad_arguments:{call.name}"] if broken else field_marks(call.arguments, "argument", call.name)
    return dict.fromkeys(marks, 0)


def _same_call(one: ToolCall, other: ToolCall) -> bool:
    return (one.name, one.arguments) == (other.name, other.arguments)
