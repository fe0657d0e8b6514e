"""The JSON-RPC server: framing, the method tables, and the host's buffers."""
