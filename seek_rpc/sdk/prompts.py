"""A prompt as a program writes it, turned into the service's input."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

from seek_rpc.core.errors import SeekError
from seek_rpc.core.session import FilePart, ImagePart, Input, Part, TextPart
from seek_rpc.sdk.keywords import StrPath, checked

Piece = str | Part | Mapping[str, Any]
Prompt = Piece | Sequence[Piece]
Picture = StrPath | bytes


def input_from(prompt: Prompt, images: Sequence[Picture] = (), files: Sequence[StrPath] = ()) -> Input:
    if isinstance(prompt, str) and not images and not files:
        return prompt
    return (
        *map(_part, _each(prompt)),
        *(FilePart(path=checked("files", path, str)) for path in _each(files)),
        *map(_picture, _each(images)),
    )


def _each(given: Any) -> Sequence[Any]:
    """One path where a list belongs must not be read letter by letter."""
    return given if isinstance(given, Sequence) and not isinstance(given, str | bytes) else [given]


def _part(piece: Piece) -> Part:
    if isinstance(piece, str):
        return TextPart(text=piece)
    if isinstance(piece, Part):
        return piece
    if not isinstance(piece, Mapping):
        raise SeekError("invalid", f"`input` must be a string or a list of parts, not {piece!r:.80}.")
    kind = {"type": "image"} if piece.get("type") == "local_image" else {}  # As the Codex SDK spells it.
    path = {"path": checked("path", piece.get("path"), str)}
    part: Part = checked("input", {**piece, **kind, **path}, Part)
    return part


def _picture(image: Picture) -> ImagePart:
    if isinstance(image, bytes):
        return ImagePart(data=base64.b64encode(image).decode())
    return ImagePart(path=checked("images", image, str))
