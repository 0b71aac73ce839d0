"""A server on the Python SDK 1.6. With no argument it speaks stdio, and with a port it speaks HTTP with SSE."""

import sys

from mcp.server.fastmcp import FastMCP

server = FastMCP("old", host="127.0.0.1", log_level="WARNING")


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


if len(sys.argv) > 1:
    server.settings.port = int(sys.argv[1])
    server.run("sse")
else:
    server.run()
