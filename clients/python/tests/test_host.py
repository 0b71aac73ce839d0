"""Approvals that must not be skipped, and exceptions that must not be sent."""

import asyncio
import functools
import os
from typing import Annotated

import pytest
from pydantic import AfterValidator
from turnpike import AsyncClient, Client, Conversation, ToolError
from turnpike.v1.host_pb2 import HOOK_APPROVE, HOOK_JUDGE_EGRESS

ADDRESS = os.environ["TURNPIKE_ADDRESS"]
SECRET = "open sesame"
NOT_ASKED = "Error: The user could not be asked, so the call was not run."


def add(a: int, b: int) -> int:
    return a + b


def wrap(function):
    @functools.wraps(function)
    def wrapper(**arguments):
        return function(**arguments)

    return wrapper


class Calculator:
    def add(self, a: int, b: int) -> int:
        return a + b


CALCULATOR = Calculator()


def question():
    return Conversation("default").say("17 plus 25")


async def agree(_call):
    return True


@pytest.mark.parametrize(("tool", "entry"), [(add, add), (add, "add"), (wrap(add), "add"), (CALCULATOR.add,) * 2])
def test_a_tool_is_confirmed_as_a_function_or_by_name(run, tool, entry):
    assert run(question(), tools=[tool], confirm=[entry]).stop == "TOOL"
    assert run(question(), tools=[tool], confirm=[entry], approve=lambda _: True).text == "42"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"confirm": ["ad"]}, "not one of the tools"),
        ({"confirm": [wrap(add)]}, "not one of the tools"),
        ({"tools": [wrap(add)], "confirm": [add]}, "not one of the tools"),
        ({"tools": [], "confirm": ["refund"]}, "not one of the tools"),
        ({"confirm": "add"}, "must be a list"),
        ({"confirm": add}, "must be a list"),
        ({"confirm": iter([add])}, "must be a list"),
        ({"confirms": [add]}, "unknown option 'confirms'"),
        ({"tools": [add, wrap(add)]}, "two tools are named 'add'"),
        ({"tools": ["add"]}, "must be a function"),
        ({"approve": [add]}, "approve must be a function"),
        ({"approve": bool, "hooks": {HOOK_APPROVE: bool}}, "not both"),
        ({"hooks": {"approve": bool}}, "not a Hook"),
        ({"hooks": {HOOK_APPROVE: True}}, "must be a function"),
    ],
)
def test_unclear_options_raise_before_the_turn_starts(run, options, complaint):
    chat = Conversation("default")
    with pytest.raises((TypeError, ValueError), match=complaint):
        run(chat.say("17 plus 25"), chat, **{"tools": [add], **options})
    assert chat.history == []


@pytest.mark.parametrize("answer", ["no", 1, [False]])
def test_only_true_approves(run, caplog, answer):
    assert run(question(), tools=[add], confirm=[add], approve=lambda _: answer).text == NOT_ASKED
    assert "must return True, False or None" in caplog.text


def test_none_pauses(run):
    assert run(question(), tools=[add], confirm=[add], approve=lambda _: None).stop == "TOOL"


def test_a_saved_approval_must_be_a_boolean():
    with pytest.raises(TypeError, match="True or False"):
        Conversation("default").resume({"call_1": "false"})


def test_the_blocking_client_takes_no_coroutine_for_an_approval(caplog):
    with Client(ADDRESS) as client:
        with pytest.raises(TypeError, match="needs AsyncClient"):
            client.stream(question(), tools=[add], confirm=[add], approve=agree)
        result = client.run(question(), tools=[add], confirm=[add], approve=lambda call: agree(call))
    assert result.text == NOT_ASKED
    assert "needs AsyncClient" in caplog.text


def test_the_asyncio_client_awaits_an_approval():
    async def refuse(_call):
        return False

    async def answer(approve):
        async with AsyncClient(ADDRESS) as client:
            result = await client.run(question(), tools=[add], confirm=[add], approve=approve)
        return result.text

    assert asyncio.run(answer(agree)) == "42"
    assert "did not allow" in asyncio.run(answer(refuse))


def test_a_tools_exception_is_logged_and_not_sent(run, caplog):
    def add(a: int, b: int) -> int:
        raise ConnectionError(SECRET)

    assert run(question(), tools=[add]).text == "Error: The tool failed."
    [record] = [record for record in caplog.records if record.name == "turnpike"]
    assert record.getMessage() == "The tool add failed."
    assert str(record.exc_info[1]) == SECRET


def test_a_tool_error_is_sent_and_its_cause_is_logged(run, caplog):
    def add(a: int, b: int) -> int:
        raise ToolError("Try smaller numbers.") from OverflowError(SECRET)

    assert run(question(), tools=[add]).text == "Error: Try smaller numbers."
    assert SECRET in caplog.text


def test_the_model_learns_which_argument_is_wrong_but_not_a_validators_exception(run, caplog):
    def refuse(_value):
        raise ValueError(SECRET)

    def add(a: Annotated[int, AfterValidator(refuse)], b: int) -> int:
        return a + b

    assert run(question(), tools=[add]).text == "Error: The arguments are not valid: a: The value was refused"
    assert SECRET in caplog.text


def test_a_hooks_exception_is_logged_and_not_sent(run, caplog):
    def judge(_question):
        raise ConnectionError(SECRET)

    result = run(Conversation("judged").say("Hi"), hooks={HOOK_JUDGE_EGRESS: judge})
    assert result.done.error.detail == "HOOK_JUDGE_EGRESS: The hook failed."
    assert SECRET in caplog.text
