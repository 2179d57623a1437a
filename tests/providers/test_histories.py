"""Conversations with models that refuse some histories."""

import re
from itertools import pairwise

import pytest

from driftd.answers import FaultError
from driftd.config.cases.models import Case, Tool
from driftd.config.pins.pin import ModelRef, Pin
from driftd.providers.conversation import converse
from tests.providers.loopback import chat, reply
from tests.providers.vendor_replies import BEDROCK

CASE = Case("c", ("one", "two"))
CALL = {"tool_calls": [{"id": "abcdefghi", "function": {"name": "find", "arguments": "{}"}}]}
REFUSED = reply({"message": "Unexpected role 'user' after role 'tool'"}, 400)


def talk(server, tools=(Tool("find"),), times=1, **settings):  # noqa: B008
    async def run(client):
        return [
            await converse(client.complete, Pin(ModelRef("main", "m"), (CASE,), tools=tools), CASE)
            for _ in range(times)
        ]

    return server.use(run, **settings)[-1]


def converse_reply(*blocks):
    return BEDROCK["text"] | {"output": {"message": {"role": "assistant", "content": list(blocks)}}}


def test_a_user_turn_after_a_tool_result_is_bridged_only_where_it_is_refused(server):
    def mistral(handler):
        roles = [message["role"] for message in handler.seen.body["messages"]]
        step = (
            REFUSED
            if ("tool", "user") in pairwise(roles)
            else reply(chat("Done", message=CALL if len(roles) == 1 else {}))
        )
        step(handler)

    assert talk(server.play(mistral), times=2).text == "Done"
    assert [len(each.body["messages"]) for each in server.seen] == [1, 4, 5, 1, 5]

    talk(server.play(chat(None, message=CALL), chat()))
    assert len(server.seen[-1].body["messages"]) == 4


def test_calls_without_ids_get_ones_that_mistrals_template_takes(server):
    talk(
        server.play(chat(None, message={"tool_calls": [{"function": {"name": "find", "arguments": "{}"}}] * 2}), chat())
    )
    ids = {message["tool_call_id"] for message in server.seen[-1].body["messages"] if message["role"] == "tool"}
    assert [bool(re.fullmatch("[a-zA-Z0-9]{9}", each)) for each in ids] == [True, True]


def test_a_refusal_of_both_forms_is_a_fault(server):
    with pytest.raises(FaultError, match="Unexpected role"):
        talk(server.play(chat(None, message=CALL), REFUSED))
    assert len(server.seen) == 3


def test_llama_on_bedrock_gets_text_and_tools_in_separate_turns(server):
    def llama(handler):
        turns = [{key for block in turn["content"] for key in block} for turn in handler.seen.body["messages"]]
        mixed = any(len(turn) > 1 for turn in turns)
        (
            reply({"message": "cannot be provided in the same turn"}, 400)
            if mixed
            else reply(converse_reply({"text": "Done"}))
        )(handler)

    calling = converse_reply({"text": "Looking."}, {"toolUse": {"toolUseId": "1", "name": "find", "input": {}}})
    assert talk(server.play(calling, llama), kind="bedrock").text == "Done"


@pytest.mark.parametrize(("signature", "blocks"), [({}, 1), ({"signature": "s"}, 2)])
def test_bedrock_gets_back_only_signed_reasoning(server, signature, blocks):
    thought = {"reasoningContent": {"reasoningText": {"text": "Hmm", **signature}}}
    talk(server.play(converse_reply(thought, {"text": "Hi"})), (), kind="bedrock")
    assert len(server.seen[1].body["messages"][1]["content"]) == blocks


@pytest.mark.parametrize("reasoning", ["Hmm", ""])
def test_with_tools_every_turns_reasoning_goes_back(server, reasoning):
    server.play(
        chat(None, message=CALL | {"reasoning_content": reasoning}), chat(message={"reasoning_content": reasoning})
    )
    talk(server, (Tool("find", result="found"),))
    assert [m["reasoning_content"] for m in server.seen[-1].body["messages"] if m["role"] == "assistant"] == [
        reasoning
    ] * 2
    talk(server, ())
    assert server.seen[-1].body["messages"][1] == {"role": "assistant", "content": "Hi"}
