"""The words in versions of files. Workers import this, so it imports little."""

import string
from collections.abc import Iterable, Mapping
from itertools import groupby

from memtui.engine.git.contents import read_blobs
from memtui.engine.git.repository import Repository

_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode() + bytes(range(128, 256))
#: For `bytes.translate`: it turns all but the bytes of words into spaces.
TO_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_SHORTEST_NAME = 6


def names_in_versions(
    repository: Repository, sizes: dict[str, int], paths: Mapping[str, list[str]]
) -> dict[str, bytes]:
    """The names that each file has had, with spaces between them.

    Each blob is a version of its `paths`. Those of one file should be in a row.
    """
    found: dict[str, set[bytes]] = {}
    names: set[bytes] = set()
    seen: set[bytes] = set()
    for its_paths, run in groupby(read_blobs(repository, sizes), lambda one: paths[one[0]]):
        # The versions of a file share most of their text, which is split only once.
        paragraphs: set[bytes] = set()
        for _, data in run:
            if not is_binary(data):
                paragraphs.update(data.split(b"\n\n"))
        words = set(words_in(set(b"\n".join(paragraphs).split(b"\n"))))
        unseen = words - seen
        seen |= unseen
        names.update(filter(is_name, unseen))
        for path in its_paths:
            found.setdefault(path, set()).update(words & names)
    return {path: b" ".join(words) for path, words in found.items()}


def is_name(word: bytes) -> bool:
    """False for the plain words, which no note cites as a name."""
    return len(word) >= _SHORTEST_NAME and (b"_" in word or not word[1:].islower())


def words_in(lines: Iterable[bytes]) -> list[bytes]:
    return b" ".join(lines).translate(TO_WORDS).split()


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000]
