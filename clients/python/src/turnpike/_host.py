"""The host's side of a turn: its options, and its answers to the server's questions."""

import inspect
import json
import logging
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypedDict

from pydantic import TypeAdapter, ValidationError, create_model
from pydantic_core import to_json

from turnpike._answers import Answer, to_message
from turnpike.v1 import host_pb2 as pb
from turnpike.v1.message_pb2 import ToolCall, ToolResult
from turnpike.v1.tool_pb2 import PERMISSION_TIER_ALWAYS_CONFIRM, PERMISSION_TIER_AUTO, ToolDeclaration

Function = Callable[..., Any]

logger = logging.getLogger("turnpike")


class ToolError(Exception):
    """Raise it in a tool to tell the model what went wrong. Any other exception is logged, and its text is not sent."""


class Options(TypedDict, total=False):
    """What a turn may be given. With `AsyncClient`, any of the functions may be async."""

    tools: Sequence[Callable[..., Any]]
    """Each is declared by its name, its docstring and its annotations."""
    confirm: Sequence[Callable[..., Any] | str]
    """Those of `tools` whose every call needs approval, as functions or by name."""
    output: type[Any]
    """The type of a structured answer."""
    approve: Callable[[ToolCall], bool | None | Awaitable[bool | None]]
    """Whether a call that needs approval may run. Only `True` lets it, and `None` pauses the turn."""
    elicit: Callable[[pb.Elicitation], Answer | None | Awaitable[Answer | None]]
    """The user's answer to an MCP server: a form's fields, `True`, `False` or "cancel". `None` pauses the turn."""
    hooks: Mapping[pb.Hook.ValueType, Callable[[pb.HostRequest], pb.HostReply | Awaitable[pb.HostReply]]]
    """Answers to any other question. A `HOOK_RUN_TOOL` gets every call, those to `tools` included."""


class Host:
    """Checks a turn's options, and calls the functions in them."""

    def __init__(self, options: Options) -> None:
        _check_option_names(options)
        self._tools = _tools_by_name(options.get("tools", ()))
        self._confirmed = _confirmed_names(options.get("confirm", ()), self._tools)
        self._parameters = {name: _parameters(tool) for name, tool in self._tools.items()}
        self._approve = options.get("approve")
        self._elicit = options.get("elicit")
        self._hooks = dict(options.get("hooks", {}))
        self._check_hooks()

    def refuse_async_functions(self) -> None:
        """For the blocking client, which cannot await them."""
        for function in [*self._tools.values(), self._approve, self._elicit, *self._hooks.values()]:
            if inspect.iscoroutinefunction(function):
                raise TypeError(f"{function!r} is async, so it needs AsyncClient")

    def declarations(self) -> list[ToolDeclaration]:
        return [
            ToolDeclaration(
                name=name,
                description=inspect.getdoc(tool) or "",
                parameters_json=json.dumps(self._parameters[name].json_schema()),
                permission_tier=PERMISSION_TIER_ALWAYS_CONFIRM if name in self._confirmed else PERMISSION_TIER_AUTO,
            )
            for name, tool in self._tools.items()
        ]

    def hooks(self) -> list[pb.Hook.ValueType]:
        """The kinds of question that this host answers."""
        hooks = set(self._hooks)
        if self._tools:
            hooks.add(pb.HOOK_RUN_TOOL)
        if self._approve is not None:
            hooks.add(pb.HOOK_APPROVE)
        if self._elicit is not None:
            hooks.add(pb.HOOK_ELICIT)
        return sorted(hooks)

    def answer(self, question: pb.HostRequest) -> pb.HostReply:
        try:
            value = self._call(question)
            if inspect.isawaitable(value):
                if inspect.iscoroutine(value):
                    value.close()
                raise TypeError("the function returned an awaitable, so it needs AsyncClient")
            reply = _reply(question, value)
        except Exception as error:  # noqa: BLE001 - `_failure` logs it
            reply = _failure(question, error)
        reply.request_id = question.id
        return reply

    async def answer_async(self, question: pb.HostRequest) -> pb.HostReply:
        try:
            value = self._call(question)
            while inspect.isawaitable(value):
                value = await value
            reply = _reply(question, value)
        except Exception as error:  # noqa: BLE001 - `_failure` logs it
            reply = _failure(question, error)
        reply.request_id = question.id
        return reply

    def _check_hooks(self) -> None:
        for hook, function in self._hooks.items():
            if hook == pb.HOOK_UNSPECIFIED or hook not in pb.Hook.values():
                raise ValueError(f"hooks has the key {hook!r}, which is not a Hook such as HOOK_VALIDATE")
            if not callable(function):
                raise TypeError(f"hooks[{pb.Hook.Name(hook)}] must be a function")
        if self._elicit is not None and not callable(self._elicit):
            raise TypeError("elicit must be a function")
        if self._elicit is not None and pb.HOOK_ELICIT in self._hooks:
            raise ValueError("give elicit or hooks[HOOK_ELICIT], not both")
        if self._approve is None:
            return
        if not callable(self._approve):
            raise TypeError("approve must be a function; the tools that need approval go in confirm")
        if pb.HOOK_APPROVE in self._hooks:
            raise ValueError("give approve or hooks[HOOK_APPROVE], not both")

    def _call(self, question: pb.HostRequest) -> object:
        hook = _hook(question)
        if hook in self._hooks:
            return self._hooks[hook](question)
        if hook == pb.HOOK_APPROVE and self._approve is not None:
            return self._approve(question.approve)
        if hook == pb.HOOK_ELICIT and self._elicit is not None:
            return self._elicit(question.elicit)
        if hook == pb.HOOK_RUN_TOOL and question.run_tool.name in self._tools:
            return self._run_tool(question.run_tool)
        return pb.HostReply(later=pb.Later())

    def _run_tool(self, call: ToolCall) -> object:
        try:
            arguments = self._parameters[call.name].validate_json(call.arguments_json)
        except ValidationError as error:
            raise ToolError(_describe_bad_arguments(error)) from error
        return self._tools[call.name](**dict(arguments))


