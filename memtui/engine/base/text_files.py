"""Bytes to text, and back again in the same encoding."""

import codecs
import os
import re
import stat
import unicodedata
from pathlib import Path
from typing import NamedTuple

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.formatting import short_size

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Western letters, punctuation and emoji, which other encodings seldom spell by chance.
_DAMAGE_PER_SIGN = 4
_SIGNS_OF_UTF_8 = "[\u00a0-\u00ff\u2000-\u2bff\U0001f000-\U0001faff]"
_LINE_END = re.compile(r"\r\n|\r|\n")
# Fifty symbols. With the first spelt out apart, ASCII is skipped several times faster.
_SYMBOL_RUN = re.compile(r"[^\0-\x7f](?<!\w)[^\0-\x7f\w]{49}")


class Decoded(NamedTuple):
    """A file's text with its line endings intact, and what it takes to write it back alike."""

    text: str
    encoding: str = "utf-8"
    mark: bytes = b""
    #: Some bytes fit no encoding and were replaced, so writing `text` back would change them.
    lossy: bool = False

    @property
    def newline(self) -> str:
        first = _LINE_END.search(self.text)
        return first.group() if first else "\n"

    @property
    def looks_garbled(self) -> bool:
        """No Western word is all accents, as Cyrillic, Greek or Chinese words are when read as Windows-1252."""
        runs = re.findall(r"[^\0-\x7f]{5,}", self.text) if self.encoding == "cp1252" else []
        return any(sum(map(str.isalpha, run)) >= 5 for run in runs)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        # Without O_NONBLOCK, opening a FIFO would wait for a writer for ever.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableFile("not a regular file")
            if status.st_size > limit:
                raise UnreadableFile(f"{short_size(status.st_size)} is over the limit of {short_size(limit)}")
            with open(descriptor, "rb", closefd=False) as file:
                return file.read()
        finally:
            os.close(descriptor)
    except OSError as error:
        raise UnreadableFile(error.strerror or str(error)) from error


def read_text(path: Path, limit: int) -> str:
    return decode(read_bytes(path, limit)).text


def decode(data: bytes) -> Decoded:
    """UTF-8, UTF-16 or UTF-32 with or without a mark, else Windows-1252."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            marks = mark * 2 if data.startswith(mark * 2) else mark  # some tools add one without looking
            return _decode_as(data[len(marks) :], encoding, marks)
    if b"\0" in data[:4096]:
        return _decode_with_nuls(data)
    as_utf8 = _decode_as(data, "utf-8")
    return as_utf8 if not as_utf8.lossy or _is_damaged_utf_8(as_utf8.text) else _decode_as(data, "cp1252")


def split_lines(text: str) -> list[str]:
    """Lines as editors count them. `str.splitlines` would also break at form feeds and the like."""
    return _LINE_END.split(text) if "\r" in text else text.split("\n")


def stream_safe(text: str) -> str:
    """Break up absurd runs of combining marks, as Unicode advises: normalising one takes quadratic time."""
    if text.isascii():
        return text
    return _SYMBOL_RUN.sub(lambda run: run[0] + "\u034f" * unicodedata.category(run[0][-1]).startswith("M"), text)


def split_keeping_ends(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def _is_damaged_utf_8(text: str) -> bool:
    """One sound character may be chance: in Windows-1252, the end of „Gruß“ is valid UTF-8, for a letter of N'Ko."""
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    damage = text.count("\ufffd")
    return damage * 2 <= beyond_ascii or damage <= _DAMAGE_PER_SIGN * len(re.findall(_SIGNS_OF_UTF_8, text))


def _decode_with_nuls(data: bytes) -> Decoded:
    sample = data[:4096]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 8 and min(even, odd) < max(even, odd) / 8:
        return _decode_as(data, "utf-16-le" if odd > even else "utf-16-be")
    decoded = _decode_as(data, "utf-8")
    if decoded.lossy or even + odd > len(sample) / 10:
        raise UnreadableFile("binary data, not text")
    return decoded


def _decode_as(data: bytes, encoding: str, mark: bytes = b"") -> Decoded:
    try:
        return Decoded(data.decode(encoding), encoding, mark)
    except UnicodeDecodeError:
        return Decoded(data.decode(encoding, "replace"), encoding, mark, lossy=True)
