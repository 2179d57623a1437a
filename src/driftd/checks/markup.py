"""An answer as a person reads it once its Markdown, HTML and LaTeX are shown.

Models mix the three and often break their rules, so this removes marks by pattern and builds no tree. Each pattern
takes linear time.
"""

import html
import re

from driftd.checks.characters import visible

_HAS_MARKUP = re.compile(r"[*_`~<&\\$\[{【]|==|\|\|")
_TERMINAL_STYLE = re.compile(r"\x1b\[[\d;]{0,30}m")
_DEEPEST_LATEX = 6

_INLINE_TAGS = "a|abbr|answer|b|big|cite|code|em|font|i|ins|kbd|mark|q|samp|small|span|strong|sub|tt|u|var|wbr"
_BLOCK_TAGS = "blockquote|body|center|details|div|h[1-6]|hr|html|img|li|ol|p|pre|summary|t(?:able|body|head|[dhr])|ul"
_ATTRIBUTES = r"(?:\s++[\w:-]++=[^<>]{0,2000}+)?\s?/?>"
_HTML = (
    (r"<!--[^<>]*?-->|<(s|del|strike)>[^<]*+</\1>|<\|(?:begin|end)_of_box\|>", ""),
    (rf"</?(?:{_INLINE_TAGS}){_ATTRIBUTES}|</sup>", ""),
    (rf"</?(?:{_BLOCK_TAGS}){_ATTRIBUTES}", "\n\n"),
    (r"<br\s?/?>", "\n"),
    (r"<sup>", "^"),
)
_TAG = re.compile(rf"</?([a-z][\w:-]*+){_ATTRIBUTES}", re.IGNORECASE)
_MARKDOWN = (
    (r"~~(?=\S)[^~\n]++~~|【[^【】†\n]{0,20}†[^【】\n]*+】", ""),  # struck out, or a citation
    (r"!?\[([^\[\]\n]*+)\]\((?:[^()\s]|\([^()\s]*+\))*+(?: \"[^\"\n]*+\")?\)", r"\1"),
    (r"\[\^\w{1,20}\]:?|(?<=[a-z.,])(?:\[\d{1,3}\])++(?!\()", ""),  # a footnote
    (r"\[([a-z][^\[\]\n]*+)\]\[\w{1,20}\]|<https?://[^\s<>|]++\|([^<>\n]++)>", r"\1\2"),  # other forms of a link
    (r"(?<![\w=|])(==|\|\|)(?=\w)([^=|\n]++)\1|\[([biu])\]([^\[\]]++)\[/\3\]", r"\2\4"),  # highlighted, or BBCode
    (r"`++|\\(?=\r?\n)", ""),
    # Not a product such as 2*3 or 2 * 3, a power, a list's bullet or an escaped star.
    (r"(?<![\d*\\])\*{2,}+|(?<![*\\])\*{2,}+(?!\d)", ""),
    (r"(?<![\d*\\])\*([^\W\d_]++(?: [^\W\d_]++)*+)\*(?!\d)", r"\1"),  # a pair may stand inside a word
    (r"(?<![a-z\d*\\])\*(?=[^\s*])|(?<=[^\s*\\])\*(?![a-z\d*])", ""),
    (r"(?<![\w\\])_{1,3}+(?=[^\s_])|(?<=[^\s_\\])_{1,3}+(?![\w{])", ""),
)
_HTML_RULES, _MARKDOWN_RULES = (
    [(re.compile(pattern, re.IGNORECASE), replacement) for pattern, replacement in rules]
    for rules in (_HTML, _MARKDOWN)
)
_ENTITY = re.compile(r"&#?\w{1,8};")

