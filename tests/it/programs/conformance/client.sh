#!/bin/sh
# The command that the conformance suite runs as its client. It leaves the scenario's context and
# its server's URL for the test, and ends when the test has taken the URL away.
set -eu
printf '%s' "${MCP_CONFORMANCE_CONTEXT:-null}" >context.json
printf '%s' "$1" >url.part
mv url.part url
while [ -e url ]; do
    sleep 0.05
done
