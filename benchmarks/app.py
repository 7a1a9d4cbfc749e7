"""How the app feels: its start, key to results, the preview, stalls, and a day's work in a clone.

The larger stores, a clone, and both sides of a comparison with a release, have random vectors.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import cycle, islice
from operator import truediv
from pathlib import Path
from statistics import median
from unittest.mock import patch

from benchmarks.corpora import add_corpus_arguments, copy_of, projects_in, work_folder
from benchmarks.daily import PULLED_COMMITS, Clone
from benchmarks.report import percentile, print_columns
from benchmarks.synthetic import RandomEmbedder, sized_copy
from benchmarks.terminal import CHECKOUT, Terminal, running
from memtui.engine import Library

CHILDREN = Path(__file__).parent / "children"
SIZES = ("real", "10x", "100k")
QUERIES = (
    "why did the hero video flicker on mobile",
    "checkpoint restore loses data",
    "embedding retry folder:spec",
)
DOWN, SHIFT_DOWN = "\x1b[B", "\x1b[1;2B"
CLEAR, ENTER, ESCAPE = "\x15", "\r", "\x1b"
GO_SEARCH, GO_CLEANUP, GO_STARTUP = "\x1bOQ", "\x1bOR", "\x1b[23~"
SHOW_LARGEST = "\x1b[34~"
TYPING_GAP, REPEAT_GAP = 0.15, 1 / 30
BRISK_GAP, READING_GAP = 0.04, 0.45
STALL_LIMIT = 50
#: The share of a core.
RESTING_CPU = 0.2
HUGE_BYTES = 4_900_000
# Also run by an earlier release, whose index has another format.
EMBED_AT_RANDOM = """import sys
from benchmarks.synthetic import RandomEmbedder
from memtui.engine import Library
with Library.open(sys.argv[1], embedder=RandomEmbedder()) as library:
    library.embeddings.prepare_model()
    library.embeddings.run()
"""

Figures = Iterator[tuple[str, str]]


class Recording:
    """What the stopwatches inside the app recorded, in the parts of a run."""

    def __init__(self) -> None:
        #: For each stopwatch, when it stopped and its milliseconds.
        self.samples: dict[str, list[tuple[float, float]]] = {}
        self.parts: dict[str, tuple[float, float]] = {}
        self.megabytes = 0.0

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.parts[name] = started, time.monotonic()

    def times(self, stopwatch: str, part: str = "all") -> list[float]:
        started, ended = self.parts[part]
        return [ms for at, ms in self.samples[stopwatch] if started < at < ended]

    def until_last(self, stopwatch: str, part: str) -> float:
        """The milliseconds from the start of a part until a stopwatch last stopped in it."""
        started, ended = self.parts[part]
        last = max(at for at, _ms in self.samples[stopwatch] if started < at < ended)
        return (last - started) * 1000


def time_until(text: str, *arguments: object, checkout: Path = CHECKOUT) -> float:
    started = time.perf_counter()
    with running(*arguments, checkout=checkout) as terminal:
        terminal.wait_for(text)
        return (time.perf_counter() - started) * 1000


def first_results(root: Path, checkout: Path = CHECKOUT) -> float:
    return time_until("page 1/", "-m", "memtui", "--root", root, checkout=checkout)


def compared(pairs: list[tuple[float, float]]) -> str:
    """The ratio is taken pair by pair, because a shared machine's speed drifts."""
    ours, theirs = zip(*pairs, strict=True)
    return f"{median(ours):.0f} ms against {median(theirs):.0f} ms: {median(map(truediv, ours, theirs)):.2f}"


def starts(ours: Callable[[], float], theirs: Callable[[], float], runs: int) -> str:
    # The real model would set about replacing any random vectors, once the results are up.
    with patch.dict(os.environ, MEMTUI_SEARCH_HYBRID="false"):
        return compared([(ours(), theirs()) for _ in range(runs + 1)][1:])


def probed(
    root: Path,
    vectors: str,
    script: Callable[[Terminal], None],
    ready: str = "hybrid",
    checkout: Path = CHECKOUT,
) -> Recording:
    """What the stopwatches inside the app recorded while `script` ran."""
    with recorded(root, vectors, ready, checkout) as (terminal, recording), recording.part("all"):
        script(terminal)
    return recording


