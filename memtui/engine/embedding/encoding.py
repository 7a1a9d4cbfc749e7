"""A text as a model reads it: one vector for the whole, and one for each token in its context."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memtui.engine.base.words import STOP_WORDS
from memtui.engine.embedding.embedder import Embedder

Vector = NDArray[np.float32]


class Encoding(NamedTuple):
    vector: Vector
    #: A unit vector for each token of a content word. No rows if the model does not give them.
    tokens: Vector
    #: The word that each of those tokens is part of, in lower case.
    words: tuple[str, ...] = ()

    @property
    def token_signs(self) -> bytes:
        """One bit for each dimension: a 32nd of the size, and it ranks nearly as well."""
        return np.packbits(self.tokens > 0, axis=1).tobytes()


def encode(embedder: Embedder, text: str, *, query: bool = False) -> Encoding:
    """An embedder needs only `embed`. One that also has `encode` supplies the tokens."""
    own = getattr(embedder, "encode", None)
    encoding: Encoding = own(text, query=query) if own else without_tokens(embedder.embed(text, query=query))
    return encoding


def without_tokens(vector: Vector) -> Encoding:
    return Encoding(vector, np.empty((0, len(vector)), dtype=np.float32))


def mean_pooled(model: Any, text: str, prefix: str = "") -> Encoding:
    """Run one of fastembed's ONNX models. Its `embed` gives the same vector, but throws the tokens away."""
    text = prefix + text
    outputs = np.asarray(model.onnx_embed([text]).model_output[0], dtype=np.float32)
    tokenized = model.tokenizer.encode(text)
    word_ids, offsets = tokenized.word_ids, tokenized.offsets
    kept: dict[int, str] = {}
    for word_id, tokens in groupby(range(len(word_ids)), word_ids.__getitem__):
        rows = list(tokens)
        start, end = offsets[rows[0]][0], offsets[rows[-1]][1]
        word = text[start:end].lower()
        is_own = word_id is not None and end > len(prefix)  # and not one of the model's markers
        if is_own and word[:1].isalnum() and word not in STOP_WORDS:
            kept.update(dict.fromkeys(rows, word))
    return Encoding(unit(outputs.mean(axis=0)), unit(outputs[list(kept)]), tuple(kept.values()))


def unit(vectors: Vector) -> Vector:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)
