"""Blocking work that a cancel need not wait for."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
# Apart from the default pool, or long searches would hold up what is quick.
_pool = ThreadPoolExecutor(16, thread_name_prefix="seek-reading")


async def droppable(work: Callable[[threading.Event], T]) -> T:
    """Run work that changes nothing in a thread. A cancel returns at once, and sets the event."""
    dropped = threading.Event()
    try:
        return await asyncio.get_running_loop().run_in_executor(_pool, work, dropped)
    finally:
        dropped.set()
