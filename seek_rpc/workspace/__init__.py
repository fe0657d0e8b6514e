"""The user's files: paths, text and bytes, diffs and atomic writes."""
