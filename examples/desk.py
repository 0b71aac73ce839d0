"""A support desk. Each run is one message or one decision, and the conversation is kept in a file between runs."""

import argparse
import os
import sys
from pathlib import Path

from turnpike import Client, Conversation, ToolError
from turnpike.v1.notice_pb2 import NoticeKind

ORDERS = {7: {"item": "a kettle", "status": "lost in transit", "price_cents": 3900}}


def look_up(order: int) -> dict[str, object]:
    """Gives an order's item, status and price."""
    if order not in ORDERS:
        raise ToolError("There is no such order.")
    return ORDERS[order]


def pay_back(order: int) -> str:
    """Refunds an order in full."""
    return f"Refunded {look_up(order)['price_cents']} cents."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ticket", type=Path, help="the file that holds the conversation")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--say", metavar="TEXT")
    action.add_argument("--approve", metavar="CALL_ID", nargs="+")
    action.add_argument("--deny", metavar="CALL_ID", nargs="+")
    args = parser.parse_args()

    chat = Conversation.from_json(args.ticket.read_text()) if args.ticket.exists() else Conversation("desk")
    request = (
        chat.say(args.say) if args.say else chat.resume(dict.fromkeys(args.approve or args.deny, bool(args.approve)))
    )
    with Client(os.environ.get("TURNPIKE_ADDRESS", "127.0.0.1:50051")) as client:
        result = client.run(request, chat, tools=[look_up, pay_back], confirm=[pay_back])
    args.ticket.write_text(chat.to_json())
    for notice in result.notices:
        print(f"turn {result.turn_id}: {NoticeKind.Name(notice.kind)} {notice.detail}", file=sys.stderr)
    for pending in result.done.pending:
        print(f"{pending.call.name} with {pending.call.arguments_json} waits for: --approve {pending.call.id}")
    if not result.done.pending:
        print(result.raise_for_stop().text)


if __name__ == "__main__":
    main()
