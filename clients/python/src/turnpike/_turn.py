"""All of a turn that does no I/O, so that the two clients share it."""

import json
import os
from collections.abc import Sequence

import grpc
from pydantic import TypeAdapter

from turnpike._conversation import Conversation
from turnpike._host import Host, Options
from turnpike._outcome import Result, from_status
from turnpike.v1.event_pb2 import Done, TurnEvent
from turnpike.v1.notice_pb2 import Notice
from turnpike.v1.stop_pb2 import STOP_KIND_STREAM_INCOMPLETE, Stop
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


def metadata(key: str | None) -> tuple[tuple[str, str], ...]:
    key = (key or os.environ.get("TURNPIKE_API_KEY", "")).strip()
    return (("authorization", f"Bearer {key}"),) if key else ()


def result(events: Sequence[TurnEvent]) -> Result:
    whole = [event.structured.json for event in events if event.HasField("structured") and not event.structured.partial]
    return Result(events[-1].done, whole[-1] if whole else None)


class Turn:
    def __init__(
        self, request: RunTurnRequest, conversation: Conversation | None, options: Options, turn_id: str = ""
    ) -> None:
        self.host = Host(options)
        self.request = RunTurnRequest()
        self.request.CopyFrom(request)
        self.request.dynamic_tools.extend(self.host.declarations())
        if output := options.get("output"):
            self.request.output_schema_json = json.dumps(TypeAdapter(output).json_schema())
        # Speech is set on a request after `say` has built it, so `say` could not know that there is new input.
        if conversation and conversation.resume_token and request.input.voice:
            self.request.resume.token = conversation.resume_token
        self._conversation = conversation
        self._is_started = False
        self._is_done = False
        self._turn_id = turn_id
        self._notices: list[Notice] = []

    def start(self) -> HostMessage | None:
        """The first message, if the turn needs its host."""
        hooks = self.host.hooks()
        return HostMessage(start=Start(request=self.request, hooks=hooks)) if hooks else None

    def take(self, event: TurnEvent) -> TurnEvent:
        self._is_started = True
        match event.WhichOneof("event"):
            case "started":
                self._turn_id = event.started.turn_id
            case "notice":
                self._notices.append(event.notice)
            case "done":
                self._is_done = True
                self._fill_in(event.done)
        if self._conversation:
            self._conversation.apply(event)
        return event

    def end(self, error: grpc.RpcError | None) -> list[TurnEvent]:
        """Raises a refusal. A turn that had started and has no `done` gets one."""
        if error and not self._is_started:
            raise from_status(error) from error
        if self._is_done:
            return []
        done = Done(stop=Stop(kind=STOP_KIND_STREAM_INCOMPLETE))
        self._fill_in(done)
        return [TurnEvent(done=done)]

    def can_go_without_token(self, reason: str) -> bool:
        """Whether a request that was refused for this reason is worth sending again with no `resume`.

        New input needs the token only to close the paused calls, so a bad one must not stop the user from talking.
        """
        if reason not in ("BAD_TOKEN", "EXPIRED_TOKEN"):
            return False
        if not self.request.HasField("resume") or self.request.resume.decisions or self.request.resume.answers:
            return False
        new = self.request.input
        return bool(new.text or new.attachments or new.voice)

    def _fill_in(self, done: Done) -> None:
        """The `done` of a lost stream or a lost replica lacks what the events before it told."""
        if not done.turn_id:
            done.turn_id = self._turn_id
        if not done.notices:
            done.notices.extend(self._notices)
