"""`seek acp`: version 1 of the Agent Client Protocol, translated to and from the service."""

from seek_rpc.rpc.preloading import preload_lsprotocol

preload_lsprotocol()
