"""A client for Turnpike. The generated messages and stubs are in `turnpike.v1`."""

from turnpike._async import AsyncClient
from turnpike._conversation import Conversation
from turnpike._host import Options, ToolError
from turnpike._outcome import Result, TurnpikeError
from turnpike._sync import Client

__all__ = ["AsyncClient", "Client", "Conversation", "Options", "Result", "ToolError", "TurnpikeError"]
