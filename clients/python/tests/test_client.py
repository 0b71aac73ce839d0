import asyncio
import json
import os
import time
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToDict, ParseDict
from pydantic import BaseModel
from turnpike import AsyncClient, Client, Conversation, TurnpikeError
from turnpike.v1.event_pb2 import TurnEvent
from turnpike.v1.message_pb2 import ORIGIN_SUMMARY, Media
from turnpike.v1.stop_pb2 import STOP_KIND_CANCELLED, STOP_KIND_STREAM_INCOMPLETE

ADDRESS = os.environ["TURNPIKE_ADDRESS"]
PICTURE = Media(mime_type="image/png", data=b"\x89PNG\r\n\x1a\n")
client = Client(ADDRESS)


class Sum(BaseModel):
    total: int


def add(a: int, b: int) -> int:
    return a + b


@pytest.mark.parametrize("case", json.loads((Path(__file__).parents[2] / "fixtures/history.json").read_text()))
def test_history_rules(case):
    chat = Conversation("default")
    chat.say("", [Media(mime_type="image/png", data=b"\1\2\3")])
    for event in case["events"]:
        chat.apply(ParseDict(event, TurnEvent()))
    request = Conversation.from_json(chat.to_json()).say("Hi")
    assert [MessageToDict(message) for message in request.input.history] == case["history"]


def test_a_host_tool_keeps_a_big_integer():
    chat = Conversation("default")
    assert client.run(chat.say("big sum"), chat, tools=[add], output=Sum).parse(Sum).total == 2**53 + 3


def test_approval_now_or_after_saving():
    chat = Conversation("default")
    assert "did not allow" in client.run(chat.say("refund"), chat, approve=lambda _: False).text
    pause = client.run(chat.say("refund"), chat)
    with pytest.raises(TurnpikeError, match="TOOL"):
        pause.raise_for_stop()
    chat = Conversation.from_json(chat.to_json())
    assert client.run(chat.resume({pause.done.pending[0].call.id: True}), chat).text == "Refunded."


def test_repair():
    assert client.run(Conversation("default").say("sloppy"), output=Sum).parse(Sum).total == 7


def test_text_and_compaction():
    chat = Conversation("compacting")
    for _ in range(2):
        assert "".join(event.text.text for event in client.stream(chat.say("Hi"), chat)) == "Hello. "
    assert (chat.history[0].origin, len(chat.history)) == (ORIGIN_SUMMARY, 3)


def test_an_attachment_goes_back_with_history():
    chat = Conversation("default")
    client.run(chat.say("Look", [PICTURE]), chat)
    assert client.run(chat.say("How many files?"), chat).text == "1"


def test_a_typed_error_lasts_until_the_turn_is_abandoned():
    chat = Conversation("single")
    for _ in client.stream(chat.say("hang")):
        with pytest.raises(TurnpikeError) as refused:
            client.run(chat.say("Hi"))
        assert (refused.value.reason, refused.value.retry_after.seconds) == ("QUOTA", 1)
        break
    for _ in range(500):
        try:
            assert client.run(chat.say("Hi")).stop == "COMPLETED"
            return
        except TurnpikeError:
            time.sleep(0.02)
    pytest.fail("the turn was not cancelled")


def test_a_broken_stream_is_incomplete_and_can_be_attached_to_and_cancelled():
    request = Conversation("default").say("hang")
    request.detachable = True
    with Client(ADDRESS) as other:
        events = other.stream(request)
        turn_id = next(events).started.turn_id
    done = list(events)[-1].done
    assert (done.stop.kind, done.turn_id) == (STOP_KIND_STREAM_INCOMPLETE, turn_id)
    client.cancel(turn_id)
    rest = list(client.attach(turn_id, 1))
    assert (rest[0].seq, rest[-1].done.stop.kind) == (2, STOP_KIND_CANCELLED)


def test_a_catalog_query_reads_every_page():
    assert len({model.key for model in client.models("tool_calling", provider="openrouter")}) > 100


def test_asyncio():
    async def add(a: int, b: int) -> int:
        return a + b

    async def main():
        async with AsyncClient(ADDRESS) as client:
            chat = Conversation("default")
            assert (await client.run(chat.say("17 plus 25"), chat, tools=[add], output=Sum)).parse(Sum).total == 42
            assert len([model async for model in client.models(provider="openrouter")]) > 100
            with pytest.raises(TurnpikeError, match="NOT_FOUND"):
                await client.run(Conversation("none").say("Hi"), tools=[add])

    asyncio.run(main())
