"""How a call ends."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self, TypeVar

import grpc
from pydantic import TypeAdapter

from turnpike.v1.error_pb2 import Error, ErrorReason
from turnpike.v1.event_pb2 import Done
from turnpike.v1.notice_pb2 import Notice
from turnpike.v1.stop_pb2 import STOP_KIND_COMPLETED, StopKind

T = TypeVar("T")


class TurnpikeError(Exception):
    """A refused request or an unfinished turn. `reason` is such as `QUOTA`, or else the stop or the gRPC status."""

    def __init__(self, error: Error, otherwise: str, done: Done | None = None) -> None:
        is_known = error.reason and error.reason in ErrorReason.values()
        self.reason = ErrorReason.Name(error.reason).removeprefix("ERROR_REASON_") if is_known else otherwise
        self.retryable = error.retryable
        self.retry_after: timedelta | None = error.retry_after.ToTimedelta() if error.HasField("retry_after") else None
        self.done = done
        # A request that was refused has no turn, and so neither of these.
        self.turn_id = done.turn_id if done else ""
        self.notices: list[Notice] = list(done.notices) if done else []
        super().__init__(f"{self.reason}: {error.message}")


def from_status(status: Any) -> TurnpikeError:  # noqa: ANN401 - grpc's two error classes share no typed base
    trailers = {key: value for key, value in status.trailing_metadata() or ()}
    error = Error(retryable=status.code() == grpc.StatusCode.UNAVAILABLE)
    if "turnpike-error-bin" in trailers:
        error.ParseFromString(trailers["turnpike-error-bin"])
    error.message = status.details() or ""
    return TurnpikeError(error, status.code().name)


@dataclass(frozen=True)
class Result:
    """The end of a turn, and its validated JSON if it has any."""

    done: Done
    json: str | None

    @property
    def text(self) -> str:
        return self.done.text

    @property
    def turn_id(self) -> str:
        """Names the turn in the server's logs and traces."""
        return self.done.turn_id

    @property
    def notices(self) -> list[Notice]:
        """What the server did on the host's behalf, in order."""
        return list(self.done.notices)

    @property
    def stop(self) -> str:
        """Such as `COMPLETED` or `TOOL`."""
        kind = self.done.stop.kind
        return StopKind.Name(kind).removeprefix("STOP_KIND_") if kind in StopKind.values() else "UNKNOWN"

    def raise_for_stop(self) -> Self:
        """Raises unless the turn completed."""
        if self.done.stop.kind != STOP_KIND_COMPLETED:
            raise TurnpikeError(self.done.error, self.stop, self.done)
        return self

    def parse(self, output: type[T]) -> T:
        """The structured answer. Raises unless the turn completed."""
        return TypeAdapter(output).validate_json(self.raise_for_stop().json or self.text)
