"""The part of an answer that a check looks at: one turn's reply, without the model's reasoning."""

import re
from functools import cache

from msgspec.structs import replace

from driftd.answers import Answer, Finish, Message
from driftd.checks.characters import folded as folded
from driftd.checks.json_search import NOT_JSON, parse_json

# The marks that open and close reasoning, in the chat templates of open models.
_THINK = r"(?:\w{1,12}[:_])?think(?:ing)?(?::\w{1,20})?"
_MARKS = (
    (rf"<{_THINK} ?>", rf"</{_THINK} ?>"),  # DeepSeek, Qwen, GLM, MiniMax, Seed, Nova
    (r"<thought>", r"</thought>"),  # EXAONE, Gemma
    (r"\[(?:think|thought)\]", r"\[/(?:think|thought)\]"),  # Mistral
    (r"◁think▷", r"◁/think▷"),  # Kimi
    (r"<\|start_thinking\|>", r"<\|end_thinking\|>"),  # Cohere
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma
    (r"(?:<\|start\|>assistant)?<\|channel\|>analysis", r"<\|channel\|>final[^\n]{0,40}?<\|message\|>"),  # gpt-oss
    (r"<\|think(?:ing)?\|>", r"<\|/think(?:ing)?\|>|<\|end\|><\|begin\|>assistant<\|content\|>"),  # Solar
    (r"<unused94>", r"<unused95>"),  # MedGemma
)
# These are ordinary words or XML too, so they count only at the start of an answer, and only if they close.
_LEADING_MARKS = (
    (r"<details(?: type=\"reasoning\"|>\s*+<summary>\W*+(?:thinking|thought|reasoning))", r"</details>"),  # Open WebUI
    (r"thinking\.\.\.\n", r"\.\.\.done thinking\."),  # Ollama's command line
    (r"\*thinking\.\.\.\*\s++>", r"\n\n(?!>)"),  # Poe
    (r"```think(?:ing)?\n", r"\n```"),
    (r"&lt;think&gt;", r"&lt;/think&gt;"),  # from an app that escapes HTML
    # Prompts ask for this one. Alone, or beside other sections, it is part of the answer.
    (r"<analysis>", r"</analysis>(?=\s*+(?:[^<]|<(?:answer|final|response|summary)))"),
    (r"## thinking\n", r"\n## final response"),  # HuatuoGPT
    (r"analysis", r"assistantfinal"),  # gpt-oss, from a server that drops special tokens
    (r"here(?: is|'s) my thought process:", r"here(?: is|'s) my response:"),  # Granite
    (r"here are my reasoning steps:", r"\[begin final response\]"),  # Apriel
)
_LEADING_TAGS = (
    "(?:internal_|inner_)?(?:reasoning|thoughts)|(?:thought|thinking|reasoning)[_-]process|chain[_-]of[_-]thought"
    "|scratchpad|reflection|inner_monologue"
)
_RESPONSE_MARKS = (
    r"<\|(?:(?:start|end)_(?:response|text)|(?:begin|end)_of_solution|return|end)\|>|\[end final response\]"
)
_WORDS = (
    "think",
    "thought",
    "reasoning",
    "scratchpad",
    "reflection",
    "inner_",
    "channel",
    "<unused9",
    "assistantfinal",
    "<analysis>",
)

_CODE = re.compile(r"```.*?```|`[^`\n]{1,200}`", re.DOTALL)
# The chat template held the opening tag. Any other tag or code before it makes it part of the answer.
_LONE_CLOSING_TAG = re.compile(r"(?:[^<`]|<(?![/a-z]))*+(</reasoning>)", re.IGNORECASE)
_SPOKEN_OF = re.compile(r"\s(?:tags?|tokens?|markers?|blocks?|elements?|(?:and|or)(?= [<\[◁]))\b")
_NAMED = re.compile(
    r"[<\[◁|]/?\??(?:think|thought)(?:ing)?\\?[>\]▷|]|</?\??think|think(?:ing)?>"
    rf"|</?\??(?:{_LEADING_TAGS}|analysis)>",
    re.IGNORECASE,
)


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    opening, closing = ("|".join(marks) for marks in zip(*_MARKS, strict=True))
    leading = "|".join(f"{start}.*?{end}" for start, end in _LEADING_MARKS)
    return (
        re.compile(f"(?P<opening>{opening})|{closing}", re.IGNORECASE),
        re.compile(rf"[\s\ufeff]*+(?:{leading}|<({_LEADING_TAGS})>.*?(?:</\1>|\Z))", re.IGNORECASE | re.DOTALL),
    )


