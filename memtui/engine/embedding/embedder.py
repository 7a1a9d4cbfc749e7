"""What the engine asks of an embedding model, and where a downloaded one is kept."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Embedder(Protocol):
    """Turns text into unit vectors."""

    @property
    def key(self) -> str:
        """Differs between any two embedders whose vectors must not be compared."""

    @property
    def is_loaded(self) -> bool: ...

    def check(self) -> None:
        """Raise `ModelUnavailable` if the model is plainly absent or damaged. Usually much quicker than `load`."""

    def load(self) -> None:
        """Raises `ModelUnavailable`."""

    def download(self, progress: Callable[[int], None]) -> None:
        """Fetch or repair the model, reporting bytes so far. Raising from `progress` stops it."""

    def embed(self, text: str, *, query: bool = False) -> "NDArray[np.float32]": ...


def repository_folder(cache: Path, repository: str) -> Path:
    return cache / f"models--{repository.replace('/', '--')}"