def _check_option_names(options: Options) -> None:
    known = Options.__annotations__
    for name in options:
        if name not in known:
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(known)}")


def _tools_by_name(tools: Iterable[Function]) -> dict[str, Function]:
    by_name: dict[str, Function] = {}
    for tool in tools:
        if not callable(tool) or not hasattr(tool, "__name__"):
            raise TypeError(f"a tool must be a function with a name, not {tool!r}")
        if tool.__name__ in by_name:
            raise ValueError(f"two tools are named {tool.__name__!r}")
        by_name[tool.__name__] = tool
    return by_name


def _confirmed_names(confirm: Collection[Function | str], tools: Mapping[str, Function]) -> set[str]:
    # An iterator is refused because it would be empty in the next turn, whose calls would then need no approval.
    if isinstance(confirm, str) or not isinstance(confirm, Collection):
        raise TypeError(f"confirm must be a list, not {type(confirm).__name__}")
    confirmed: set[str] = set()
    for entry in confirm:
        matches = [name for name, tool in tools.items() if entry in (name, tool)]
        if not matches:
            raise ValueError(
                f"confirm has {entry!r}, which is not one of the tools {list(tools)}; "
                "give a tool's name, or the same function that is in tools"
            )
        confirmed.update(matches)
    return confirmed


def _parameters(tool: Function) -> TypeAdapter[Any]:
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(tool, eval_str=True).parameters.items():
        annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[name] = (annotation, default)
    return TypeAdapter(create_model(tool.__name__, **fields))


def _describe_bad_arguments(error: ValidationError) -> str:
    faults = []
    for fault in error.errors():
        path = ".".join(str(step) for step in fault["loc"])
        # When one of the host's own validators raised, pydantic's message quotes the exception.
        quotes_exception = "error" in fault.get("ctx", {})
        message = "The value was refused" if quotes_exception else fault["msg"]
        faults.append(f"{path}: {message}")
    return f"The arguments are not valid: {'; '.join(faults)}"


def _hook(question: pb.HostRequest) -> pb.Hook.ValueType:
    kind = str(question.WhichOneof("question"))
    return pb.Hook.Value(f"HOOK_{kind.upper()}")


def _reply(question: pb.HostRequest, value: object) -> pb.HostReply:
    """The reply that stands for what the host's function returned."""
    if isinstance(value, pb.HostReply):
        return value
    if isinstance(value, Exception):
        raise value
    if question.HasField("run_tool"):
        return pb.HostReply(run_tool=_tool_result(value))
    if value is None:
        return pb.HostReply(later=pb.Later())
    if question.HasField("elicit"):
        return pb.HostReply(elicit=to_message(question.elicit.id, value))
    if not question.HasField("approve"):
        raise TypeError(f"a hook must return a HostReply, not {type(value).__name__}")
    if not isinstance(value, bool):
        raise TypeError(f"approve must return True, False or None, not {type(value).__name__}")
    decision = pb.DECISION_APPROVE if value else pb.DECISION_DENY
    return pb.HostReply(approve=pb.CallDecision(decision=decision))


def _tool_result(value: object) -> ToolResult:
    if isinstance(value, ToolResult):
        return value
    if isinstance(value, str):
        return ToolResult(text=value)
    return ToolResult(result_json=to_json(value, fallback=str).decode())


def _failure(question: pb.HostRequest, error: Exception) -> pb.HostReply:
    """An exception's text can hold secrets, so only that of a `ToolError` leaves this process."""
    is_tool = question.HasField("run_tool")
    if not isinstance(error, ToolError) or error.__cause__ is not None:
        if is_tool:
            logger.error("The tool %s failed.", question.run_tool.name, exc_info=error)
        else:
            logger.error("The %s hook failed.", question.WhichOneof("question"), exc_info=error)
    if isinstance(error, ToolError):
        # Protobuf refuses a string with a lone surrogate, such as an undecodable file name has.
        return pb.HostReply(failed=str(error).encode(errors="replace").decode())
    return pb.HostReply(failed="The tool failed." if is_tool else "The hook failed.")
