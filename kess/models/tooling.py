"""What the adapters share in offering tools, and tools for a model that was never trained to call any."""

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

from kess.models import hearing
from kess.models.call import Message, Reply, Request, Tool, ToolCall

ANSWER = "answer"


def functions(tools: Iterable[Tool]) -> list[dict[str, Any]]:
    return [{"type": "function", "function": asdict(tool)} for tool in tools]


def arguments(given: Any) -> dict[str, Any]:
    """A call's arguments, or none if they are not a JSON object: the tool then tells the model what it needs."""
    try:
        value = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


async def by_choice(complete: Callable[[Request], Awaitable[Reply]], request: Request) -> Reply:
    """One call without tools: the answer if it is due, else the next action, chosen under a schema."""
    # What was read comes first and the task last, or a small model answers the file instead.
    task = "\n\n".join([*_history(request), request.messages[0].content])
    plain = Request(request.system, (Message("user", task),), request.max_tokens, effort=request.effort)
    if request.must_answer:
        # The system text ends with the guide to the tools, which would have it write a tool call as its answer.
        without_guide = request.system.rpartition("\n\n")[0]
        return await complete(replace(plain, system=without_guide or request.system))
    menu = "\n".join(f"- {tool.name}: {tool.description}" for tool in request.tools)
    prompt = f"{task}\n\nFirst choose your next action, as JSON:\n{menu}\n- {ANSWER}: You have read enough."
    choice = replace(plain, messages=(Message("user", prompt),), schema=_actions(request.tools))
    with hearing.into(None):
        reply = await complete(choice)
    chosen = arguments(reply.text)
    name = str(chosen.pop("action", ANSWER))
    # A small model would ask for the same thing until its steps ran out.
    repeated = any(call.name == name and call.arguments == chosen for call in _calls(request))
    if name == ANSWER or repeated:
        return replace(reply, stop="tools", calls=())
    call = ToolCall(f"call_{len(request.messages)}", name, chosen)
    return replace(reply, stop="tools", calls=(call,))


def _calls(request: Request) -> list[ToolCall]:
    return [call for message in request.messages for call in message.calls]


def _history(request: Request) -> list[str]:
    """Each earlier tool call and its result, as prose."""
    results = [result for message in request.messages for result in message.results]
    history = []
    for call, result in zip(_calls(request), results, strict=True):
        subject = " ".join(str(value) for value in call.arguments.values()) or "the files"
        history.append(f"You looked up {subject}, and found:\n{result.text}")
    return history


def _actions(tools: Iterable[Tool]) -> dict[str, Any]:
    """One shape for each action, since a small model fills in every field that it is allowed."""
    shapes = [
        _action(tool.name, tool.parameters["properties"], tool.parameters["required"]) for tool in tools
    ]
    return {"anyOf": [*shapes, _action(ANSWER, {}, [])]}


def _action(name: str, fields: Mapping[str, Any], required: Iterable[str]) -> dict[str, Any]:
    properties: dict[str, Any] = {"action": {"type": "string", "enum": [name]}}
    for key, field in fields.items():
        if field["type"] != "string":
            properties[key] = {"type": field["type"]}
        elif "enum" in field:
            properties[key] = {"type": "string", "enum": field["enum"]}
        else:
            properties[key] = {"type": "string", "maxLength": 200}
    needed = ["action", *required]
    return {"type": "object", "properties": properties, "required": needed, "additionalProperties": False}