def names_a_reasoning_tag(text: str) -> bool:
    return bool(_NAMED.search(text) or _patterns()[0].search(text))


def without_reasoning(text: str) -> str:
    """Reasoning that never closes leaves nothing after it. A tag that the answer only speaks of stays."""
    lowered = text.lower()
    if not any(word in lowered for word in _WORDS) or parse_json(text) is not NOT_JSON:
        return text
    marks, leading = _patterns()
    start = 0
    while block := leading.match(text, start):
        start = block.end()
    if not start and (lone := _LONE_CLOSING_TAG.match(text)) and not _is_quoted(text, *lone.span(1)):
        start = lone.end()
    answer = _outside_marks(text[start:], marks)
    return text if answer == text else re.sub(_RESPONSE_MARKS, "", answer, flags=re.IGNORECASE).lstrip()


def _outside_marks(text: str, marks: re.Pattern[str]) -> str:
    outside_code = _CODE.sub(lambda code: " " * len(code[0]), text)
    kept: list[str] = []
    position, opened = 0, None
    for mark in marks.finditer(text):
        start, end = mark.span()
        if opened:
            if not mark["opening"] and not _is_quoted(text, start, end):
                kept.append(text[position : opened.start()])
                position, opened = end, None
        elif outside_code[start] == " " or _is_quoted(text, start, end):
            continue
        elif mark["opening"]:
            opened = mark
        else:  # many chat templates put the opening mark into the prompt
            kept, position = [], end
    # Without its closing mark, a tag in the middle of a line is more likely text.
    if opened and not text[position : opened.start()].rpartition("\n")[2].strip():
        return "".join(kept) + text[position : opened.start()]
    return "".join(kept) + text[position:]


def _is_quoted(text: str, start: int, end: int) -> bool:
    before, after = text[start - 1 : start], text[end : end + 1]
    # In `"Yes."</think>"Yes."`, the first mark closes a quotation.
    in_quotes = before + after in ('""', "''", "``", "“”") and not re.match(r"[\w.!?]", text[max(0, start - 2) : start])
    return in_quotes or (before == " " and bool(_SPOKEN_OF.match(text, end)))


def up_to_turn(answer: Answer, turn: int) -> Answer:
    """The answer as it stood after the user's `turn`th message, with the tool calls of that turn alone."""
    messages = answer.transcript
    starts = [index for index, message in enumerate(messages) if message.role == "user"] or [0]
    if turn > len(starts):  # the conversation ended early
        return Answer("", transcript=messages)
    start = starts[turn - 1]
    if turn == len(starts):
        earlier = sum(len(message.tool_calls) for message in messages[:start] if message.role == "assistant")
        return replace(answer, tool_calls=answer.tool_calls[earlier:])
    replies = [index for index in range(start, starts[turn]) if messages[index].role == "assistant"]
    if not replies:
        return Answer("", transcript=messages[: starts[turn]])
    calls = tuple(call for index in replies for call in messages[index].tool_calls)
    last = replies[-1]
    finish = Finish.TOOL_CALLS if messages[last].tool_calls else Finish.STOP
    return Answer(messages[last].text, finish, tool_calls=calls, transcript=messages[:last])


def conversation(turns: tuple[str, ...], answer: Answer) -> tuple[Message, ...]:
    """Every message before the answer's text."""
    return answer.transcript or tuple(Message("user", turn) for turn in turns)
