"""History, kept from events by the host's rules."""

import hashlib
import uuid
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

from google.protobuf import json_format

from turnpike._answers import Answer, to_message
from turnpike.v1.event_pb2 import TurnEvent
from turnpike.v1.host_pb2 import DECISION_APPROVE, DECISION_DENY
from turnpike.v1.message_pb2 import ROLE_TOOL, Media, Message, Part, ToolResult
from turnpike.v1.turn_request_pb2 import RunTurnRequest


class Conversation:
    """Builds each request, and takes in the events of the turn that it is passed to. One turn at a time."""

    def __init__(self, profile: str, *, subject: str = "", id: str = "") -> None:
        self._state = RunTurnRequest(profile=profile, subject=subject, conversation_id=id or str(uuid.uuid4()))
        self._files: dict[str, bytes] = {}
        self._arriving: dict[str, bytearray] = {}
        # The results in the latest request. They join history with its first event, so a refusal changes nothing.
        self._unsent_results: list[Message] = []

    @property
    def history(self) -> list[Message]:
        return list(self._state.input.history)

    @property
    def resume_token(self) -> str:
        """Empty unless the conversation is paused."""
        return self._state.resume.token

    def say(self, text: str, attachments: Iterable[Media] = ()) -> RunTurnRequest:
        """The request for a new turn. Set any other field on it. During a pause, it closes the calls that wait."""
        self._unsent_results = []
        request = self._request()
        request.input.text = text
        request.input.attachments.extend(attachments)
        has_input = text or request.input.attachments
        if not (has_input and self.resume_token):
            request.ClearField("resume")
        self._files.update({it.id or hashlib.sha256(it.data).hexdigest(): it.data for it in request.input.attachments})
        return request

    def resume(
        self, approvals: Mapping[str, bool] = {}, results: Iterable[ToolResult] = (), answers: Mapping[str, Answer] = {}
    ) -> RunTurnRequest:
        """The request that goes on from a pause. `approvals` are by call id, and `answers` by question id."""
        request = self._request()
        for call_id, approved in approvals.items():
            if not isinstance(approved, bool):
                raise TypeError(f"the approval of {call_id!r} must be True or False, not {approved!r}")
            request.resume.decisions.add(call_id=call_id, decision=DECISION_APPROVE if approved else DECISION_DENY)
        for question_id, answer in answers.items():
            request.resume.answers.append(to_message(question_id, answer))
        self._unsent_results = [Message(role=ROLE_TOOL, parts=[Part(tool_result=result)]) for result in results]
        request.input.history.extend(self._unsent_results)
        return request

    def apply(self, event: TurnEvent) -> None:
        history = self._state.input.history
        history.extend(self._unsent_results)
        self._unsent_results = []
        match event.WhichOneof("event"):
            case "message":
                history.append(self._with_bytes(event.message))
            case "compacted":
                self._files.update({it.id: it.data for message in history for it in _files(message)})
                del history[: event.compacted.drop_count]
                for message in reversed(event.compacted.replacement):
                    history.insert(0, self._with_bytes(message))
            case "media":
                self._arriving.setdefault(event.media.id, bytearray()).extend(event.media.data)
                if event.media.last:
                    self._files[event.media.id] = bytes(self._arriving.pop(event.media.id))
            case "reset":
                self._arriving.clear()
            case "done" if event.done.HasField("usage"):
                self._state.session_permissions[:] = event.done.session_permissions
                self._state.resume.token = event.done.resume_token
                self._files.clear()

    def to_json(self) -> str:
        """Its history and any pause, in a form that every Turnpike client loads."""
        return json_format.MessageToJson(self._state, indent=None)

    @classmethod
    def from_json(cls, saved: str) -> Self:
        conversation = cls("")
        conversation._state = json_format.Parse(saved, RunTurnRequest(), ignore_unknown_fields=True)
        return conversation

    def _request(self) -> RunTurnRequest:
        request = RunTurnRequest()
        request.CopyFrom(self._state)
        return request

    def _with_bytes(self, message: Message) -> Message:
        whole = Message()
        whole.CopyFrom(message)
        for file in _files(whole):
            file.data = self._files.get(file.id, b"")
        return whole


def _files(message: Message) -> Iterator[Media]:
    for part in message.parts:
        yield from [part.media] if part.HasField("media") else part.tool_result.media
