"""Chat completions on httpx, and the table of models."""
