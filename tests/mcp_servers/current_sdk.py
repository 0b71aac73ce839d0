"""A server on the current Python SDK, whose tools report what a client sent them.

With no argument it speaks stdio. With a port it speaks HTTP, and with `--accounts` after that it wants a bearer token.
"""

import sys
from typing import Annotated

import anyio
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.caching import CacheHint
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel, Field

ACCOUNTS = {"token-of-ann": "ann", "token-of-bob": "bob"}


class Accounts:
    async def verify_token(self, token: str) -> AccessToken | None:
        if token not in ACCOUNTS:
            return None
        return AccessToken(token=token, client_id=ACCOUNTS[token], scopes=[])


options = {}
if "--accounts" in sys.argv:
    url = f"http://127.0.0.1:{sys.argv[1]}"
    options = {"token_verifier": Accounts(), "auth": AuthSettings(issuer_url=url, resource_server_url=f"{url}/mcp")}
server = MCPServer(
    "current",
    instructions="Book only window seats.",
    # The list outlasts any test, so only a notice makes a client ask for it again.
    cache_hints={"tools/list": CacheHint(ttl_ms=3_600_000)},
    log_level="WARNING",
    **options,
)


@server.tool()
def version(context: Context) -> str:
    return context.protocol_version


@server.tool()
def traceparent(context: Context) -> str:
    return context.request_context.meta["traceparent"]


@server.tool()
def successor(number: int) -> int:
    return number + 1


@server.tool()
def header(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})], context: Context) -> str:
    return context.headers["mcp-param-region"]


@server.tool()
def account() -> str:
    return f"account of {get_access_token().client_id}"


@server.tool()
async def count(context: Context) -> str:
    await context.report_progress(1, total=2, message="Halfway.")
    await anyio.sleep(0.5)
    return "Counted."


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "Here.", name="added")
    await context.notify_tools_changed()
    return "Grown."


class Seat(BaseModel):
    row: int


def ask_for_seat() -> Elicit[Seat]:
    return Elicit("Which row?", Seat)


@server.tool()
def book(seat: Annotated[Seat, Resolve(ask_for_seat)]) -> str:
    return f"Booked row {seat.row}."


if len(sys.argv) > 1:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
