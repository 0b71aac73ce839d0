"""Prints a line of JSON for each invoice file that it is given, and what they all cost."""

import asyncio
import mimetypes
import os
import sys
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel
from turnpike import AsyncClient, Conversation, TurnpikeError
from turnpike.v1.cost_pb2 import Cost
from turnpike.v1.message_pb2 import Media

AT_ONCE = 8


class Invoice(BaseModel):
    number: str
    vendor: str
    total_cents: int


async def main(paths: list[Path]) -> int:
    room = asyncio.Semaphore(AT_ONCE)
    costs: list[Cost] = []

    async def extract(client: AsyncClient, path: Path) -> bool:
        try:
            async with room:
                file = Media(name=path.name, mime_type=mimetypes.guess_type(path)[0] or "", data=path.read_bytes())
                result = await client.run(Conversation("extract").say("", [file]), output=Invoice)
            # A turn that failed may have cost something too.
            costs.append(result.done.cost)
            print(result.parse(Invoice).model_dump_json())
        except (TurnpikeError, OSError) as error:
            print(f"{path}: {error}", file=sys.stderr)
            return False
        return True

    async with AsyncClient(os.environ.get("TURNPIKE_ADDRESS", "127.0.0.1:50051")) as client:
        done = await asyncio.gather(*(extract(client, path) for path in paths))
    is_whole = all(cost.HasField("total_usd") and not cost.partial for cost in costs)
    total = sum(Decimal(cost.total_usd or 0) for cost in costs)
    print(f"{sum(done)} of {len(done)} extracted, for {'' if is_whole else 'at least '}${total}", file=sys.stderr)
    return 0 if all(done) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main([Path(name) for name in sys.argv[1:]])))
