"""The values and protocols that the other packages share. No I/O."""
