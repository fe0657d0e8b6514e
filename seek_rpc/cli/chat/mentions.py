"""`@path` in a prompt attaches that file."""

import mimetypes
import os
import re

from seek_rpc.core.session import FilePart, ImagePart, Input, LineRange, Part, TextPart
from seek_rpc.workspace.paths import Workspace

_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|([^\s"]+?))(?::(\d{1,9})(?:-(\d{1,9}))?)?[.,;:!?)]*(?!\S)')
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def spelled(path: str) -> str:
    return f'@"{path}"' if " " in path else f"@{path}"


def with_attachments(text: str, workspace: Workspace) -> Input:
    """A mention that names no file, such as a decorator, is only text."""
    parts: list[Part] = []
    for quoted, bare, start, end in _MENTION.findall(text):
        if "\0" not in (path := quoted or bare) and os.path.exists(workspace.locate(path)):
            lines = LineRange(int(start), int(end or start)) if start else None
            picture = mimetypes.guess_type(path)[0] in _PICTURES
            parts.append(ImagePart(path=path) if picture else FilePart(path=path, range=lines))
    return (TextPart(text=text), *dict.fromkeys(parts)) if parts else text
