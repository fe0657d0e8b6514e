"""Between the bytes of a workspace file and its text."""

import codecs
import re

from attrs import frozen

from seek_rpc.core.errors import SeekError

SNIFFED_BYTES = 8192
GUESSED_BYTES = 32_768
# The encodings that source files are found in. Among equally good guesses the first wins.
LEGACY_ENCODINGS = (
    *("cp1252", "gbk", "cp932", "euc_jp", "cp949", "big5", "gb18030"),
    *("cp1251", "cp1250", "koi8_r", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
)


@frozen
class Encoding:
    name: str  # Of a Python codec that adds no byte order mark.
    bom: bytes = b""

    @property
    def wide(self) -> bool:
        return self.name.startswith(("utf-16", "utf-32"))

    @property
    def errors(self) -> str:
        """The error handler under which an undecodable byte keeps its length when encoded again."""
        return "replace" if self.wide else "surrogateescape"

    def decode(self, data: bytes) -> str:
        """A whole file's text, with its line endings as they are."""
        return data.removeprefix(self.bom).decode(self.name, self.errors)

    def encode(self, text: str, errors: str = "strict") -> bytes:
        """Without the mark. Raises SeekError("invalid") for a character that it can't hold."""
        try:
            return text.encode(self.name, errors)
        except UnicodeEncodeError as error:
            character = text[error.start]
            message = (
                f"The file's encoding, {self.name}, can't hold {character!r} (U+{ord(character):04X}). "
                "Use an escape or another character."
            )
            raise SeekError("invalid", message) from None


UTF8 = Encoding("utf-8")
MARKED = (
    Encoding("utf-8", codecs.BOM_UTF8),
    Encoding("utf-32-le", codecs.BOM_UTF32_LE),  # Before UTF-16, whose mark it starts with.
    Encoding("utf-32-be", codecs.BOM_UTF32_BE),
    Encoding("utf-16-le", codecs.BOM_UTF16_LE),
    Encoding("utf-16-be", codecs.BOM_UTF16_BE),
)


def marked_encoding(data: bytes) -> Encoding | None:
    return next((encoding for encoding in MARKED if data.startswith(encoding.bom)), None)


def named_encoding(name: str, data: bytes) -> Encoding:
    """The encoding that someone named for a file that starts with `data`. Raises SeekError("invalid")."""
    try:
        "\n".encode(name).decode(name, "surrogateescape")
        codec = codecs.lookup(name).name.removesuffix("-sig")
    except (LookupError, ValueError):
        message = f"Unknown encoding {name!r}. Name one such as utf-8, gbk, shift_jis or cp1252."
        raise SeekError("invalid", message) from None
    if (marked := marked_encoding(data)) and marked.name.startswith(codec):
        return marked
    return Encoding(f"{codec}-le" if codec in ("utf-16", "utf-32") else codec)


def detect(data: bytes) -> Encoding | None:
    """The encoding of a file's bytes, or None if they are not text."""
    if marked := marked_encoding(data):
        return marked
    if b"\0" in data[:SNIFFED_BYTES]:
        return None
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError:
        return _guess(data)
    return UTF8


def _guess(data: bytes) -> Encoding:
    from charset_normalizer import from_bytes

    # Code is mostly ASCII, which would drown the evidence.
    evidence = bytearray()
    for run in re.finditer(rb"[A-Za-z]{0,20}+[\x80-\xff][^\r\n]{0,4000}", data):
        evidence += run[0] + b"\n"
        if len(evidence) > GUESSED_BYTES:
            break
    best = from_bytes(evidence, cp_isolation=list(LEGACY_ENCODINGS), preemptive_behaviour=False).best()
    if best is None:
        return Encoding("cp1252")
    return Encoding(min(best.could_be_from_charset, key=LEGACY_ENCODINGS.index))


def decode(data: bytes) -> str | None:
    """A file's text, without its mark and with its own line endings. None if it is binary."""
    encoding = detect(data)
    return encoding.decode(data) if encoding else None


def line_ending(text: str) -> str:
    """The one that most lines have."""
    if "\r" not in text:
        return "\n"
    if "\n" not in text:
        return "\r"
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def encode_like(text: str, original: bytes, encoding: Encoding | None = None) -> bytes:
    """What an editor would save for `text`, in a file that held `original`.

    The encoding and the mark stay. So do the line endings, unless the text brings its own CRLF.
    Raises SeekError("invalid") if the encoding can't hold the text.
    """
    encoding = encoding or detect(original) or UTF8
    if "\r\n" not in text and b"\r" in original:
        text = text.replace("\n", line_ending(encoding.decode(original)))
    if encoding.bom:
        text = text.removeprefix("\ufeff")
    return encoding.bom + encoding.encode(text)


def decode_like(data: bytes, original: bytes) -> str:
    """The inverse of `encode_like`: the text of a buffer that would be saved as `data`."""
    return (detect(original) or UTF8).decode(data)