@contextmanager
def recorded(
    root: Path, vectors: str, ready: str = "hybrid", checkout: Path = CHECKOUT
) -> Iterator[tuple[Terminal, Recording]]:
    """The app, once it has come to rest. The recording has its samples when the app has ended."""
    recording = Recording()
    with tempfile.NamedTemporaryFile() as report:
        child = checkout / "benchmarks/children/probed_app.py"
        with running(child, root, report.name, vectors, checkout=checkout) as terminal:
            terminal.wait_for(ready)
            terminal.idle(4)
            if ready != "summaries":
                wait_for_rest(terminal)
            yield terminal, recording
        written = json.loads(Path(report.name).read_text())
    recording.samples, recording.megabytes = written["samples"], written["megabytes"]


def wait_for_rest(terminal: Terminal) -> None:
    """Until the app and its git have no more to do."""
    used = RESTING_CPU
    while used >= RESTING_CPU:
        before = cpu_seconds(terminal.pid)
        terminal.idle(2)
        used = (cpu_seconds(terminal.pid) - before) / 2


def type_queries(terminal: Terminal) -> None:
    for query in QUERIES:
        terminal.send([*query, CLEAR], TYPING_GAP)


def hold_down(terminal: Terminal) -> None:
    terminal.send([DOWN] * 200, REPEAT_GAP)


def preview_largest(terminal: Terminal) -> None:
    terminal.send([SHOW_LARGEST] * 10, 1.5)


def browsing_keys() -> Iterator[tuple[str, float]]:
    """Search, read and move through the tree for ever: each key, and the pause after it."""
    for query in cycle((*QUERIES, "")):
        yield from ((key, BRISK_GAP) for key in (CLEAR, *query, ENTER))
        for _ in range(6):
            yield from [(DOWN, BRISK_GAP)] * 6 + [(DOWN, READING_GAP)]
        yield from ((key, READING_GAP) for key in "vb")
        yield from ((key, BRISK_GAP) for key in ("c", DOWN, DOWN, DOWN, "b", "/"))


def memory_while_browsing(root: Path, keys: int) -> Figures:
    """The resident size after each thousand keys. Linux only."""
    prepare(root, "real")
    with running("-m", "memtui", "--root", root) as terminal:
        terminal.wait_for("hybrid")
        for count, (key, gap) in enumerate(islice(browsing_keys(), keys), 1):
            terminal.send([key], gap)
            if count % 1000 == 0:
                pages = int(Path(f"/proc/{terminal.pid}/statm").read_text().split()[1])
                yield (
                    f"memory after {count:,} keys",
                    f"{pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.0f} MB",
                )


def spread(times: list[float], share: float = 0.95) -> str:
    return f"{median(times):.0f} / {percentile(times, share):.0f} ms"


def longest(stalls: list[float]) -> str:
    over = sum(stall > STALL_LIMIT for stall in stalls)
    return f"{max(stalls):.0f} ms" + f", {over} over {STALL_LIMIT}" * bool(over)


def prepare(root: Path, vectors: str) -> None:
    """Leave the app no work to do in the background."""
    with Library.open(root, embedder=RandomEmbedder() if vectors == "random" else None) as library:
        library.embeddings.prepare_model(download=True)
        library.embeddings.run()
        library.checks.run()


def figures(root: Path, vectors: str, runs: int) -> Figures:
    prepare(root, vectors)
    minimal = partial(time_until, "first frame", CHILDREN / "minimal_app.py")
    yield (
        "first results, against a minimal app",
        starts(partial(first_results, root), minimal, runs),
    )
    typing = probed(root, vectors, type_queries)
    yield "peak memory", f"{typing.megabytes:.0f} MB"
    yield "key to results, median / p95", spread(typing.times("key"))
    yield "longest stall while typing", longest(typing.times("stall"))
    moving = probed(root, vectors, hold_down)
    yield "longest stall with Down held", longest(moving.times("stall"))
    previews = probed(root, vectors, preview_largest).times("preview")
    yield "preview of the largest file, median / worst", spread(previews, 1)
    yield "Esc to keys that answer, opening Cleanup", interruption(root)
    embedding = typing_while_embedding(root)
    yield "key to results while embedding, median / p95", spread(embedding.times("key"))
    yield "longest stall while embedding", longest(embedding.times("stall"))


