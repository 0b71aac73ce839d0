import asyncio
import os

import pytest
from turnpike import AsyncClient, Client

ADDRESS = os.environ["TURNPIKE_ADDRESS"]


def run_blocking(request, conversation=None, **options):
    with Client(ADDRESS) as client:
        return client.run(request, conversation, **options)


def run_with_asyncio(request, conversation=None, **options):
    async def main():
        async with AsyncClient(ADDRESS) as client:
            return await client.run(request, conversation, **options)

    return asyncio.run(main())


@pytest.fixture(params=[run_blocking, run_with_asyncio])
def run(request):
    """The `run` of each client in turn."""
    return request.param
