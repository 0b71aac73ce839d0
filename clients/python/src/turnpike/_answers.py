"""Answers to the questions that MCP servers put to the user."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic_core import to_json

from turnpike.v1 import host_pb2 as pb

Answer = Mapping[str, Any] | bool | Literal["cancel"]
"""A form's fields accept it. `True` accepts a URL or a form's defaults, and `False` declines."""


def to_message(question_id: str, answer: object) -> pb.ElicitationAnswer:
    message = pb.ElicitationAnswer(question_id=question_id)
    if isinstance(answer, Mapping):
        message.action = pb.ELICITATION_ACTION_ACCEPT
        message.content_json = to_json(dict(answer)).decode()
    elif isinstance(answer, bool):
        message.action = pb.ELICITATION_ACTION_ACCEPT if answer else pb.ELICITATION_ACTION_DECLINE
    elif answer == "cancel":
        message.action = pb.ELICITATION_ACTION_CANCEL
    else:
        raise TypeError(f'an answer must be a mapping, True, False or "cancel", not {type(answer).__name__}')
    return message
