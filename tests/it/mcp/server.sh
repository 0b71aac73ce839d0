#!/bin/sh
# The least of an MCP server on stdio. A tool answers with the request that it got, unless its name says otherwise.
tools=
for name in echo get-one get-two trusted slow slower fail die; do
    tools="$tools${tools:+,}{\"name\":\"$name\",\"inputSchema\":{\"type\":\"object\"}}"
done
while read -r line; do
    id=$(printf '%s\n' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
    case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"tools/list"'*) reply="\"result\":{\"tools\":[$tools]}" ;;
    *'"name":"slow'*) continue ;;
    *'"name":"die"'*) exit ;;
    *'"name":"fail"'*) reply="\"result\":{\"isError\":true,\"content\":[{\"type\":\"text\",\"text\":\"bad token $SPARE_KEY\"}]}" ;;
    *'"tools/call"'*) reply="\"result\":{\"content\":[],\"structuredContent\":$line}" ;;
    *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
    esac
    [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
