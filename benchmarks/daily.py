"""What daily use costs, each time as a ratio to a yardstick that is taken in the same run.

A clone's own last commits are replayed, so that the checks meet real changes.
"""

import shutil
import subprocess
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.corpora import copy_of, work_folder
from benchmarks.qmd import Qmd, add_qmd_argument
from benchmarks.report import machine, print_table
from benchmarks.speed import Cost, first_qmd_index, memtui, run
from benchmarks.synthetic import write_drifted_project
from memtui.engine import Library

PULLED_COMMITS = 10
REPLAYED_COMMITS = 7
ROUNDS = 5
SETTLING_SECONDS = 2.1
QUERY = "test coverage"
SMALL_PROJECT = 300

#: What was done, and its figure.
Row = tuple[str, str]


class Clone:
    """A copy of a repository, which starts some commits before its head."""

    def __init__(self, original: Path, work: Path) -> None:
        self.root = copy_of(original, work / original.name, with_git=True)
        count = PULLED_COMMITS + 2 * REPLAYED_COMMITS + 1
        self.commits = self.git(
            "rev-list", "--first-parent", f"--max-count={count}", "HEAD"
        ).split()
        self.advance()

    def git(self, *arguments: str, check: bool = True) -> str:
        identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
        command = [
            "git",
            "-C",
            str(self.root),
            *identity,
            "-c",
            "core.hooksPath=/dev/null",
            *arguments,
        ]
        return subprocess.run(command, capture_output=True, text=True, check=check).stdout.strip()

    def run(self, *arguments: str) -> Cost:
        return run(memtui(self.root, *arguments))

    def search(self) -> Cost:
        return self.run("search", "--mode", "keyword", "--json", QUERY)

    def settle(self) -> None:
        """Wait until a search no longer reads fresh notes again, which would flatter the ratios."""
        time.sleep(SETTLING_SECONDS)
        self.run("index", "--no-embed")

    def advance(self, count: int = 1) -> None:
        target = self.commits[-count]
        del self.commits[-count:]
        # A clone that lacks its largest files complains of them, and checks out the rest.
        self.git("checkout", "--force", "--detach", target, check=False)
        if self.git("rev-parse", "HEAD") != target:
            raise SystemExit(f"Git could not check out {target} in {self.root}.")

    def commit(self) -> None:
        """Commit what is staged. `git commit` refuses to in a clone that lacks a file."""
        tree = self.git("write-tree", "--missing-ok")
        self.git("reset", "--soft", self.git("commit-tree", tree, "-p", "HEAD", "-m", "Benchmark"))

    def after_commit(self, count: int = 1) -> Cost:
        self.advance(count)
        return self.run("check")

    def before_commit(self) -> Cost:
        self.advance()
        self.git("reset", "--soft", "HEAD~")
        return self._guard()

    def after_unrelated_commit(self) -> Cost:
        self._stage_unrelated()
        self.commit()
        return self.run("check")

    def before_unrelated_commit(self) -> Cost:
        self._stage_unrelated()
        return self._guard()

    def after_edit(self, note: str) -> Cost:
        with (self.root / note).open("a") as file:
            file.write("\nThe kiln is slow.\n\nRun `prepare_the_kiln()` from `README.md` first.\n")
        return self.run("check")

    def _guard(self) -> Cost:
        cost = self.run("check", "--since", "HEAD")
        self.commit()
        self.run("check")
        return cost

    def _stage_unrelated(self) -> None:
        with (self.root / "unrelated_work.py").open("a") as file:
            file.write("unrelated_value = 1\n")
        self.git("add", "unrelated_work.py")


def ratio(costs: list[Cost], yardsticks: list[Cost]) -> str:
    seconds, cpu_seconds = (median(cost[part] for cost in costs) for part in (0, 1))
    their_seconds, their_cpu = (median(cost[part] for cost in yardsticks) for part in (0, 1))
    return f"{seconds / their_seconds:.2f} ({cpu_seconds / their_cpu:.2f} CPU), {seconds:.2f} s"


