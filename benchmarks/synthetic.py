"""Larger stores made from a real corpus, and vectors for them that take no hours to compute."""

import random
import re
import zlib
from collections.abc import Callable
from datetime import date, timedelta
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.corpora import copy_of
from memtui.engine import Library
from memtui.engine.base.words import content_words
from memtui.engine.embedding.encoding import Encoding, unit
from memtui.engine.parsing.stock_lines import has_substance

DIMENSIONS = 384

# Not part of a key, a path or an anchor's id, so that a file keeps its structure.
_PLAIN_WORD = re.compile(r"(?<= )[a-z]{5,}(?= )")
_TIERS = ("normal",) * 7 + ("important", "critical", "temporary")


SIZES: dict[str, Callable[[Library, Path], None]] = {
    "1x": lambda library, root: write_variants(library, root, 1),
    "10x": lambda library, root: write_variants(library, root, 10),
    "100k": lambda library, root: write_notes(library, root, 100_000),
}


def sized_copy(original: Path, work: Path, size: str) -> Path:
    """One that an earlier run left is reused."""
    root = work / f"{original.name}-{size}"
    if not root.exists():
        with Library.open(copy_of(original, work / original.name)) as library:
            SIZES[size](library, root)
    return root


def write_variants(library: Library, root: Path, copies: int) -> None:
    """The corpus several times over. Each copy but the first respells a different eighth of the vocabulary."""
    for memory in library.memories():
        text = library.document(memory.id).text
        for copy in range(copies):
            target = root / "specs" / f"copy-{copy}" / memory.folder / "memory" / f"{memory.path.split('/memory/')[-1]}"
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(_PLAIN_WORD.sub(partial(_respelled, copy), text) if copy else text)


def _respelled(copy: int, match: re.Match[str]) -> str:
    return match[0] + f"x{chr(ord('a') + copy % 26)}" if hash_of(f"{match[0]}{copy}") % 8 == 0 else match[0]


def write_notes(library: Library, root: Path, count: int) -> None:
    """Notes of about thirty words, spliced from the corpus's sentences, in folders of a hundred."""
    lines = {line.strip() for memory in library.memories() for line in library.document(memory.id).own_lines}
    sentences = [line.split() for line in sorted(lines) if has_substance(line) and "|" not in line]
    sentences = [words for words in sentences if len(words) >= 10]
    chance = random.Random(1)

    def fragment(length: int) -> str:
        words = chance.choice(sentences)
        start = chance.randrange(1, len(words) - length + 2) - 1
        return " ".join(words[start : start + length]).lstrip("#>-* ")

    for number in range(count):
        day = date(2026, 1, 1) - timedelta(days=chance.randrange(700))
        tags = f"topic-{chance.randrange(200)}"
        trigger = " ".join(content_words(fragment(10))[:2])
        target = root / "specs" / f"area-{number // 100 % 20}" / f"part-{number // 100}" / "memory"
        target.mkdir(parents=True, exist_ok=True)
        frontmatter = f"---\ntier: {chance.choice(_TIERS)}\ntags: [{tags}]\ntriggers: [{trigger}]\n---\n"
        body = f"# {fragment(5)}\n\n{fragment(9)} {fragment(9)} {fragment(9)}.\n"
        (target / f"{day:%d-%m-%y}_12-00__note-{number}.md").write_text(frontmatter + body)


def hash_of(text: str) -> int:
    return zlib.crc32(text.encode())


@cache
def _word_vectors() -> np.ndarray:
    return unit(np.random.default_rng(1).standard_normal((8192, DIMENSIONS), dtype=np.float32))


class RandomEmbedder:
    """A text is the sum of a random vector for each word, of the real model's size. Good for timing only."""

    key = "random"
    is_loaded = True

    def check(self) -> None:
        pass

    def load(self) -> None:
        pass

    def download(self, progress: object) -> None:
        pass

    def embed(self, text: str, *, query: bool = False) -> np.ndarray:
        return self.encode(text).vector

    def encode(self, text: str, *, query: bool = False) -> Encoding:
        words = tuple(content_words(text))
        tokens = _word_vectors()[[hash_of(word) % len(_word_vectors()) for word in words]]
        # A share common to all texts gives unrelated ones a cosine of about 0.14, as a real model does.
        return Encoding(unit(unit(tokens.sum(axis=0)) + 0.4 * _word_vectors()[0]), tokens, words)
