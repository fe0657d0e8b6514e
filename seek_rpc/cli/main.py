"""The `seek` command."""

import argparse
import gc
import sys

from seek_rpc.app.settings import Options, SessionChoice, load_settings
from seek_rpc.core.errors import SeekError


def main() -> int:
    gc.disable()  # Imports make many objects and no garbage.
    parser = argparse.ArgumentParser(prog="seek")
    parser.add_argument("--rpc", action="store_true", required=True)
    for name in ("model", "api-url", "api-key", "effort", "mode", "dir", "resume", "session"):
        parser.add_argument(f"--{name}")
    parser.add_argument("--system-prompt-file")
    for name in ("context-window", "max-steps", "review-deadline"):
        parser.add_argument(f"--{name}", type=int)
    for name in ("max-cost", "idle-timeout"):
        parser.add_argument(f"--{name}", type=float)
    parser.add_argument("--yolo", dest="mode", action="store_const", const="yolo")
    parser.add_argument("--review-gate", action="store_const", const=True)
    parser.add_argument("--no-save", dest="save", action="store_const", const=False)
    parser.add_argument("--continue", dest="latest", action="store_true")
    given = vars(parser.parse_args())
    del given["rpc"]
    choice = SessionChoice(given.pop("resume"), given.pop("latest"), given.pop("session"))
    try:
        settings = load_settings(Options(**given))
        import asyncio

        from seek_rpc.rpc.native.peer import NativePeer
        from seek_rpc.rpc.native.table import TABLE
        from seek_rpc.rpc.server import serve

        gc.freeze()
        gc.enable()
        return asyncio.run(serve(TABLE, lambda connection: NativePeer(connection, settings, choice)))
    except SeekError as error:
        print(f"error: {error.message}", file=sys.stderr)
        return 1
