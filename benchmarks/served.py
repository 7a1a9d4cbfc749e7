"""How long an agent waits for the running server: at rest, and after the project has changed.

Each hook is timed in turn with the hook's own process, and each tool with a keyword search.
"""

import json
import subprocess
import sys
import time
import uuid
from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.corpora import add_corpus_arguments, copy_of, work_folder
from benchmarks.report import machine, print_table
from memtui.agents.clients.base import HOOK_TOOL_PREFIX
from memtui.engine import Library

MEMTUI = str(Path(sys.executable).with_name("memtui"))
PULLED_COMMITS = 10
QUERY = "how are the tests run"
# Of a hundred a second.
IDLE_TICKS = 15
# Longer than the server waits after a change before it checks the notes.
IDLE_SECONDS = 2.5
# About the least that a model takes between two calls of a tool.
TURN_SECONDS = 1.0

Json = dict[str, Any]


def edit_of(path: str) -> Json:
    return {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": path}}


PROMPT = {"hook_event_name": "UserPromptSubmit", "prompt": "bump the copyright year in the footer"}
EDIT = edit_of("uncited/a1.py")
COMMAND = EDIT | {"tool_name": "Bash", "tool_input": {"command": "uncited run -v"}}
#: An event without it is a new session's first.
SAME_SESSION = {"session_id": "benchmark"}


class Server:
    """`memtui mcp`, spoken to without a client library, whose own time would be counted."""

    def __init__(self, project: Path) -> None:
        command = [MEMTUI, "mcp", "--root", str(project)]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        client = {"name": "benchmark", "version": "1"}
        self.send(
            "initialize",
            {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        )

    def hook(self, event: Json) -> str:
        name = f"{HOOK_TOOL_PREFIX}{event['hook_event_name']}"
        return self.call(name, event | {"client": "claude"})

    def call(self, tool: str, arguments: Json) -> str:
        result = self.send("tools/call", {"name": tool, "arguments": arguments})
        return str(result["content"][0]["text"])

    def send(self, method: str, params: Json) -> Json:
        assert self.process.stdin and self.process.stdout
        request = {"jsonrpc": "2.0", "id": uuid.uuid4().hex, "method": method, "params": params}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        result: Json | None = json.loads(line).get("result")
        if result is None or result.get("isError"):
            raise SystemExit(f"The server answered {line}")
        return result

    def wait_until_idle(self) -> None:
        """Until it has done what it does unasked: index, embed, and check the notes."""
        stat = Path(f"/proc/{self.process.pid}/stat")
        earlier = -IDLE_TICKS
        while (ticks := sum(map(int, stat.read_text().split()[13:17]))) - earlier >= IDLE_TICKS:
            earlier = ticks
            time.sleep(IDLE_SECONDS)

    def close(self) -> None:
        self.process.communicate()


class Trial:
    """A project with its server, and the changes that a day brings to it."""

    def __init__(self, project: Path) -> None:
        self.project = project
        with Library.open(project) as library:
            cited = Counter(row[3] for row in library.catalog.labelled_between(["cites"], "a", "z"))
            notes = [file for file in library.catalog.files() if "memor" in file.path]
        code = [path for path, _ in cited.most_common() if path.endswith((".py", ".js", ".ts"))]
        self.most_cited = code[0]
        self.other_cited = cycle(code[1:])
        self.note = notes[len(notes) // 2]
        self.note_text = (project / self.note.path).read_bytes()
        self.head = self.git("rev-parse", "HEAD") if (project / ".git").exists() else ""
        self.server = Server(project)
        self.server.wait_until_idle()

    def close(self) -> None:
        """Leave the project as it was found."""
        self.server.close()
        (self.project / self.note.path).write_bytes(self.note_text)
        if self.head:
            self.git("checkout", "--force", "--detach", self.head)

    def restart(self) -> None:
        """Start a new server, and give it a session's first prompt."""
        self.server.close()
        self.server = Server(self.project)
        self.server.wait_until_idle()
        self.by_server(PROMPT)
        time.sleep(TURN_SECONDS)

    def changes(self) -> dict[str, Callable[[], None]]:
        changes = {"an edit of a note": self.edit_note}
        if self.head:
            changes |= {"a commit": self.commit, "a pull": self.pull}
        return changes

    def edit_note(self) -> None:
        with (self.project / self.note.path).open("a") as file:
            file.write(f"\nThe kiln {uuid.uuid4().hex[:6]} is slow.\n")

    def commit(self) -> None:
        with (self.project / "unrelated_work.py").open("a") as file:
            file.write("unrelated_value = 1\n")
        self.git("add", "unrelated_work.py")
        tree = self.git("write-tree", "--missing-ok")
        self.git("reset", "--soft", self.git("commit-tree", tree, "-p", "HEAD", "-m", "Benchmark"))

    def pull(self) -> None:
        """Go back some commits, wait for the server to follow, and come forward again."""
        self.git("checkout", "--force", "--detach", f"{self.head}~{PULLED_COMMITS}")
        self.server.wait_until_idle()
        self.git("checkout", "--force", "--detach", self.head)

    def git(self, *arguments: str) -> str:
        # A clone that lacks its largest files complains of them, and does the rest.
        settings = ("user.name=Benchmark", "user.email=b@example.com", "core.hooksPath=/dev/null")
        command = ["git", *(word for setting in settings for word in ("-c", setting)), *arguments]
        done = subprocess.run(command, cwd=self.project, capture_output=True, text=True)
        return done.stdout.strip()

    def by_process(self, event: Json) -> str:
        command = [MEMTUI, "hook", "--root", str(self.project)]
        text = json.dumps(self._filled(event))
        return subprocess.run(command, input=text, text=True, capture_output=True).stdout

    def by_server(self, event: Json) -> str:
        return self.server.hook(self._filled(event))

    def keyword_search(self) -> str:
        command = [MEMTUI, "search", "--root", str(self.project), "--mode", "keyword", QUERY]
        return subprocess.run(command, text=True, capture_output=True).stdout

    def _filled(self, event: Json) -> Json:
        return {"session_id": uuid.uuid4().hex, "cwd": str(self.project)} | event


def timed(work: Callable[[], str]) -> tuple[float, str]:
    started = time.perf_counter()
    reply = work()
    return time.perf_counter() - started, reply


def hook_row(
    trial: Trial, events: list[Json], before: Callable[[], None] = lambda: None
) -> tuple[str, ...]:
    """The medians of both ways for these events. `before` comes before each call."""
    seconds = defaultdict(list)
    spoke = 0
    for event in events:
        replies = set()
        for way in (trial.by_process, trial.by_server):
            before()
            took, reply = timed(partial(way, event))
            seconds[way].append(took)
            replies.add("additionalContext" in reply)
        if len(replies) > 1:
            print(f"Only one of the two ways gave a memory for {event}.", file=sys.stderr)
        spoke += replies == {True}
    own, served = median(seconds[trial.by_process]), median(seconds[trial.by_server])
    times = f"{own * 1000:.0f} ms", f"{served * 1000:.1f} ms", f"{served / own:.2f}"
    return f"{spoke} of {len(events)}", *times


def hook_rows(trial: Trial, runs: int, changed_runs: int) -> Iterator[tuple[str, ...]]:
    cited = edit_of(trial.most_cited)
    for event in (PROMPT, EDIT, COMMAND):
        trial.by_server(event | SAME_SESSION)
    yield "An edit with nothing to say", *hook_row(trial, [EDIT | SAME_SESSION] * runs)
    yield "A command with nothing to say", *hook_row(trial, [COMMAND | SAME_SESSION] * runs)
    yield "A session's first edit", *hook_row(trial, [EDIT] * runs)
    others = [edit_of(next(trial.other_cited)) for _ in range(runs)]
    yield "An edit of a cited file, another each time", *hook_row(trial, others)
    yield "An edit of the most cited file", *hook_row(trial, [cited] * runs)
    yield "A prompt with nothing to say", *hook_row(trial, [PROMPT | SAME_SESSION] * runs)
    yield (
        "A prompt that brings memories",
        *hook_row(trial, [PROMPT | {"prompt": trial.note.title}] * runs),
    )
    if not changed_runs:
        return
    firsts = [edit_of(next(trial.other_cited)) for _ in range(changed_runs)]
    yield "A cited file, as a new server's first edit", *hook_row(trial, firsts, trial.restart)
    for name, change in trial.changes().items():
        for when, pause in (("at once", 0.0), ("a second later", TURN_SECONDS)):
            before = partial(change_at_rest, trial, change, pause)
            row = hook_row(trial, [cited] * changed_runs, before)
            yield f"The most cited file after {name}, {when}", *row


def change_at_rest(trial: Trial, change: Callable[[], None], pause: float) -> None:
    trial.server.wait_until_idle()
    change()
    time.sleep(pause)


def tool_calls(trial: Trial) -> dict[str, Callable[[], str]]:
    call = trial.server.call

    def query() -> str:
        return f"{QUERY} for {next(trial.other_cited)}"  # the server keeps its last ranking

    def save() -> str:
        reply = call("memory_save", {"content": f"Kiln {uuid.uuid4().hex} is slow."})
        saved.append(json.loads(reply)["id"])
        return reply

    saved: list[int] = []
    return {
        "A prompt's hook": lambda: trial.by_server(PROMPT | SAME_SESSION | {"prompt": query()}),
        "memory_search": lambda: call("memory_search", {"query": query()}),
        "The same with a budget": lambda: call("memory_search", {"query": query(), "budget": 1000}),
        "memory_recall": lambda: call("memory_recall", {"query": query()}),
        "memory_load": lambda: call("memory_load", {"memoryId": trial.note.id}),
        "memory_list": lambda: call("memory_list", {}),
        "memory_stats": lambda: call("memory_stats", {}),
        "memory_save": save,
        "memory_delete": lambda: call("memory_delete", {"id": saved.pop()}),
    }


def print_tool_times(trial: Trial, runs: int) -> None:
    calls = tool_calls(trial)
    search = median(timed(trial.keyword_search)[0] for _ in range(runs))
    trial.server.wait_until_idle()
    rounds = [[timed(call)[0] for call in calls.values()] for _ in range(runs)]
    columns = {"At rest": [median(seconds) for seconds in zip(*rounds, strict=True)]}
    for name, change in trial.changes().items():
        change_at_rest(trial, change, TURN_SECONDS)
        columns[f"After {name}"] = [timed(call)[0] for call in calls.values()]
    rows = [
        (name, *(f"{column[number] / search:.2f}" for column in columns.values()))
        for number, name in enumerate(calls)
    ]
    print_table((f"Against a keyword search of {search * 1000:.0f} ms", *columns), rows)


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.served", description=__doc__)
    add_corpus_arguments(parser)
    parser.add_argument("--runs", type=int, default=11, help="of each call at rest")
    parser.add_argument(
        "--changed-runs", type=int, default=3, help="of each hook after a change; 0 for none"
    )
    options = parser.parse_args()
    with work_folder(options.work) as work:
        project = copy_of(options.corpus, work / options.corpus.name, with_git=True)
        with closing(Trial(project)) as trial:
            print(machine() + "\n")
            columns = ("Hook", "Speaks", "Its own process", "Through the server", "Ratio")
            print_table(columns, hook_rows(trial, options.runs, options.changed_runs))
            print_tool_times(trial, options.runs)


if __name__ == "__main__":
    main()
