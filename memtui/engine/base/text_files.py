"""Bytes to text, and back again in the same encoding."""

import codecs
import json
import os
import re
import stat
import unicodedata
from pathlib import Path
from typing import NamedTuple

from memtui.engine.base.errors import InvalidInput, UnreadableFile
from memtui.engine.base.formatting import short_size
from memtui.engine.base.platform import open_to_read

#: The more single-byte encodings there are to choose from, the more often a short text is misread.
_ENCODINGS = (
    *(
        "ascii",
        "utf-8",
        "utf-8-sig",
        "utf-16",
        "utf-16-le",
        "utf-16-be",
        "utf-32",
        "utf-32-le",
        "utf-32-be",
    ),
    *("cp1250", "cp1251", "cp1252", "cp932", "gb18030", "cp949"),
)
_MARK = "\ufeff"
_LINE_END = re.compile(r"\r\n|\r|\n")
# Fifty symbols. With the first spelt out apart, ASCII is skipped several times faster.
_SYMBOL_RUN = re.compile(r"[^\0-\x7f](?<!\w)[^\0-\x7f\w]{49}")


class Decoded(NamedTuple):
    """A file's text with its line endings intact, and what it takes to write it back alike."""

    text: str
    encoding: str = "utf-8"
    mark: bytes = b""
    #: `text` does not encode back to the file's bytes, so writing it would change them.
    lossy: bool = False

    @property
    def newline(self) -> str:
        first = _LINE_END.search(self.text)
        return first.group() if first else "\n"

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def content_hash(data: bytes) -> str:
    """What a file's bytes are known by, in the index, the journal and the store of versions."""
    import hashlib  # a keyword search is spared loading OpenSSL

    return hashlib.sha256(data).hexdigest()


def is_same_text(one: bytes | None, other: bytes | None) -> bool:
    """Whether two files differ at most in their line ends, which git converts at a checkout."""
    if one is None or other is None:
        return False
    return one.replace(b"\r\n", b"\n") == other.replace(b"\r\n", b"\n")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        descriptor = open_to_read(path)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableFile("not a regular file")
            if status.st_size > limit:
                raise UnreadableFile(
                    f"{short_size(status.st_size)} is over the limit of {short_size(limit)}"
                )
            with open(descriptor, "rb", closefd=False) as file:
                return file.read()
        finally:
            os.close(descriptor)
    except OSError as error:
        raise UnreadableFile(error.strerror or str(error)) from error


def read_text(path: Path, limit: int) -> str:
    """A file that a program wrote, such as JSON."""
    return unicode_text(read_bytes(path, limit))


def unicode_text(data: bytes) -> str:
    """What a program wrote. That is Unicode, so there is nothing to guess."""
    return decode(data, json.detect_encoding(data)).text


def decode(data: bytes, encoding: str = "") -> Decoded:
    """Bytes as text, in the encoding given or else the one that chardet finds."""
    codec = _exact_codec(encoding or _detect(data), data)
    marked = data.decode(codec, "replace")
    text = marked.lstrip(_MARK)
    mark = marked[: len(marked) - len(text)].encode(codec)
    return Decoded(text, codec, mark, lossy=marked.encode(codec, "replace") != data)


def decoding_warning(data: bytes, decoded: Decoded) -> str:
    """Why the text may be garbled, if it may.

    One invalid byte in UTF-8 makes chardet choose another encoding, and then every letter beyond
    ASCII is wrong.
    """
    if not decoded.encoding.startswith("utf"):
        text = data.decode(errors="replace")
        beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
        if 0 < text.count("\ufffd") * 2 <= beyond_ascii:
            line = len(split_lines(text.partition("\ufffd")[0]))
            return (
                f"read as {decoded.encoding} since line {line} is not valid UTF-8; "
                "if it is garbled, fix that line"
            )
    return (
        f"some bytes are not valid {decoded.encoding} and are shown as \ufffd"
        if decoded.lossy
        else ""
    )


def encoding_notice(data: bytes, decoded: Decoded) -> str:
    """The `decoding_warning`, or else the name of an encoding that was only guessed."""
    if warning := decoding_warning(data, decoded):
        return warning
    if decoded.encoding.startswith("utf"):  # its bytes leave no room for doubt
        return ""
    return f"read as {decoded.encoding}, which is a guess; if it is garbled, save it as UTF-8"


def _detect(data: bytes) -> str:
    import chardet  # slow to import, and not needed for a file whose encoding the index knows

    found = chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, compat_names=False
    )
    # chardet also names no encoding for text that starts like a binary format, as "BM25" starts
    # like a bitmap.
    if not found["encoding"] and b"\0" in data:
        raise UnreadableFile("binary data, not text")
    return found["encoding"] or "utf-8"


def _exact_codec(encoding: str, data: bytes) -> str:
    """The codec to write with: one that keeps the byte order, adds no mark, and lets ASCII take any
    new text.
    """
    if encoding in ("utf-16", "utf-32"):
        return encoding + ("-le" if data.startswith(codecs.BOM_LE) else "-be")
    is_wide = encoding.startswith(("utf-16", "utf-32"))
    return "utf-8" if encoding == "utf-8-sig" or (data.isascii() and not is_wide) else encoding


def split_lines(text: str) -> list[str]:
    """Lines as editors count them. `str.splitlines` would also break at form feeds and the like."""
    return _LINE_END.split(text) if "\r" in text else text.split("\n")


def stream_safe(text: str) -> str:
    """Break up absurd runs of combining marks, as Unicode advises: normalising one takes quadratic
    time.
    """
    if text.isascii():
        return text
    return _SYMBOL_RUN.sub(_break_marks, text)


def _break_marks(run: re.Match[str]) -> str:
    if unicodedata.category(run[0][-1]).startswith("M"):
        return run[0] + "\N{COMBINING GRAPHEME JOINER}"
    return run[0]


def split_keeping_ends(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def clean_text(text: str) -> str:
    """Text that can be written as UTF-8 and read back as a memory."""
    if re.search("[\0\ud800-\udfff]", text):
        raise InvalidInput("The text holds NUL or bytes that are not valid UTF-8.")
    return text