def clone_rows(clone: Clone) -> Iterator[Row]:
    def against_search(*costs: Cost) -> str:
        clone.settle()
        return ratio(list(costs), [clone.search() for _ in range(ROUNDS)])

    clone.run("index", "--no-embed")
    with Library.open(clone.root) as library:
        notes = sorted(library.memories(), key=lambda memory: memory.path)
    note = notes[len(notes) // 2].path
    yield "notes; commits", f"{len(notes):,}; {int(clone.git('rev-list', '--count', 'HEAD')):,}"
    log = ["git", "-C", str(clone.root), "log", "--name-status", "-M"]
    yield (
        "first check, against git log (6)",
        ratio([clone.run("check")], [run(log) for _ in range(ROUNDS)]),
    )
    yield "check after a pull", against_search(clone.after_commit(PULLED_COMMITS))
    for work, trial in (
        ("check after a real commit (4)", clone.after_commit),
        ("guard of a real commit (4)", clone.before_commit),
        ("check after an unrelated commit (4)", clone.after_unrelated_commit),
        ("guard of an unrelated commit (4)", clone.before_unrelated_commit),
    ):
        yield work, against_search(*(trial() for _ in range(REPLAYED_COMMITS)))
    yield "check after an edit of a note", against_search(clone.after_edit(note))
    for work, arguments in (
        ("check with nothing new", ["check"]),
        (
            "cut --dry-run",
            ["cut", note, "--lines", str(_last_line(clone.root / note)), "--dry-run"],
        ),
        ("startup", ["startup"]),
        ("audit --next", ["audit", "--next"]),
    ):
        yield work, against_search(*(clone.run(*arguments) for _ in range(ROUNDS)))


def _last_line(file: Path) -> int:
    return file.read_bytes().count(b"\n")


def qmd_rows(project: Path, program: str, work: Path) -> Iterator[Row]:
    root = copy_of(project, work / f"{project.name}-beside-qmd", with_git=True)
    qmd = Qmd(program, root, work / f"{project.name}-qmd")
    same = Qmd(program, _indexed_files(root, work / f"{project.name}-same-files"), work / "qmd")
    ours, theirs, with_same_files = [], [], []
    for _ in range(ROUNDS):
        # Or the recovery copy would be restored.
        for earlier in (root / ".memtui", work.parent / "data"):
            shutil.rmtree(earlier, ignore_errors=True)
        ours.append(run(memtui(root, "index", "--no-embed")))
        theirs.append(first_qmd_index(qmd))
        with_same_files.append(first_qmd_index(same))
    yield "first index (1.0; 1.2 with skills and git)", ratio(ours, theirs)
    yield "first index, with qmd given the same files", ratio(ours, with_same_files)
    qmd.run(qmd.first_index)
    ours, theirs = [], []
    for _ in range(3 * ROUNDS):
        ours.append(run(memtui(root, "search", "--mode", "keyword", "--json", QUERY)))
        theirs.append(run(qmd.search(QUERY), qmd.environment))
    yield "keyword search (0.4; 0.5 with skills and git)", ratio(ours, theirs)


def _indexed_files(root: Path, folder: Path) -> Path:
    """Copy all that memtui indexes into one folder, since qmd passes over hidden ones."""
    folder.mkdir()
    with Library.open(root) as library:
        for memory in library.memories():
            shutil.copy(root / memory.path, folder / f"{memory.id}.md")
    return folder


def growth_rows(work: Path) -> Iterator[tuple[str, ...]]:
    """In generated projects, whose notes, code and commits all grow tenfold."""
    commands = {
        "first index": ["index", "--no-embed"],
        "first check": ["check"],
        "cleanup": ["cleanup", "--dry-run"],
    }
    roots = [work / "small", work / "large"]
    write_drifted_project(roots[0], SMALL_PROJECT)
    write_drifted_project(roots[1], 10 * SMALL_PROJECT)
    for name, arguments in commands.items():
        small, large = (run(memtui(root, *arguments)) for root in roots)
        yield name, ratio([large], [small]), f"{large.megabytes / small.megabytes:.1f}"


def print_by_project(title: str, columns: dict[str, dict[str, str]]) -> None:
    if columns:
        works = next(iter(columns.values()))
        print_table(
            (title, *columns),
            [(work, *(column[work] for column in columns.values())) for work in works],
        )


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.daily", description=__doc__)
    parser.add_argument(
        "clones", nargs="*", type=Path, help="repositories with memories; they are copied"
    )
    add_qmd_argument(parser)
    parser.add_argument(
        "--beside-qmd", nargs="+", type=Path, default=[], metavar="PROJECT", help="what qmd indexes"
    )
    options = parser.parse_args()
    if options.beside_qmd and not options.qmd:
        parser.error("--beside-qmd needs --qmd")
    print(f"{machine()}. Targets are in brackets.\n")
    with work_folder(None) as work:
        clones = {
            clone.name: dict(clone_rows(Clone(clone.resolve(), work))) for clone in options.clones
        }
        print_by_project("Against a keyword search", clones)
        peers = {
            project.name: dict(qmd_rows(project.resolve(), options.qmd, work))
            for project in options.beside_qmd
        }
        print_by_project("Against qmd", peers)
        print_table(("Ten times the files and commits (12)", "Time", "Memory"), growth_rows(work))


if __name__ == "__main__":
    main()
