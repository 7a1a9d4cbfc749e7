"""A second look at the best candidates: each word of the query is matched with its nearest in a passage.

A passage's single vector blurs a sentence among its neighbours. The vectors of its tokens do not.
"""

import math
from collections import Counter
from collections.abc import Collection
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from memtui.engine.base.words import fold, words_of
from memtui.engine.embedding.encoding import Encoding
from memtui.engine.search.keywords import KeywordMatches
from memtui.engine.search.vectors import Similarities
from memtui.engine.storage.store import Store

# For each memory, this many of its nearest passages are read, and as many of its best by keyword.
_PASSAGES = 3
_LUCK = 0.015


class Wording(NamedTuple):
    #: The mean, word by word, in the memory's best passage.
    cosine: float
    #: How much of that a memory gets merely by having many passages to choose from.
    luck: float

    @property
    def merit(self) -> float:
        return self.cosine - self.luck


class TokenReranker:
    def __init__(
        self, store: Store, query: Encoding, similarities: Similarities, keywords: KeywordMatches | None
    ) -> None:
        self.store = store
        self.similarities = similarities
        self.keywords = keywords
        occurrences = keywords.occurrences if keywords else []
        rarities = {
            word: found.rarity for found in occurrences for word in _spelled(found.term.text, found.term.repairs)
        }
        pieces = Counter(query.words)  # a word counts once, however many tokens it is cut into
        weights = np.array([rarities.get(fold(word), 1.0) / pieces[word] for word in query.words], dtype=np.float32)
        self.weights = weights / (weights.sum() or 1)
        # So scaled, the product of a vector and another's signs estimates their cosine.
        self.tokens = query.tokens.T * np.float32(math.sqrt(math.pi / 2 / query.tokens.shape[1]))
        self._token_sums = self.tokens.sum(axis=0)

    def judge(self, memory_ids: Collection[int]) -> dict[int, Wording]:
        """For the memories that have token vectors."""
        if not len(self.weights):
            return {}
        judged: dict[int, Wording] = {}
        for memory_id, passages in self.similarities.passages_of(memory_ids).items():
            by_keyword = self.keywords.best_chunks(passages) if self.keywords else []
            chosen = {passages[chunk] for chunk in (*list(passages)[:_PASSAGES], *by_keyword[:_PASSAGES])}
            rows = self.store.index.execute(
                f"SELECT signs FROM token_vectors WHERE id IN ({', '.join('?' * len(chosen))})", list(chosen)
            )
            if signs := [row[0] for row in rows]:
                judged[memory_id] = Wording(self._best_cosine(signs), _LUCK * math.log(len(passages)))
        return judged

    def _best_cosine(self, passages: list[bytes]) -> float:
        size = len(self.tokens)
        token_bytes = math.ceil(size / 8)
        packed = np.frombuffer(b"".join(passages), dtype=np.uint8).reshape(-1, token_bytes)
        products = np.unpackbits(packed, axis=1, count=size).astype(np.float32) @ self.tokens
        starts = [offset // token_bytes for offset in accumulate(map(len, passages[:-1]), initial=0)]
        nearest = 2 * np.maximum.reduceat(products, starts) - self._token_sums  # as if each 0 were -1
        return float((nearest @ self.weights).max())


def _spelled(text: str, repairs: tuple[str, ...]) -> list[str]:
    return [*words_of(text), *repairs]
