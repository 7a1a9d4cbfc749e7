"""Measure the app in a real pseudo-terminal: python benchmarks/app.py CORPUS

The corpus is copied first. It should have its vectors already (`memtui index`), or the run waits for them.
"""

import argparse
import asyncio
import fcntl
import json
import os
import pty
import resource
import select
import shutil
import sqlite3
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import closing, contextmanager
from pathlib import Path

MINIMAL_APP = """
from textual.app import App
from textual.widgets import Footer, Input, OptionList
class Minimal(App):
    def compose(self):
        yield from (Input(), OptionList("first frame"), Footer())
Minimal().run()
"""
QUERIES = ("why did the hero video flicker on mobile", "checkpoint restore loses data", "embedding retry folder:spec")
DOWN, CLEAR, QUIT = "\x1b[B", "\x15", "\x11"
TYPING_GAP, REPEAT_GAP = 0.15, 1 / 30


class Session:
    def __init__(self, master):
        self.master = master

    def wait_for(self, text, patience=60):
        seen, deadline = b"", time.monotonic() + patience
        while text.encode() not in seen:
            if time.monotonic() > deadline:
                raise TimeoutError(f"the app never showed {text!r}; its last output was {seen[-1500:]!r}")
            seen = seen[-2000:] + self.read(1)

    def read(self, seconds):
        return os.read(self.master, 1 << 20) if select.select([self.master], [], [], seconds)[0] else b""

    def idle(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.read(left)

    def send(self, keys, gap):
        for key in keys:
            os.write(self.master, key.encode())
            self.idle(gap)


@contextmanager
def terminal(*arguments):
    master, slave = pty.openpty()
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 140, 0, 0))
    environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    child = subprocess.Popen([sys.executable, *arguments], stdin=slave, stdout=slave, stderr=slave, env=environment)
    session = Session(master)
    try:
        yield session
        session.send([QUIT], 0)
        deadline = time.monotonic() + 10
        while child.poll() is None and time.monotonic() < deadline:
            session.read(0.05)
    finally:
        child.kill()
        os.close(master)
        os.close(slave)


def first_paint(root, runs):
    sides = {"memtui": (["-m", "memtui", "--root", root], "page 1/"), "minimal": (["-c", MINIMAL_APP], "first frame")}
    times = {name: [] for name in sides}
    for _ in range(runs + 1):
        for name, (arguments, text) in sides.items():
            started = time.perf_counter()
            with terminal(*arguments) as session:
                session.wait_for(text)
                times[name].append(time.perf_counter() - started)
    ours, minimal = (statistics.median(times[name][1:]) * 1000 for name in sides)
    print(f"first results {ours:.0f} ms, minimal app {minimal:.0f} ms, ratio {ours / minimal:.2f}")


def probed(root, ready, script):
    """Run the app with the probe inside it, and return what the probe recorded while `script` ran."""
    with tempfile.NamedTemporaryFile() as report:
        with terminal(__file__, root, "--probe", report.name) as session:
            session.wait_for(ready)
            session.idle(4)
            started = time.monotonic()
            script(session)
            ended = time.monotonic()
        recorded = json.loads(Path(report.name).read_text())
    memory = recorded.pop("memory")
    during = {name: [value for at, value in samples if started < at < ended] for name, samples in recorded.items()}
    return during | {"memory": memory}


def type_queries(session):
    for query in QUERIES:
        session.send([*query, CLEAR], TYPING_GAP)


def hold_down(session):
    session.send([DOWN] * 200, REPEAT_GAP)


def run_probe(root, report):
    from memtui.engine import Library
    from memtui.tui.app import MemtuiApp, Start
    from memtui.tui.screens.results import ResultsScreen
    from memtui.tui.widgets.document_view import DocumentView

    samples = {"key": [], "stall": [], "preview": []}
    began = {}

    def record(name, since):
        samples[name].append((time.monotonic(), (time.monotonic() - since) * 1000))

    def after(owner, method, name, is_wanted=lambda _self: True):
        """Stop the clock when the screen has been redrawn after this method."""
        original = getattr(owner, method)

        def wrapper(self, *args, **kwargs):
            original(self, *args, **kwargs)
            if name in began and is_wanted(self):
                self.call_after_refresh(record, name, began.pop(name))

        setattr(owner, method, wrapper)

    async def watch_the_loop():
        while app.return_code is None:
            due = time.monotonic() + 0.005
            await asyncio.sleep(0.005)
            record("stall", due)

    with Library.open(root) as library:
        settings = library.settings
        largest = max(library.memories(), key=lambda memory: os.path.getsize(library.root / memory.path))
    after(ResultsScreen, "show_rows", "key", lambda screen: screen.results.query == screen.box.input.value)
    after(DocumentView, "_go_to_target", "preview")
    app = MemtuiApp(Path(root), settings, Start())
    queue = app.turns.queue

    async def show_largest():
        from memtui.engine import Hit

        await app.screen.show_in_pane(None)
        sys.modules[DocumentView.__module__]._renderer.cache_clear()
        began["preview"] = time.monotonic()
        await app.screen.show_in_pane(Hit(largest))

    def note_key(event):
        if event.key == "f12":
            app.spawn(show_largest())
        elif event.is_printable:
            began.setdefault("key", time.monotonic())
        queue(event)

    app.turns.queue = note_key
    app.run(auto_pilot=lambda _pilot: watch_the_loop())
    samples["memory"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    Path(report).write_text(json.dumps(samples))
    os._exit(0)


def show(label, values):
    ordered = sorted(values)
    p50, p95 = (ordered[int(share * (len(ordered) - 1))] for share in (0.5, 0.95))
    print(f"{label}: median {p50:.0f} ms, p95 {p95:.0f} ms, worst {ordered[-1]:.0f} ms, of {len(ordered)}")


def show_stalls(label, stalls):
    print(f"{label}: longest stall {max(stalls):.0f} ms, {sum(stall > 50 for stall in stalls)} over 50 ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--probe", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.probe:
        run_probe(options.corpus, options.probe)
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(options.corpus, f"{scratch}/corpus")
        os.environ["XDG_DATA_HOME"] = f"{scratch}/data"
        subprocess.run([sys.executable, "-m", "memtui", "--root", root, "index"], check=True)
        first_paint(root, options.runs)
        typing = probed(root, "hybrid", type_queries)
        show("key to results, hybrid", typing["key"])
        show_stalls("typing", typing["stall"])
        print(f"peak memory with the model loaded: {typing['memory']:.0f} MB")
        show("preview of the largest file", probed(root, "hybrid", lambda s: s.send(["\x1b[24~"] * 10, 1.5))["preview"])
        show_stalls("Down held", probed(root, "hybrid", hold_down)["stall"])
        with closing(sqlite3.connect(f"{root}/.memtui/index.sqlite")) as index:
            index.executescript("DELETE FROM embeddings; DELETE FROM passages; DELETE FROM vectors")
        embedding = probed(root, "summaries", type_queries)
        show("key to results, while embedding", embedding["key"])
        show_stalls("typing while embedding", embedding["stall"])


if __name__ == "__main__":
    main()
