"""How time and memory grow: the corpus as it is, ten times as much, and 100,000 short notes. Vectors are random."""

import shutil
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from benchmarks.corpora import add_corpus_arguments, projects_in, read_queries, work_folder
from benchmarks.report import percentile, print_columns
from benchmarks.speed import memtui, run
from benchmarks.synthetic import SIZES, RandomEmbedder, sized_copy
from memtui.engine import Library
from memtui.engine.base.words import content_words

FILTERS = "tier:normal,critical -folder:z_archive"
CHANGED_FILES = 10

Figures = Iterator[tuple[str, str]]


def commands(root: Path) -> Figures:
    """Whole processes, from a first index on."""

    def cost(*arguments: str) -> str:
        return str(run(memtui(root, *arguments)))

    shutil.rmtree(root / ".memtui", ignore_errors=True)
    yield "first index --no-embed", cost("index", "--no-embed")
    cost("index", "--no-embed")  # files written moments before the first index are read once more
    yield "search --mode keyword", cost("search", "--mode", "keyword", "memory search")
    yield "cleanup --dry-run, duplicates included", cost("cleanup", "--dry-run", "--json")
    yield "checkpoint create", cost("checkpoint", "create", "before")
    for path in sorted(root.glob("specs/**/*.md"))[:CHANGED_FILES]:
        path.write_text(path.read_text() + "\nOne more line.\n")
    yield f"checkpoint restore, {CHANGED_FILES} files", cost("checkpoint", "restore", "before", "--yes")


def latencies(root: Path, queries: list[str]) -> Figures:
    """With the engine warm, but each query new to it."""
    with Library.open(root, embedder=RandomEmbedder()) as library:
        library.embeddings.run()
    pairs = [f"{words[0]} & {words[-1]}" for words in map(content_words, queries)]
    # Each date filter is new to the engine; the other two stay, as they do while someone types.
    filtered = [f"{query} date:>{date(2025, 4, 1) + timedelta(n)} {FILTERS}" for n, query in enumerate(queries)]
    tasks: dict[str, tuple[Callable[[Library, str], object], list[str]]] = {
        "keyword search": (lambda library, query: library.search(query, mode="keyword"), queries),
        "trigger matching": (Library.match_triggers, queries),
        "vector search": (lambda library, query: library.search(query, mode="vector"), queries),
        "hybrid with filters": (Library.search, filtered),
        "multi-concept": (Library.search, pairs),
    }
    for name, (task, inputs) in tasks.items():
        with Library.open(root, embedder=RandomEmbedder(), refresh=False) as library:
            task(library, "warm up")
            times = [milliseconds(task, library, text) for text in inputs]
        yield f"{name}, median / p95", f"{median(times):.0f} / {percentile(times, 0.95):.0f} ms"
    yield "one changed file, reindexed", one_change(root)
    yield from one_addition(root)


def one_change(root: Path) -> str:
    with Library.open(root, embedder=RandomEmbedder(), refresh=False) as library:
        path = root / library.search("").hits[0].memory.path
        original, times = path.read_text(), []
        for text in [original + f"\nChange {number}.\n" for number in range(8)] + [original]:
            path.write_text(text)
            times.append(milliseconds(library.refresh, [path]))
    return f"{median(times):.0f} ms"


def one_addition(root: Path) -> Figures:
    with Library.open(root, embedder=RandomEmbedder(), refresh=False) as library:
        folder = (root / library.search("").hits[0].memory.path).parent
        paths, by_hand = [folder / f"added-{number}.md" for number in range(9)], []
        for path in paths:
            path.write_text(f"Written by hand at {time.time()}.\n")
            by_hand.append(milliseconds(library.refresh, [path]))
        journalled = [milliseconds(library.editor.forget, [library.get(str(path))]) for path in paths]
    yield "one new file, indexed", f"{median(by_hand):.0f} ms"
    yield "one journalled change (forget)", f"{median(journalled):.0f} ms"


def milliseconds(task: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    task(*arguments)
    return (time.perf_counter() - started) * 1000


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    add_corpus_arguments(parser)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", choices=("commands", "latencies"))
    options = parser.parse_args()
    original = projects_in(options.corpus.resolve())[0]
    queries = [labelled.query for labelled in read_queries(original)]
    columns = []
    with work_folder(options.work) as work:
        for size in options.sizes:
            root = sized_copy(original, work, size)
            sizes = [path.stat().st_size for path in root.glob("specs/**/*.md")]
            figures = {"files": f"{len(sizes):,}, {sum(sizes) / 1e6:.0f} MB"}
            figures.update(commands(root) if options.only != "latencies" else ())
            figures.update(latencies(root, queries) if options.only != "commands" else ())
            columns.append(figures)
    print_columns(options.sizes, columns)


if __name__ == "__main__":
    main()
