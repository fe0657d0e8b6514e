"""The protocol of `seek --rpc`."""
