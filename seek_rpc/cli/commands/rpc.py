"""`seek --rpc`."""

import asyncio

from seek_rpc.cli.invocation import Invocation
from seek_rpc.rpc.native.peer import NativePeer
from seek_rpc.rpc.native.table import TABLE
from seek_rpc.rpc.server import serve


def main(invocation: Invocation) -> int:
    settings = invocation.settings
    return asyncio.run(serve(TABLE, lambda connection: NativePeer(connection, settings, invocation.choice)))
