"""Which files have ever had a name, so that a search for it reads only those.

This may name a file that turns out not to have it. It never leaves one out, among the versions that
it has read.
"""

import json
import string
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby

from memtui.engine.base.paths import decoded_names
from memtui.engine.findings.code.memo import Memo
from memtui.engine.git.contents import read_blobs
from memtui.engine.git.runner import join_nul

_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode() + bytes(range(128, 256))
#: For `bytes.translate`: it turns all but the bytes of words into spaces.
TO_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_KIND = "vocabulary"
_SHORTEST = 6
#: So many words are quicker to look for one by one than by splitting a text.
_FEW_WORDS = 12


class Vocabulary:
    def __init__(self, memo: Memo) -> None:
        self.memo = memo
        #: What has been read, in the words of those who asked for it.
        self.covered: set[str] = set()
        #: For each path, its names with spaces around them.
        self._names: dict[str, bytes] = {}
        for page in memo.pages(_KIND):
            self._open(page)

    def learn(
        self,
        sizes: dict[str, int],
        paths: Mapping[str, Iterable[str]],
        covering: list[str],
        tick: Callable[[float], object],
    ) -> None:
        """Read these blobs, each a version of its `paths`. Those of one file should be in a row."""
        found: dict[str, set[bytes]] = {}
        versions = enumerate(read_blobs(self.memo.repository, sizes))
        for its_paths, run in groupby(versions, lambda version: paths[version[1][0]]):
            # The versions of a file share most of their text, which is split only once.
            paragraphs: set[bytes] = set()
            for done, (_, data) in run:
                tick(done / len(sizes))
                if not is_binary(data):
                    paragraphs.update(data.split(b"\n\n"))
            lines = set(b"\n".join(paragraphs).split(b"\n"))
            names = _names_among(set(words_in(lines)))
            for path in its_paths:
                found.setdefault(path, set()).update(names)
        pieces = [json.dumps(covering).encode() + b"\0"]
        for path, words in found.items():
            if new := words.difference(self._names.get(path, b"").split()):
                pieces.append(join_nul([path]) + b" %s \0" % b" ".join(new))
        if covering or len(pieces) > 1:
            page = b"".join(pieces)
            self.memo.add(_KIND, page)
            self._open(page)

    def paths_with(self, words: Iterable[str]) -> dict[str, set[str]]:
        """The paths that may have had any of these names, each with those that it may have had."""
        wanted = {word.encode() for word in words}
        assert len(_names_among(wanted)) == len(wanted), "only names are kept"
        spaced = [b" %s " % word for word in wanted]
        found = {}
        for path, names in self._names.items():
            if len(wanted) <= _FEW_WORDS:
                its_own = [word.strip() for word in spaced if word in names]
            else:
                its_own = list(wanted.intersection(names.split()))
            if its_own:
                found[path] = {word.decode() for word in its_own}
        return found

    def _open(self, page: bytes) -> None:
        header, *fields = page.split(b"\0")[:-1]
        self.covered.update(json.loads(header))
        for path, names in zip(map(decoded_names, fields[0::2]), fields[1::2], strict=True):
            self._names[path] = self._names.get(path, b"") + names


def _names_among(words: Iterable[bytes]) -> list[bytes]:
    """Leave out the plain words, which no note cites as a name."""
    return [
        word
        for word in words
        if len(word) >= _SHORTEST and (b"_" in word or not word[1:].islower())
    ]


def words_in(lines: Iterable[bytes]) -> list[bytes]:
    return b" ".join(lines).translate(TO_WORDS).split()


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000]