def against_release(original: Path, work: Path, release: Path, runs: int) -> Figures:
    sides = [
        (copy_of(original, work / name), checkout)
        for name, checkout in (("now", CHECKOUT), ("then", release))
    ]
    for root, checkout in sides:
        subprocess.run([sys.executable, "-c", EMBED_AT_RANDOM, root], cwd=checkout, check=True)
    with Library.open(sides[0][0]) as library:
        library.checks.run()  # as after any first start
    yield "first results", starts(*(partial(first_results, *side) for side in sides), runs)
    typing = [
        [
            probed(root, "random", type_queries, checkout=checkout).times("key")
            for root, checkout in sides
        ]
        for _ in range(max(1, runs // 6))
    ]
    for name, share in (("median", 0.5), ("p95", 0.95)):
        yield (
            f"key to results, {name}",
            compared([(percentile(a, share), percentile(b, share)) for a, b in typing]),
        )


def daily_use(clone: Clone) -> Figures:
    """A session in a clone whose own last commits arrive meanwhile."""
    prepare(clone.root, "random")
    with Library.open(clone.root) as library:
        paths = sorted(one.path for one in library.memories() if not one.is_instructions)
    with recorded(clone.root, "random") as (terminal, recording):
        _work_in(clone, clone.root / paths[len(paths) // 2], terminal, recording)
    with patch.dict(os.environ, MEMTUI_SEARCH_HYBRID="false"):
        start = median(first_results(clone.root) for _ in range(5))
        search = 1000 * median(clone.search().seconds for _ in range(5))

    def against_search(ms: float) -> str:
        return f"{ms / search:.2f}, {ms:.0f} ms"

    yield "a keyword search in a process of its own", f"{search:.0f} ms"
    yield "first results", against_search(start)
    for part in recording.parts:
        if part.startswith("key to results"):
            keys = recording.times("key", part)
            yield f"{part}, median", against_search(median(keys))
            yield f"{part}, p95", against_search(percentile(keys, 0.95))
        elif part.startswith("findings"):
            yield part, against_search(recording.until_last("findings", part))
        else:
            yield part, against_search(sum(recording.times("action", part)))
    yield "peak memory", f"{recording.megabytes:.0f} MB"


def _work_in(clone: Clone, note: Path, terminal: Terminal, recording: Recording) -> None:
    def press(part: str, key: str) -> None:
        with recording.part(part):
            terminal.send([key], 0)
            wait_for_rest(terminal)

    def follow(change: str) -> None:
        with recording.part(f"findings after {change}"):
            terminal.idle(2)  # the app may wait for the files to be still
            wait_for_rest(terminal)

    def apply(what: str, key: str) -> None:
        terminal.send([key], READING_GAP)
        press(f"the diff of {what}", "a")
        press(f"applying {what}", "y")
        if note.read_bytes() == before:
            raise SystemExit(f"Applying {what} did not change {note}.")

    with recording.part("key to results"):
        type_queries(terminal)
    clone.advance(PULLED_COMMITS // 2)
    with recording.part("key to results after a pull"):
        type_queries(terminal)
    wait_for_rest(terminal)
    press("opening Startup", GO_STARTUP)
    press("opening Cleanup", GO_CLEANUP)
    press("back to Search", GO_SEARCH)
    press("back to Cleanup", GO_CLEANUP)
    clone.advance(PULLED_COMMITS)
    follow("a pull")
    clone.advance()
    follow("a commit")

    (clone.root / "kiln_firing.py").write_text("heat = 900\n")
    with note.open("a") as file:
        file.write("\n\nThe heat is set in `kiln_firing.py`.\n")
    follow("an agent's edit")
    clone.git("add", "kiln_firing.py", str(note))
    clone.commit()
    clone.git("mv", "kiln_firing.py", "kiln_heating.py")
    clone.commit()
    follow("a commit that moves a cited file")

    before = note.read_bytes()
    terminal.send(["/", *"kiln_firing", ENTER], TYPING_GAP)
    apply("a fix", " ")
    press("undo", "u")
    apply("a cut", "d")


def huge_note(original: Path, work: Path) -> Figures:
    """The corpus, with one more note that is made of the others."""
    root = copy_of(original, work / "huge")
    text = "\n".join(
        file.read_text(errors="replace") for file in sorted(original.rglob("*.md"))
    ).encode()
    (root / "memory").mkdir(exist_ok=True)
    (root / "memory/huge.md").write_text("# Huge\n\n" + text[:HUGE_BYTES].decode(errors="ignore"))
    with Library.open(root) as library:
        library.checks.run()
    cpu: list[float] = []

    def read(terminal: Terminal) -> None:
        before = cpu_seconds(terminal.pid)
        terminal.send([SHOW_LARGEST], 5)
        cpu.append(cpu_seconds(terminal.pid) - before)
        terminal.send([SHIFT_DOWN] * 100, TYPING_GAP)

    def type_meanwhile(terminal: Terminal) -> None:
        terminal.send([SHOW_LARGEST, *QUERIES[0]], TYPING_GAP)
        terminal.idle(3)

    with patch.dict(os.environ, MEMTUI_SEARCH_HYBRID="false"):
        reading, typing = (
            probed(root, "real", script, ready="page 1/") for script in (read, type_meanwhile)
        )
    yield "first screen of the preview", f"{reading.times('preview')[0]:.0f} ms"
    yield "CPU in the first 5 s", f"{cpu[0]:.1f} s"
    yield "peak memory, after 50 screens", f"{reading.megabytes:.0f} MB"
    yield "longest stall while opening and scrolling", longest(reading.times("stall"))
    yield "key to results while it opens, median / worst", spread(typing.times("key"), 1)


def cpu_seconds(pid: int) -> float:
    """With that of the children that have ended. Linux only."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def interruption(root: Path) -> str:
    with (
        patch.dict(os.environ, MEMTUI_SEARCH_HYBRID="false"),
        running("-m", "memtui", "--root", root) as terminal,
    ):
        terminal.wait_for("page 1/")
        terminal.send([GO_CLEANUP], 0)
        try:
            terminal.wait_for("reading 1 s", patience=5)
            started = time.perf_counter()
            terminal.send([ESCAPE], 0)
            terminal.wait_for("Stopped.", patience=30)
        except TimeoutError:
            return "it was not stopped, or opened first"
        return f"{(time.perf_counter() - started) * 1000:.0f} ms"


def typing_while_embedding(root: Path) -> Recording:
    """With the real model, from no vectors.

    It works on a copy of the index, which is then thrown away.
    """
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copy(root / ".memtui" / "index.sqlite", scratch)
        with closing(sqlite3.connect(copy)) as index:
            index.executescript("DELETE FROM embeddings; DELETE FROM passages; DELETE FROM vectors")
        with patch.dict(os.environ, MEMORY_INDEX_PATH=copy):
            return probed(root, "real", type_queries, ready="summaries")


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.app", description=__doc__)
    add_corpus_arguments(parser)
    parser.add_argument(
        "--sizes", nargs="+", choices=SIZES, default=SIZES[:1], help="default: real"
    )
    parser.add_argument("--runs", type=int, default=31, help="of each start")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--browse", type=int, metavar="KEYS", help="instead, follow the memory over so many keys"
    )
    instead.add_argument(
        "--release", type=Path, metavar="DIR", help="instead, compare with a checkout of a release"
    )
    instead.add_argument("--huge", action="store_true", help="instead, preview a note of 4.9 MB")
    instead.add_argument(
        "--daily", action="store_true", help="instead, time a session in a clone with its history"
    )
    options = parser.parse_args()
    if options.daily and options.work:
        parser.error("--daily changes its copy, so --work cannot keep it")
    corpus = options.corpus.resolve()
    original = corpus if options.daily else projects_in(corpus)[0]
    with work_folder(options.work) as work:
        if options.daily:
            columns = {"against a keyword search": daily_use(Clone(original, work))}
        elif options.browse:
            browsed = memory_while_browsing(copy_of(original, work / original.name), options.browse)
            columns = {"real": browsed}
        elif options.release:
            columns = {
                "against the release": against_release(
                    original, work, options.release.resolve(), options.runs
                )
            }
        elif options.huge:
            columns = {"a note of 4.9 MB": huge_note(original, work)}
        else:
            columns = {
                size: figures(copy_of(original, work / original.name), "real", options.runs)
                if size == "real"
                else figures(sized_copy(original, work, size), "random", options.runs)
                for size in options.sizes
            }
        print_columns(list(columns), list(map(dict, columns.values())))


if __name__ == "__main__":
    main()
