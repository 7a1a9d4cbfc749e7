"""Whole-process times of memtui's commands, each taken in turn with the yardstick that it is held to."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.corpora import add_corpus_arguments, copy_of, projects_in, read_queries, work_folder
from benchmarks.qmd import Qmd, add_qmd_argument
from benchmarks.report import machine, print_table
from memtui.engine import Library
from memtui.engine.embedding.model import FastEmbedder
from memtui.engine.embedding.passages import passages_of

CHILDREN = Path(__file__).parent / "children"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        digits = 3 if self.seconds < 1 else 1 if self.seconds > 10 else 2
        return f"{self.seconds:.{digits}f} s ({self.cpu_seconds:.{digits}f} CPU), {self.megabytes:.0f} MB"


#: Does the work once. Its argument is the number of the round.
Trial = Callable[[int], Cost]


class Comparison(NamedTuple):
    work: str
    ours: Trial
    yardstick: str
    theirs: Trial | None
    target: float
    rounds: int


def run(command: list[str], environment: Mapping[str, str] = os.environ, stdin: str = "") -> Cost:
    # Where bytecode may not be cached, each start would compile every module again.
    environment = {name: value for name, value in environment.items() if name != "PYTHONDONTWRITEBYTECODE"}
    meter = [sys.executable, "-S", str(CHILDREN / "meter.py"), *command]
    done = subprocess.run(meter, input=stdin, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def memtui(project: Path, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "memtui", "--root", str(project), *arguments]


class Bench:
    def __init__(self, original: Path, work: Path, scratch: Path, qmd: str | None) -> None:
        self.project = copy_of(original, work / original.name)
        self.spare = copy_of(original, scratch / "spare")
        self.scratch = scratch
        self.queries = [labelled.query for labelled in read_queries(original)]
        self.qmd = Qmd(qmd, self.project, scratch / "qmd") if qmd else None
        self.serial = count()
        with Library.open(self.project) as library:
            library.embeddings.prepare_model(download=True)
            library.embeddings.run()
            self.model_cache = str(FastEmbedder(library.settings.embedding).cache)
        if self.qmd:
            self.qmd.run(self.qmd.first_index)

    def comparisons(self, rounds: int, embedding: bool) -> Iterator[Comparison]:
        qmd = self.qmd
        qmd_search = qmd and (lambda n: run(qmd.search(self.query(n)), qmd.environment))
        qmd_update = qmd and (lambda _n: run(qmd.update, qmd.environment))
        qmd_index = qmd and (lambda _n: self.first_qmd_index(qmd.program))
        yield Comparison("search --mode keyword", self.search("keyword"), "qmd search", qmd_search, 0.5, rounds)
        yield Comparison("hook on a prompt", self.hook, "qmd search", qmd_search, 0.5, rounds)
        yield Comparison("search, hybrid", self.search("hybrid"), "embed one query", self.bare_query, 1.25, rounds)
        yield Comparison("first index --no-embed", self.first_index, "qmd's first index", qmd_index, 1.0, rounds)
        yield Comparison("index, nothing changed", self.idle_index, "qmd update", qmd_update, 0.4, rounds)
        for stage in ("summaries", "all")[: 1 + embedding]:
            yield self.embedding(stage, rounds // 5 if stage == "all" else rounds // 2)

    def query(self, number: int) -> str:
        return self.queries[number * 7 % len(self.queries)]  # the stride reaches every kind of query

    def search(self, mode: str) -> Trial:
        return lambda n: run(memtui(self.project, "search", "--mode", mode, "--json", "--", self.query(n)))

    def hook(self, number: int) -> Cost:
        session = f"benchmark-{time.time()}"
        event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": str(self.project)}
        return run(memtui(self.project, "hook"), stdin=json.dumps(event | {"prompt": self.query(number)}))

    def bare_query(self, number: int) -> Cost:
        return self.bare_fastembed([self.query(number)])

    def bare_fastembed(self, texts: list[str]) -> Cost:
        return run([sys.executable, str(CHILDREN / "bare_fastembed.py"), self.model_cache], stdin=json.dumps(texts))

    def first_index(self, _number: int) -> Cost:
        shutil.rmtree(self.spare / ".memtui", ignore_errors=True)
        return run(memtui(self.spare, "index", "--no-embed"))

    def first_qmd_index(self, program: str) -> Cost:
        fresh = Qmd(program, self.spare, self.scratch / f"qmd-{next(self.serial)}")
        return run(fresh.first_index, fresh.environment)

    def idle_index(self, _number: int) -> Cost:
        return run(memtui(self.project, "index"))

    def embedding(self, stage: str, rounds: int) -> Comparison:
        with Library.open(self.project) as library:
            ids = (memory.id for memory in library.memories())
            passages = (passages_of(library.catalog, key, summary_only=stage == "summaries") for key in ids)
            texts = list(dict.fromkeys(passage.text for each in passages for passage in each))

        def ours(number: int) -> Cost:
            self.first_index(number)
            return run([sys.executable, str(CHILDREN / "embed_project.py"), str(self.spare), stage])

        work = f"vectors: {stage} ({len(texts):,} texts)"
        return Comparison(work, ours, "bare fastembed", lambda _n: self.bare_fastembed(texts), 1.2, rounds)


def measure(comparison: Comparison) -> tuple[str, ...]:
    """Median times and the highest peak of memory. Where there are many rounds, one more warms the caches."""
    trials = list(filter(None, (comparison.ours, comparison.theirs)))
    warm_up = comparison.rounds > 3
    rounds = [[trial(number) for trial in trials] for number in range(max(1, comparison.rounds) + warm_up)]
    ours, *others = (
        Cost(median(c.seconds for c in side), median(c.cpu_seconds for c in side), max(c.megabytes for c in side))
        for side in zip(*rounds[warm_up:], strict=True)
    )
    if not others:
        return comparison.work, str(ours), comparison.yardstick, "-", "-", str(comparison.target)
    pairs = rounds[warm_up:]  # pair by pair, because a shared machine's speed drifts
    wall, cpu = median(a.seconds / b.seconds for a, b in pairs), median(a.cpu_seconds / b.cpu_seconds for a, b in pairs)
    ratio = f"{wall:.2f} ({cpu:.2f} CPU)"
    return comparison.work, str(ours), comparison.yardstick, str(others[0]), ratio, str(comparison.target)


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add_corpus_arguments(parser)
    add_qmd_argument(parser)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--only", metavar="WORD", default="", help="only the rows whose name holds this")
    parser.add_argument("--all-vectors", action="store_true", help="also time embedding every chunk: some minutes")
    options = parser.parse_args()
    with work_folder(options.work) as work, tempfile.TemporaryDirectory() as scratch:
        bench = Bench(projects_in(options.corpus.resolve())[0], work, Path(scratch), options.qmd)
        comparisons = bench.comparisons(options.rounds, options.all_vectors)
        rows = [measure(comparison) for comparison in comparisons if options.only in comparison.work]
    print(machine() + "\n")
    print_table(("Work", "memtui", "Yardstick", "Its cost", "Ratio", "Target"), rows)


if __name__ == "__main__":
    main()
