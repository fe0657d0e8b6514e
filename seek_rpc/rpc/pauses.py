"""Keeps Python's own pauses short, so that a cancel or a listing is answered whatever else goes on."""

import asyncio
import gc
import sys
import time
from collections.abc import Callable

SWITCH_SECONDS = 0.0001  # An answer passes through several threads, and each may wait this long for its turn.
LONG_PAUSE_SECONDS = 0.01
IDLE_SECONDS = 30


async def keep_pauses_short(traffic: Callable[[], int]) -> None:
    """A full collection stops every thread, for as long as it takes to visit each message of each session.

    So what outlives a long one is left out of the next, until a time when `traffic` stands still.
    """
    began, set_aside = 0.0, False

    def on_collection(phase: str, info: dict[str, int]) -> None:
        nonlocal began, set_aside
        if phase == "start":
            began = time.thread_time()
        elif info["generation"] == 2 and time.thread_time() - began > LONG_PAUSE_SECONDS:
            gc.freeze()
            set_aside = True

    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(*gc.get_threshold()[:2], 1)  # Full ones come sooner, and so find less that is new.
    gc.callbacks.append(on_collection)
    collected_at = traffic()
    while True:
        before = traffic()
        await asyncio.sleep(IDLE_SECONDS)
        if set_aside and before == traffic() != collected_at:
            collected_at = before
            gc.unfreeze()
            gc.collect()
