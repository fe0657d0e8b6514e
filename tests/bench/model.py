"""A model that answers at once. It checks nothing, so that a long request costs it no time."""

import itertools
import json
import time
from collections import deque

from seek_rpc.testing.script import Replay
from seek_rpc.testing.wire import Server

USAGE = {"prompt_tokens": 100, "completion_tokens": 10}
_ids = itertools.count()


def _event(delta, finish=None, **more):
    chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **more}
    return b"data: %b\n\n" % json.dumps(chunk).encode()


def say(text, times=1):
    return [_event({"content": text})] * times + [_event({}, "stop", usage=USAGE) + b"data: [DONE]\n\n"]


def call(name, /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    made = {"index": 0, "id": f"call_{next(_ids)}", "type": "function", "function": function}
    return [_event({"tool_calls": [made]}, "tool_calls", usage=USAGE) + b"data: [DONE]\n\n"]


class InstantModel:
    def __init__(self):
        self.replies = deque()
        self.default = say("Done. " * 30)
        self.pause = 0  # Seconds between events.
        self.asked_at = []
        self._server = Server(self._answer, lambda _: Replay(b"", 404))
        self.url = f"http://127.0.0.1:{self._server.port}/v1"

    def _answer(self, _, exchange):
        self.asked_at.append(time.perf_counter())
        exchange.begin(Replay(b""))
        for event in self.replies.popleft() if self.replies else self.default:
            exchange.send([event])
            if self.pause:
                time.sleep(self.pause)
        exchange.end()

    def close(self):
        self._server.stop()
