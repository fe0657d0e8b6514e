"""The journal of changes, the store behind it, and undo."""
