"""The blocking client."""

from collections.abc import Callable, Generator, Iterator
from queue import SimpleQueue
from typing import Any, Self, Unpack

import grpc

from turnpike._conversation import Conversation
from turnpike._host import Options
from turnpike._outcome import Result, TurnpikeError, from_status
from turnpike._turn import CHANNEL_OPTIONS, Turn, metadata, result
from turnpike.v1.catalog_pb2 import CatalogModel
from turnpike.v1.catalog_service_pb2 import ListModelsRequest
from turnpike.v1.catalog_service_pb2_grpc import CatalogServiceStub
from turnpike.v1.event_pb2 import TurnEvent
from turnpike.v1.turn_request_pb2 import RunTurnRequest
from turnpike.v1.turn_service_pb2 import AttachTurnRequest, CancelTurnRequest, HostMessage
from turnpike.v1.turn_service_pb2_grpc import TurnServiceStub


class Client:
    """The key defaults to TURNPIKE_API_KEY. For any other RPC, use a stub on `channel` with `metadata`."""

    def __init__(self, address: str, *, key: str | None = None, tls: grpc.ChannelCredentials | None = None) -> None:
        self.channel = (
            grpc.secure_channel(address, tls, CHANNEL_OPTIONS)
            if tls
            else grpc.insecure_channel(address, CHANNEL_OPTIONS)
        )
        self.metadata = metadata(key)
        self._turns = TurnServiceStub(self.channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.channel.close()

    def run(
        self, request: RunTurnRequest, conversation: Conversation | None = None, **options: Unpack[Options]
    ) -> Result:
        """Runs a turn to its end. Once it has started, it is never retried."""
        return result(
            [
                it
                for it in self.stream(request, conversation, **options)
                if it.WhichOneof("event") in ("structured", "done")
            ]
        )

    def stream(
        self, request: RunTurnRequest, conversation: Conversation | None = None, **options: Unpack[Options]
    ) -> Generator[TurnEvent, None, None]:
        """A turn's events, the last of which is `done`. Leaving the loop cancels the turn."""
        turn = Turn(request, conversation, options)
        turn.host.refuse_async_functions()
        return self._stream(turn)

    def _stream(self, turn: Turn) -> Generator[TurnEvent, None, None]:
        try:
            yield from self._send(turn)
            return
        except TurnpikeError as refusal:
            if not turn.can_go_without_token(refusal.reason):
                raise
        turn.request.ClearField("resume")
        yield from self._send(turn)

    def _send(self, turn: Turn) -> Iterator[TurnEvent]:
        outbox = SimpleQueue[HostMessage | None]()
        if start := turn.start():
            outbox.put(start)
            call = self._turns.RunHostedTurn(iter(outbox.get, None), metadata=self.metadata)
        else:
            call = self._turns.RunTurn(turn.request, metadata=self.metadata)
        try:
            yield from _follow(turn, call, outbox.put)
        finally:
            outbox.put(None)

    def attach(
        self, turn_id: str, after_seq: int = 0, conversation: Conversation | None = None, *, subject: str = ""
    ) -> Generator[TurnEvent, None, None]:
        """A detachable turn's events after the one numbered `after_seq`."""
        call = self._turns.AttachTurn(
            AttachTurnRequest(turn_id=turn_id, after_seq=after_seq, subject=subject), metadata=self.metadata
        )
        yield from _follow(Turn(RunTurnRequest(), conversation, {}, turn_id), call, lambda _: None)

    def cancel(self, turn_id: str, *, subject: str = "") -> None:
        """Stops a turn, whose stream still ends with `done`."""
        try:
            self._turns.CancelTurn(CancelTurnRequest(turn_id=turn_id, subject=subject), metadata=self.metadata)
        except grpc.RpcError as error:
            raise from_status(error) from error

    def models(self, filter: str = "", *, provider: str = "", order_by: str = "") -> Iterator[CatalogModel]:
        """The catalog's models that meet a CEL condition, page after page."""
        request = ListModelsRequest(filter=filter, provider=provider, order_by=order_by)
        while True:
            try:
                page = CatalogServiceStub(self.channel).ListModels(request, metadata=self.metadata)
            except grpc.RpcError as error:
                raise from_status(error) from error
            yield from page.models
            request.page_token = page.next_page_token
            if not request.page_token:
                return


def _follow(turn: Turn, call: Any, send: Callable[[HostMessage], None]) -> Iterator[TurnEvent]:  # noqa: ANN401
    failure = None
    try:
        for event in call:
            yield turn.take(event)
            if event.HasField("host_request"):
                reply = turn.host.answer(event.host_request)
                send(HostMessage(reply=reply))
    except grpc.RpcError as error:
        failure = error
    finally:
        call.cancel()
    yield from turn.end(failure)
