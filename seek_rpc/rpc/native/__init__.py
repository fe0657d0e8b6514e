"""The protocol of `seek --rpc`."""

from seek_rpc.rpc.preloading import preload_lsprotocol

preload_lsprotocol()
