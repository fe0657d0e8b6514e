"""The loop, the tool pipeline, permissions, the prompt and compaction."""
