"""The part of an answer that a check looks at."""

import re
from unicodedata import normalize

from msgspec.structs import replace

from driftd.answers import Answer, Finish, Message

_OPENING = re.compile(r"\s*+<(think|thinking)>")
_LONE_CLOSING = "\n</think>\n"  # some chat templates put the opening tag into the prompt
_PLAIN_MARKS = str.maketrans("‘’ʼ“”„‐‑–−", "'''\"\"\"----", "\u00ad\u200b\u2060\ufeff")


def without_reasoning(text: str) -> str:
    """Drops a leading <think> block. One that never closes leaves nothing."""
    if "think" not in text:
        return text
    if opening := _OPENING.match(text):
        return text.partition(f"</{opening[1]}>")[2].lstrip()
    before, closing, after = text.partition(_LONE_CLOSING)
    return after.lstrip() if closing and "<think>" not in before else text


def composed(text: str) -> str:
    return normalize("NFC", text)


def folded(text: str) -> str:
    """Without the differences of case, width and typography that a reader would not notice."""
    if text.isascii():
        return text.lower()
    return normalize("NFKC", normalize("NFKC", text).casefold().replace("i\u0307", "i")).translate(_PLAIN_MARKS)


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
