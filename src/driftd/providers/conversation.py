"""Plays a case to a model: its turns in order, with the model's own replies and scripted tool results between."""

import uuid
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from msgspec.structs import replace

from driftd.answers import Answer, Finish, Message, Request, ToolCall, ToolSpec, Usage
from driftd.config.cases.models import Case, Tool
from driftd.config.pins.pin import Pin
from driftd.config.pins.rendering import system_message, user_messages
from driftd.providers.params import StrictToolSpec

MAX_CALLS_PER_TURN = 8
# Vendors refuse a history in which a tool call has no result.
NO_RESULT = "No result is available."

Number = TypeVar("Number", int, float)


async def converse(complete: Callable[[Request], Awaitable[Answer]], pin: Pin, case: Case) -> Answer:
    variables = pin.vars | case.vars
    if len(case.turns) > 1:
        variables.setdefault("conversation_id", str(uuid.uuid4()))  # for apps that keep the history themselves
    first, *turns_left = user_messages(pin, case)
    request = Request(
        model=pin.target.model,
        messages=(first,),
        system=system_message(pin, case),
        params=pin.params,
        tools=tuple(map(_spec, pin.tools)),
        logprobs=pin.logprobs,
        variables=variables,
    )
    answer = await complete(request)
    if len(case.turns) == 1 and not answer.tool_calls:
        return answer if answer.native is None else replace(answer, native=None)

    results = {tool.name: tool.result for tool in pin.tools if tool.result is not None} | case.tool_results
    messages = list(request.messages)
    answers = [answer]
    calls_in_turn = 1
    # A filtered answer ends the conversation, so that the block is what gets graded.
    while answer.finish is not Finish.FILTERED:
        calls = _with_ids(answer.tool_calls, len(messages))
        scripted = bool(calls) and all(call.name in results for call in calls)
        goes_on = scripted and answer.finish is not Finish.LENGTH and calls_in_turn < MAX_CALLS_PER_TURN
        if not goes_on and not turns_left:
            break
        messages.append(Message("assistant", answer.text, calls, answer.native))
        messages += [Message("tool", results.get(call.name, NO_RESULT), (call,)) for call in calls]
        if not goes_on:
            messages.append(turns_left.pop(0))
        calls_in_turn = calls_in_turn + 1 if goes_on else 1
        answer = await complete(replace(request, messages=tuple(messages)))
        answers.append(answer)
    return _merged(answers, messages)


def _spec(tool: Tool) -> ToolSpec:
    parameters = tool.parameters or {"type": "object", "properties": {}}
    return (StrictToolSpec if tool.strict else ToolSpec)(tool.name, tool.description, parameters)


def _with_ids(calls: tuple[ToolCall, ...], position: int) -> tuple[ToolCall, ...]:
    """Some servers give calls no id, yet want one on each result. Mistral's models take only nine letters or digits."""
    return tuple(call if call.id else replace(call, id=f"c{position:04}{n:04}") for n, call in enumerate(calls))


def _merged(answers: list[Answer], messages: list[Message]) -> Answer:
    if len(answers) == 1:
        return replace(answers[0], native=None)
    usages = [answer.usage for answer in answers]
    return replace(
        answers[-1],
        tool_calls=tuple(call for answer in answers for call in answer.tool_calls),
        model=answers[-1].model or answers[0].model,
        usage=Usage(
            prompt=_total(usage.prompt for usage in usages),
            completion=_total(usage.completion for usage in usages),
            cached=_total(usage.cached for usage in usages),
            reasoning=_total(usage.reasoning for usage in usages),
        ),
        latency=sum(answer.latency for answer in answers),
        cost=_total(answer.cost for answer in answers),
        first_token_latency=answers[0].first_token_latency,
        timeouts=sum(answer.timeouts for answer in answers),
        # Only the first call has the same input every time.
        logprobs=answers[0].logprobs,
        transcript=tuple(map(_storable, messages)),
        native=None,
    )


def _storable(message: Message) -> Message:
    return replace(message, native=None, attachments=tuple(replace(each, data=b"") for each in message.attachments))


def _total(values: Iterable[Number | None]) -> Number | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None
