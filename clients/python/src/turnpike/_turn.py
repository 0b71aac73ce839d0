"""All of a turn that does no I/O, so that the two clients share it."""

import inspect
import json
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypedDict

import grpc
from pydantic import TypeAdapter, create_model
from pydantic_core import to_json

from turnpike._conversation import Conversation
from turnpike._outcome import Result, from_status
from turnpike.v1 import host_pb2 as host
from turnpike.v1.event_pb2 import Done, TurnEvent
from turnpike.v1.message_pb2 import ToolCall, ToolResult
from turnpike.v1.stop_pb2 import STOP_KIND_STREAM_INCOMPLETE, Stop
from turnpike.v1.tool_pb2 import PERMISSION_TIER_ALWAYS_CONFIRM, PERMISSION_TIER_AUTO
from turnpike.v1.turn_request_pb2 import RunTurnRequest
from turnpike.v1.turn_service_pb2 import HostMessage, Start

_RETRY = {"maxAttempts": 4, "initialBackoff": "0.1s", "maxBackoff": "2s", "backoffMultiplier": 3}
_READS = [{"service": "turnpike.v1.CatalogService"}] + [
    {"service": "turnpike.v1.ProfileService", "method": read} for read in ("ListProfiles", "GetProfile", "ListTools")
]
_POLICY = {"name": _READS, "retryPolicy": {**_RETRY, "retryableStatusCodes": ["UNAVAILABLE"]}}
CHANNEL_OPTIONS = [
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.max_metadata_size", 16_384),
    ("grpc.service_config", json.dumps({"methodConfig": [_POLICY]})),
]


class Options(TypedDict, total=False):
    """What a turn may be given. With `AsyncClient`, any of the functions may be async."""

    tools: Sequence[Callable[..., Any]]
    """Each is declared by its name, its docstring and its annotations."""
    confirm: Sequence[Callable[..., Any]]
    """Those of `tools` whose every call needs approval."""
    output: type[Any]
    """The type of a structured answer."""
    approve: Callable[[ToolCall], bool | None | Awaitable[bool | None]]
    """Whether a call may run. `None` pauses the turn."""
    hooks: Mapping[host.Hook.ValueType, Callable[[host.HostRequest], host.HostReply | Awaitable[host.HostReply]]]
    """Answers to any other question."""


def metadata(key: str | None) -> tuple[tuple[str, str], ...]:
    key = (key or os.environ.get("TURNPIKE_API_KEY", "")).strip()
    return (("authorization", f"Bearer {key}"),) if key else ()


def result(events: Sequence[TurnEvent]) -> Result:
    whole = [event.structured.json for event in events if event.HasField("structured") and not event.structured.partial]
    return Result(events[-1].done, whole[-1] if whole else None)


class Turn:
    def __init__(self, request: RunTurnRequest, conversation: Conversation | None, options: Options) -> None:
        self.request = RunTurnRequest()
        self.request.CopyFrom(request)
        self.is_started = self.is_done = False
        self._conversation = conversation
        self._tools = {tool.__name__: (tool, _parameters(tool)) for tool in options.get("tools", ())}
        self._hooks: dict[host.Hook.ValueType, Callable[[host.HostRequest], Any]] = {**options.get("hooks", {})}
        for name, (tool, parameters) in self._tools.items():
            about, schema = inspect.getdoc(tool) or "", json.dumps(parameters.json_schema())
            tier = PERMISSION_TIER_ALWAYS_CONFIRM if tool in options.get("confirm", ()) else PERMISSION_TIER_AUTO
            self.request.dynamic_tools.add(name=name, description=about, parameters_json=schema, permission_tier=tier)
            self._hooks.setdefault(host.HOOK_RUN_TOOL, self._run_tool)
        if approve := options.get("approve"):
            self._hooks[host.HOOK_APPROVE] = lambda question: approve(question.approve)
        if output := options.get("output"):
            self.request.output_schema_json = json.dumps(TypeAdapter(output).json_schema())

    def start(self) -> HostMessage | None:
        """The first message, if the turn needs its host."""
        return HostMessage(start=Start(request=self.request, hooks=self._hooks)) if self._hooks else None

    def take(self, event: TurnEvent) -> TurnEvent:
        self.is_started, self.is_done = True, event.HasField("done")
        if self._conversation:
            self._conversation.apply(event)
        return event

    def ask(self, question: host.HostRequest) -> object:
        """Calls the host's function. What it gives, once awaited, or what it raises goes to `reply`."""
        return self._hooks[getattr(host, f"HOOK_{str(question.WhichOneof('question')).upper()}")](question)

    def reply(self, question: host.HostRequest, answer: object) -> HostMessage:
        if isinstance(answer, host.HostReply):
            reply = answer
        elif isinstance(answer, Exception):
            reply = host.HostReply(failed=f"{type(answer).__name__}: {answer}")
        elif question.HasField("run_tool"):
            value = (
                ToolResult(text=answer)
                if isinstance(answer, str)
                else ToolResult(result_json=to_json(answer, fallback=str).decode())
            )
            reply = host.HostReply(run_tool=answer if isinstance(answer, ToolResult) else value)
        elif answer is None:
            reply = host.HostReply(later=host.Later())
        else:
            reply = host.HostReply(
                approve=host.CallDecision(decision=host.DECISION_APPROVE if answer is True else host.DECISION_DENY)
            )
        reply.request_id = question.id
        return HostMessage(reply=reply)

    def end(self, error: grpc.RpcError | None) -> list[TurnEvent]:
        """Raises a refusal. A turn that had started and has no `done` gets one."""
        if error and not self.is_started:
            raise from_status(error) from error
        return [] if self.is_done else [TurnEvent(done=Done(stop=Stop(kind=STOP_KIND_STREAM_INCOMPLETE)))]

    def _run_tool(self, question: host.HostRequest) -> object:
        if question.run_tool.name not in self._tools:
            return host.HostReply(later=host.Later())
        tool, parameters = self._tools[question.run_tool.name]
        return tool(**dict(parameters.validate_json(question.run_tool.arguments_json)))


def _parameters(tool: Callable[..., Any]) -> TypeAdapter[Any]:
    fields: dict[str, Any] = {
        name: (Any if it.annotation is it.empty else it.annotation, ... if it.default is it.empty else it.default)
        for name, it in inspect.signature(tool, eval_str=True).parameters.items()
    }
    return TypeAdapter(create_model(tool.__name__, **fields))
