"""Text that any server's JSON parser accepts."""

import json
from typing import Any

_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def well_formed(text: str) -> str:
    """Joins the halves of each surrogate pair, and replaces a lone one with U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def json_bytes(value: Any) -> bytes:
    text = _dumps(value)
    try:
        return text.encode()
    except UnicodeEncodeError:
        return well_formed(text).encode()
