"""How the app feels: its start, key to results, the preview and stalls. The larger stores have random vectors."""

import json
import os
import shutil
import sqlite3
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import cycle, islice
from operator import truediv
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.corpora import add_corpus_arguments, copy_of, projects_in, work_folder
from benchmarks.report import percentile, print_columns
from benchmarks.synthetic import RandomEmbedder, sized_copy
from benchmarks.terminal import Terminal, running
from memtui.engine import Library

CHILDREN = Path(__file__).parent / "children"
SIZES = ("real", "10x", "100k")
QUERIES = ("why did the hero video flicker on mobile", "checkpoint restore loses data", "embedding retry folder:spec")
DOWN, CLEAR, F12 = "\x1b[B", "\x15", "\x1b[24~"
TYPING_GAP, REPEAT_GAP = 0.15, 1 / 30
BRISK_GAP, READING_GAP = 0.04, 0.45
STALL_LIMIT = 50

Figures = Iterator[tuple[str, str]]


class Probed(NamedTuple):
    """Milliseconds, but for the last."""

    key: list[float]
    stall: list[float]
    preview: list[float]
    megabytes: float


def first_paint(root: Path, runs: int) -> str:
    sides = {"page 1/": ("-m", "memtui", "--root", root), "first frame": (CHILDREN / "minimal_app.py",)}
    times: dict[str, list[float]] = {text: [] for text in sides}
    for _ in range(runs + 1):
        for text, arguments in sides.items():
            started = time.perf_counter()
            with running(*arguments) as terminal:
                terminal.wait_for(text)
                times[text].append(time.perf_counter() - started)
    ours, minimal = (seconds[1:] for seconds in times.values())
    ratio = median(map(truediv, ours, minimal))  # pair by pair, because a shared machine's speed drifts
    return f"{median(ours) * 1000:.0f} ms against {median(minimal) * 1000:.0f} ms: {ratio:.2f}"


def probed(root: Path, vectors: str, script: Callable[[Terminal], None], ready: str = "hybrid") -> Probed:
    """What the stopwatches inside the app recorded while `script` ran."""
    with tempfile.NamedTemporaryFile() as report:
        with running(CHILDREN / "probed_app.py", root, report.name, vectors) as terminal:
            terminal.wait_for(ready)
            terminal.idle(4)
            started = time.monotonic()
            script(terminal)
            ended = time.monotonic()
        recorded = json.loads(Path(report.name).read_text())
    during = {name: [ms for at, ms in samples if started < at < ended] for name, samples in recorded["samples"].items()}
    return Probed(**during, megabytes=recorded["megabytes"])


def type_queries(terminal: Terminal) -> None:
    for query in QUERIES:
        terminal.send([*query, CLEAR], TYPING_GAP)


def hold_down(terminal: Terminal) -> None:
    terminal.send([DOWN] * 200, REPEAT_GAP)


def preview_largest(terminal: Terminal) -> None:
    terminal.send([F12] * 10, 1.5)


def browsing_keys() -> Iterator[tuple[str, float]]:
    """Search, read and move through the tree for ever: each key, and the pause after it."""
    for query in cycle((*QUERIES, "")):
        yield from ((key, BRISK_GAP) for key in (CLEAR, *query, "\r"))
        for _ in range(6):
            yield from [(DOWN, BRISK_GAP)] * 6 + [(DOWN, READING_GAP)]
        yield from ((key, READING_GAP) for key in "vb")
        yield from ((key, BRISK_GAP) for key in ("c", DOWN, DOWN, DOWN, "b", "/"))


def memory_while_browsing(root: Path, keys: int) -> Figures:
    """The resident size after each thousand keys. Linux only."""
    with running("-m", "memtui", "--root", root) as terminal:
        terminal.wait_for("page 1/")
        for count, (key, gap) in enumerate(islice(browsing_keys(), keys), 1):
            terminal.send([key], gap)
            if count % 1000 == 0:
                pages = int(Path(f"/proc/{terminal.pid}/statm").read_text().split()[1])
                yield f"memory after {count:,} keys", f"{pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.0f} MB"


def spread(times: list[float], share: float = 0.95) -> str:
    return f"{median(times):.0f} / {percentile(times, share):.0f} ms"


def longest(stalls: list[float]) -> str:
    over = sum(stall > STALL_LIMIT for stall in stalls)
    return f"{max(stalls):.0f} ms" + f", {over} over {STALL_LIMIT}" * bool(over)


def figures(root: Path, vectors: str, runs: int) -> Figures:
    with Library.open(root, embedder=RandomEmbedder() if vectors == "random" else None) as library:
        library.embeddings.prepare_model(download=True)
        library.embeddings.run()
    # The real model would otherwise set about replacing the random vectors, once the results are up.
    with patch.dict(os.environ, {"MEMTUI_SEARCH_HYBRID": "false"} if vectors == "random" else {}):
        yield "first results, against a minimal app", first_paint(root, runs)
    typing = probed(root, vectors, type_queries)
    yield "peak memory", f"{typing.megabytes:.0f} MB"
    yield "key to results, median / p95", spread(typing.key)
    yield "longest stall while typing", longest(typing.stall)
    yield "longest stall with Down held", longest(probed(root, vectors, hold_down).stall)
    yield "preview of the largest file, median / worst", spread(probed(root, vectors, preview_largest).preview, 1)
    embedding = typing_while_embedding(root)
    yield "key to results while embedding, median / p95", spread(embedding.key)
    yield "longest stall while embedding", longest(embedding.stall)


def typing_while_embedding(root: Path) -> Probed:
    """With the real model, from no vectors. It works on a copy of the index, which is then thrown away."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copy(root / ".memtui" / "index.sqlite", scratch)
        with closing(sqlite3.connect(copy)) as index:
            index.executescript("DELETE FROM embeddings; DELETE FROM passages; DELETE FROM vectors")
        with patch.dict(os.environ, MEMORY_INDEX_PATH=copy):
            return probed(root, "real", type_queries, ready="summaries")


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.app", description=__doc__)
    add_corpus_arguments(parser)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES[:1], help="default: real")
    parser.add_argument("--runs", type=int, default=31, help="of each start")
    parser.add_argument("--browse", type=int, metavar="KEYS", help="instead, follow the memory over so many keys")
    options = parser.parse_args()
    original = projects_in(options.corpus.resolve())[0]
    with work_folder(options.work) as work:
        if options.browse:
            browsed = memory_while_browsing(copy_of(original, work / original.name), options.browse)
            print_columns(["real"], [dict(browsed)])
            return
        columns = [
            dict(figures(copy_of(original, work / original.name), "real", options.runs))
            if size == "real"
            else dict(figures(sized_copy(original, work, size), "random", options.runs))
            for size in options.sizes
        ]
    print_columns(options.sizes, columns)


if __name__ == "__main__":
    main()
