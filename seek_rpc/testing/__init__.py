"""A strict scripted model and a small host, for the demo and for tests."""

from seek_rpc.testing.endpoint import ScriptedEndpoint
from seek_rpc.testing.script import Cut, Fail, HangUp, LateError, Replay, Request, Say, Stall, call, raw_call

__all__ = [
    "Cut",
    "Fail",
    "HangUp",
    "LateError",
    "Replay",
    "Request",
    "Say",
    "ScriptedEndpoint",
    "Stall",
    "call",
    "raw_call",
]
