"""The request of the `http` kind. Values are put into parsed JSON, so no text can change its structure."""

import re
import uuid
from collections.abc import Iterator
from typing import Any

from driftd.answers import FaultError, FaultKind, Request
from driftd.config.cases.variables import substitute, variables_in
from driftd.providers.documents import BadDocument, parse, to_text
from driftd.providers.kind import BadProvider, Part
from driftd.providers.params import base64_of, data_url

_ONE_VARIABLE = re.compile(r"\{\{[^{}]*\}\}")
_CARRY_A_CONVERSATION = {"messages", "history", "conversation_id", "session"}
_CARRY_FILES = {"attachments", "attachment", "attachment_url"}


class Template:
    def __init__(self, body: Any, query: dict[str, Any]) -> None:
        if isinstance(body, str) and not _ONE_VARIABLE.fullmatch(body):
            try:
                body = parse(body)
            except BadDocument:
                raise BadProvider("body", 'must be a mapping or JSON, such as {question: "{{input}}"}') from None
        self.body = body
        self._query = query
        self.names = {name for _, text in leaves([body, query]) for name in variables_in(text)}
        if self.names.isdisjoint({"input", "messages"}):
            raise BadProvider("body", 'needs "{{input}}" or "{{messages}}", or no case would be sent')
        self.sends_files = not self.names.isdisjoint(_CARRY_FILES)

    def carries(self, part: Part, parameter: str) -> bool:
        names = {"model": {"model"}, "system": {"system", "messages"}, "params": {"params", parameter}, "tools": set()}
        return not self.names.isdisjoint(names[part])

    def body_for(self, request: Request) -> Any:
        if len(request.messages) > 1 and self.names.isdisjoint(_CARRY_A_CONVERSATION):
            needed = "{{messages}}, {{history}}, {{conversation_id}} or {{session}}"
            raise FaultError(FaultKind.BAD_REQUEST, f"a case with several turns needs {needed} in the body")
        if len(request.messages[-1].attachments) > 1 and "attachments" not in self.names:
            raise FaultError(
                FaultKind.BAD_REQUEST, "a message with several attachments needs {{attachments}} in the body"
            )
        return None if self.body is None else _filled(self.body, _values(request))

    def query_for(self, request: Request) -> dict[str, str]:
        filled = _filled(self._query, _values(request)) if self._query else {}
        return {name: to_text(value) for name, value in filled.items() if value is not None}


def leaves(template: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string in the template, with the key that holds it."""
    if isinstance(template, str):
        yield key, template
    elif isinstance(template, dict):
        for name, item in template.items():
            yield from leaves(item, name)
    elif isinstance(template, list):
        for item in template:
            yield from leaves(item, key)


def _values(request: Request) -> dict[str, Any]:
    turns = [{"role": message.role, "content": message.text} for message in request.messages if message.role != "tool"]
    system = [{"role": "system", "content": request.system}] if request.system else []
    files = request.messages[-1].attachments
    return {
        "attachments": [{"name": each.name, "media_type": each.media_type, "data": base64_of(each)} for each in files],
        "attachment": base64_of(files[0]) if files else None,
        "attachment_url": data_url(files[0]) if files else None,
        "conversation_id": str(uuid.uuid4()),  # a conversation brings its own among the variables
        **request.params,
        **request.variables,
        "input": request.messages[-1].text,
        "messages": [*system, *turns],
        "history": turns[:-1],
        "system": request.system,
        "model": request.model,
        "params": request.params,
        "session": next((message.native for message in reversed(request.messages) if message.native is not None), None),
    }


def _filled(template: Any, values: dict[str, Any]) -> Any:
    if isinstance(template, dict):
        return {key: _filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    names = list(variables_in(template))
    for name in names:
        if name not in values:
            raise FaultError(FaultKind.BAD_REQUEST, f"the request has {{{{{name}}}}}, which is not in vars or params")
    if names and _ONE_VARIABLE.fullmatch(template):
        return values[names[0]]
    return substitute(template, {name: to_text(values[name]) for name in names})
