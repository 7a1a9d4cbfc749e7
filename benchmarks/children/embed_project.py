"""Give an indexed project its vectors: `summaries` or `all`."""

import sys
from contextlib import suppress

from memtui.engine import EmbeddingProgress, Library


class SummariesDone(Exception):
    pass


def stop_after_summaries(progress: EmbeddingProgress) -> None:
    if progress.stage == "chunks":
        raise SummariesDone


with Library.open(sys.argv[1]) as library, suppress(SummariesDone):
    library.embeddings.run(stop_after_summaries if sys.argv[2] == "summaries" else None)