# A dollar sign before a digit is a price, and so closes no formula.
_FORMULA = re.compile(r"(?<![\\$])\${1,2}+((?:[^$\\]|\\.){1,1000}+)\${1,2}+(?!\d)", re.DOTALL)
_GROUP = r"\s?\{([^{}]*+)\}"
_STYLED = re.compile(
    r"(?:\\(?:boxed|fbox|[mh]box|text(?:bf|it|rm|tt|sf|sc|normal)?|math(?:bf|it|rm|tt|sf|cal|bb)|bm|boldsymbol|emph"
    rf"|underline|operatorname|num|(?:text)?color(?:box)?\{{\w++\}})|(?<=[\^_])|(?<=\d)(?=\{{[,.]\}})){_GROUP}"
)
_FRACTION = re.compile(rf"\\[dtc]?frac(?:{_GROUP}{_GROUP}|(\d)(\d))")
_LAYOUT = re.compile(
    r"\\(?:begin|end|[hv]space\*?|phantom)\{[^{}]*+\}"
    r"|\\(?:bf|it|rm|tt|sf|boxed|[Ll]arge|[Hh]uge|small|displaystyle|left|right)(?![A-Za-z]) ?"
)
_COMMAND = re.compile(r"\^?\\circ\b|\\(?:[A-Za-z]++|[^\w\n]|_)")
_SYMBOLS = {
    **dict.fromkeys(("(", ")", "[", "]", "!"), ""),
    **dict.fromkeys((" ", ";", ":", "quad", "qquad"), " "),
    **{mark: mark for mark in "$%&#_*{}.-+<>|"},
    **dict.fromkeys((",", "thinspace"), "\u202f"),
    **dict.fromkeys(("to", "rightarrow", "Rightarrow", "implies"), "→"),
    "times": "×",
    "cdot": "·",
    "approx": "≈",
    "sim": "~",
    "pm": "±",
    "circ": "°",
    "degree": "°",
    "le": "≤",
    "leq": "≤",
    "ge": "≥",
    "geq": "≥",
    "ne": "≠",
    "neq": "≠",
    "euro": "€",
    "pounds": "£",
}


def rendered(text: str) -> str:
    """Lines stay as they are. A fraction gets Unicode's fraction slash, and a superscript a caret (10^3)."""
    text = visible(_TERMINAL_STYLE.sub("", text))
    if not _HAS_MARKUP.search(text):
        return text
    if "<" in text:
        text = _without_tags(text)
    for pattern, replacement in _MARKDOWN_RULES:
        text = pattern.sub(replacement, text)
    if "$" in text or "\\" in text or "{" in text:
        text = _without_latex(text)
    return visible(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text))


def _without_tags(text: str) -> str:
    for pattern, replacement in _HTML_RULES:
        text = pattern.sub(replacement, text)
    # Any other name is a tag only if it is closed: <none> may be a label.
    closed = {tag[1] for tag in _TAG.finditer(text) if tag[0].startswith("</")}
    return _TAG.sub(lambda tag: " " if tag[1] in closed else tag[0], text)


def _without_latex(text: str) -> str:
    text = _FORMULA.sub(lambda formula: formula[1].replace("~", " "), text)
    for _ in range(_DEEPEST_LATEX):
        before, text = text, _FRACTION.sub(_fraction, _STYLED.sub(r"\1", text))
        if text == before:
            break
    return _COMMAND.sub(_symbol, _LAYOUT.sub("", text))


def _symbol(command: re.Match[str]) -> str:
    """A digit ends a command's name, so a space keeps the number apart from one that stays."""
    before_digit = command.string[command.end() : command.end() + 1].isdigit()
    return _SYMBOLS.get(command[0].removeprefix("^")[1:], command[0] + " " * before_digit)


def _fraction(found: re.Match[str]) -> str:
    """A space keeps the whole part of a mixed number apart from it."""
    after_digit = found.string[found.start() - 1 : found.start()].isdigit()
    return f"{' ' * after_digit}{found[1] or found[3] or ''}⁄{found[2] or found[4] or ''}"


def unwrapped(text: str) -> str:
    """Each paragraph on one line, with single spaces and without the marks of a quotation."""
    text = re.sub(r"(?m)^ *+(?:>(?: |$))++", "", text)
    return "\n".join(" ".join(paragraph.split()) for paragraph in re.split(r"\n[ \t\r]*+\n", text))
