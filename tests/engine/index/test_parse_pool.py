"""Many files are parsed by worker processes, with the same result."""

import multiprocessing
import os
import subprocess
import sys

import pytest

from memtui.engine.index import indexer, parse_pool
from memtui.engine.index.parse_pool import FEWEST_BYTES

NOTES = 200
PADDING = " " * (FEWEST_BYTES // NOTES)

pytestmark = pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="one core has no workers")


@pytest.fixture
def parsed_here(project, monkeypatch):
    """A project of many notes, and the paths of those that this process parses."""
    for number in range(NOTES):
        project.write(
            f"memory/{number:03}.md",
            f"# Kiln {number}\n\nFire `src/kiln{number}.py` slowly.\n{PADDING}",
        )
    project.write("memory/100-binary.md", bytes(range(256)))
    paths = []
    real = indexer.parse_memory

    def recording(data, path, *rest):
        paths.append(path)
        return real(data, path, *rest)

    monkeypatch.setattr(indexer, "parse_memory", recording)
    monkeypatch.setattr(parse_pool, "parse_memory", recording)
    return paths


def indexed(library):
    tables = ("chunks", "labels", "details")
    return [
        sorted(map(tuple, library.store.index.execute(f"SELECT * FROM {table}")))
        for table in tables
    ]


def test_workers_give_the_same_index(project, parsed_here):
    result = project.run("index", "--no-embed")
    assert "100-binary.md" in result.err
    assert len(parsed_here) < NOTES / 2
    assert not multiprocessing.active_children()

    library = project.open()
    by_workers = indexed(library)
    library.index.rebuild()
    assert len(parsed_here) > NOTES  # a library starts no workers by itself
    assert indexed(library) == by_workers


def test_indexing_goes_on_when_the_workers_are_killed(project, parsed_here, monkeypatch):
    real = indexer._Indexer._read_batch

    def killing(*arguments):
        for worker in multiprocessing.active_children():
            worker.kill()
        return real(*arguments)

    monkeypatch.setattr(indexer._Indexer, "_read_batch", killing)
    assert project.run("index", "--no-embed", "--json").json["memories"] == NOTES
    assert len(parsed_here) > NOTES / 2


def test_workers_run_neither_the_main_script_nor_the_projects_code(project, parsed_here, tmp_path):
    project.write("multiprocessing.py", "open('imported', 'w').close()\n")
    script = tmp_path / "wrapper.py"
    script.write_text(
        "print('started')\nfrom memtui.cli.main import main\nmain(['index', '--no-embed'])\n"
    )
    done = subprocess.run(
        [sys.executable, script], cwd=project.root, capture_output=True, text=True
    )
    assert done.stdout.count("started") == 1
    assert f"{NOTES} added" in done.stdout
    assert not (project.root / "imported").exists()
