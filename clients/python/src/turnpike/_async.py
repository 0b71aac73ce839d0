"""The asyncio client."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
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


class AsyncClient:
    """As `Client`. To cancel a turn at once on leaving its loop, wrap the stream in `contextlib.aclosing`."""

    def __init__(self, address: str, *, key: str | None = None, tls: grpc.ChannelCredentials | None = None) -> None:
        self.channel = (
            grpc.aio.secure_channel(address, tls, CHANNEL_OPTIONS)
            if tls
            else grpc.aio.insecure_channel(address, CHANNEL_OPTIONS)
        )
        self.metadata = metadata(key)
        self._turns: Any = TurnServiceStub(self.channel)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.channel.close()

    async def run(
        self, request: RunTurnRequest, conversation: Conversation | None = None, **options: Unpack[Options]
    ) -> Result:
        events = self.stream(request, conversation, **options)
        return result([it async for it in events if it.WhichOneof("event") in ("structured", "done")])

    def stream(
        self, request: RunTurnRequest, conversation: Conversation | None = None, **options: Unpack[Options]
    ) -> AsyncGenerator[TurnEvent, None]:
        return self._stream(Turn(request, conversation, options))

    async def _stream(self, turn: Turn) -> AsyncGenerator[TurnEvent, None]:
        try:
            async with aclosing(self._send(turn)) as events:
                async for event in events:
                    yield event
            return
        except TurnpikeError as refusal:
            if not turn.can_go_without_token(refusal.reason):
                raise
        turn.request.ClearField("resume")
        async with aclosing(self._send(turn)) as events:
            async for event in events:
                yield event

    def _send(self, turn: Turn) -> AsyncGenerator[TurnEvent, None]:
        if start := turn.start():
            return _follow(turn, self._turns.RunHostedTurn(metadata=self.metadata), start)
        return _follow(turn, self._turns.RunTurn(turn.request, metadata=self.metadata))

    def attach(
        self, turn_id: str, after_seq: int = 0, conversation: Conversation | None = None, *, subject: str = ""
    ) -> AsyncGenerator[TurnEvent, None]:
        request = AttachTurnRequest(turn_id=turn_id, after_seq=after_seq, subject=subject)
        turn = Turn(RunTurnRequest(), conversation, {}, turn_id)
        return _follow(turn, self._turns.AttachTurn(request, metadata=self.metadata))

    async def cancel(self, turn_id: str, *, subject: str = "") -> None:
        try:
            await self._turns.CancelTurn(CancelTurnRequest(turn_id=turn_id, subject=subject), metadata=self.metadata)
        except grpc.RpcError as error:
            raise from_status(error) from error

    async def models(self, filter: str = "", *, provider: str = "", order_by: str = "") -> AsyncIterator[CatalogModel]:
        request = ListModelsRequest(filter=filter, provider=provider, order_by=order_by)
        while True:
            try:
                page = await CatalogServiceStub(self.channel).ListModels(request, metadata=self.metadata)
            except grpc.RpcError as error:
                raise from_status(error) from error
            for model in page.models:
                yield model
            request.page_token = page.next_page_token
            if not request.page_token:
                return


async def _follow(turn: Turn, call: Any, start: HostMessage | None = None) -> AsyncGenerator[TurnEvent, None]:  # noqa: ANN401
    failure = None
    try:
        if start:
            await call.write(start)
        async for event in call:
            yield turn.take(event)
            if event.HasField("host_request"):
                reply = await turn.host.answer_async(event.host_request)
                if not call.done():
                    await call.write(HostMessage(reply=reply))
    except grpc.RpcError as error:
        failure = error
    finally:
        call.cancel()
    for last in turn.end(failure):
        yield last
