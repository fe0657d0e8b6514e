"""Blocking work that a cancel need not wait for."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def droppable(work: Callable[[threading.Event], T]) -> T:
    """Run work that changes nothing in a thread. A cancel returns at once, and sets the event."""
    dropped = threading.Event()
    try:
        return await asyncio.to_thread(work, dropped)
    finally:
        dropped.set()
