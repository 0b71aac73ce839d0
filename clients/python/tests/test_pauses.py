"""New input during a pause, refused approvals, and what a result tells of its turn."""

import os
from pathlib import Path

import pytest
from turnpike import Client, Conversation, TurnpikeError
from turnpike.v1.message_pb2 import ROLE_TOOL, Media, ToolResult
from turnpike.v1.notice_pb2 import NOTICE_KIND_CALL_CLOSED, NOTICE_KIND_CALL_INTERRUPTED

# It is paused on a refund, with a token that was sealed under another server's secret.
SAVED = (Path(__file__).parents[2] / "fixtures/saved-v1.json").read_text()


def add(a: int, b: int) -> int:
    return a + b


def kinds(outcome):
    return [notice.kind for notice in outcome.notices]


def tool_results(chat):
    return [message.parts[0].tool_result for message in chat.history if message.role == ROLE_TOOL]


def paused_on_a_refund(run):
    chat = Conversation("default")
    assert run(chat.say("refund"), chat).stop == "TOOL"
    return chat


def test_a_result_has_the_id_of_its_turn():
    request = Conversation("default").say("Hi")
    request.detachable = True
    with Client(os.environ["TURNPIKE_ADDRESS"]) as client:
        result = client.run(request)
        first = next(client.attach(result.turn_id))
    assert first.started.turn_id == result.turn_id


def test_the_error_for_a_stop_has_the_turns_id_and_notices(run):
    chat = paused_on_a_refund(run)
    result = run(chat.say("Another refund"), chat)
    with pytest.raises(TurnpikeError, match="TOOL") as stopped:
        result.raise_for_stop()
    assert stopped.value.turn_id == result.turn_id != ""
    assert kinds(stopped.value) == [NOTICE_KIND_CALL_CLOSED]


def test_a_broken_stream_keeps_its_notices():
    with Client(os.environ["TURNPIKE_ADDRESS"]) as client:
        events = client.stream(paused_on_a_refund(client.run).say("hang"))
        notice = next(event.notice for event in events if event.HasField("notice"))
    assert list(events)[-1].done.notices == [notice]


def test_new_input_closes_the_waiting_call_and_spends_the_token(run):
    chat = Conversation.from_json(paused_on_a_refund(run).to_json())
    late_approval = chat.resume({"call_1": True})
    assert kinds(run(chat.say("Any news?"), chat)) == [NOTICE_KIND_CALL_CLOSED]
    assert "was not run" in tool_results(chat)[0].text
    assert not chat.say("Thanks").HasField("resume")
    with pytest.raises(TurnpikeError, match="EXPIRED_TOKEN"):
        run(late_approval)


def test_speech_is_new_input_too(run):
    chat = paused_on_a_refund(run)
    request = chat.say("")
    request.input.voice.append(Media(mime_type="audio/wav", data=b"RIFF\0\0\0\0WAVE"))
    assert kinds(run(request, chat)) == [NOTICE_KIND_CALL_CLOSED]


@pytest.mark.parametrize("tools", [[], [add]])
def test_new_input_goes_again_without_a_bad_token(run, tools):
    chat = Conversation.from_json(SAVED)
    assert len(chat.history) == 4
    result = run(chat.say("Any news?"), chat, tools=tools)
    assert (result.text, kinds(result)) == ("Hello. ", [NOTICE_KIND_CALL_INTERRUPTED])
    assert chat.resume_token == ""


@pytest.mark.parametrize("text", ["", "Yes, please."])
def test_an_approval_never_goes_without_its_token(run, text):
    chat = Conversation.from_json(SAVED)
    request = chat.resume({"call_1": True})
    request.input.text = text
    with pytest.raises(TurnpikeError, match="BAD_TOKEN"):
        run(request, chat)


def test_a_refused_approval_can_be_tried_again(run):
    chat = Conversation("default")
    run(chat.say("The sum and the time"), chat, tools=[add], confirm=[add])
    before = chat.to_json()
    time = ToolResult(call_id="call_2", text="Noon.")

    with pytest.raises(TurnpikeError, match="INVALID_REQUEST"):
        run(chat.resume({"call_1": True}, [time]), chat)
    assert chat.to_json() == before

    run(chat.resume({"call_1": True}, [time]), chat, tools=[add], confirm=[add]).raise_for_stop()
    assert tool_results(chat) == [time, ToolResult(call_id="call_1", result_json="42")]


def test_a_question_pauses_the_turn_and_a_saved_conversation_answers_it(run):
    chat = Conversation("default")
    question = run(chat.say("Ship it"), chat, tools=[add]).done.pending[0].questions[0]
    chat = Conversation.from_json(chat.to_json())

    result = run(chat.resume(answers={question.id: {"city": "Oslo"}}), chat)

    assert result.text == "accept Oslo"


@pytest.mark.parametrize(
    ("answer", "text"),
    [({"city": "Oslo"}, "accept Oslo"), (True, "accept Rome"), (False, "decline"), ("cancel", "cancel")],
)
def test_elicit_answers_a_question_at_once(run, answer, text):
    result = run(Conversation("default").say("Ship it"), elicit=lambda _: answer)
    assert result.text == text
