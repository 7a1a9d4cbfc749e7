"""The second process that parses a large import must change nothing but the time."""

import pytest

from memtui.engine.indexing import parse_worker
from memtui.engine.indexing.parse_worker import FileToParse, ParseWorker
from memtui.engine.parsing.parser import content_hash, parse_memory


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(parse_worker, "MIN_FILES", 1)
    monkeypatch.setattr(parse_worker, "_FILES_AHEAD", 0)  # the caller leaves every file to the child
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    for name in "abcd":
        (tmp_path / name).write_text(f"# Note {name}\n\nText.")
    return [FileToParse(name, str(tmp_path / name), 0.0) for name in ("a", "b", "missing", "c", "d")]


def test_it_gives_what_parsing_here_would_and_only_for_the_same_bytes(files):
    with ParseWorker(files, 800, 1000) as ahead:
        assert ahead.take("b", content_hash(b"# Note b\n\nText.")) == parse_memory(b"# Note b\n\nText.", "b", 0.0, 800)
        assert ahead.take("missing", content_hash(b"It has appeared since.")) is None
        assert ahead.take("c", content_hash(b"It has changed since.")) is None
        assert ahead.take("d", content_hash(b"# Note d\n\nText.")).metadata.title == "Note d"


def test_the_caller_parses_while_the_child_is_slow(files, monkeypatch, tmp_path):
    monkeypatch.setattr(parse_worker, "_FILES_AHEAD", 200)
    sleeper = tmp_path / "sleeper"
    sleeper.write_text("#!/bin/sh\nexec sleep 600\n")
    sleeper.chmod(0o755)
    monkeypatch.setattr("sys.executable", str(sleeper))
    with ParseWorker(files, 800, 1000) as ahead:
        titles = [ahead.take(name, content_hash((tmp_path / name).read_bytes())).metadata.title for name in "abcd"]
    assert titles == ["Note a", "Note b", "Note c", "Note d"]


def test_each_file_is_delivered_whichever_process_takes_it(files, monkeypatch, tmp_path):
    monkeypatch.setattr(parse_worker, "_FILES_AHEAD", 3)
    many = [FileToParse(f"note-{number}", str(tmp_path / "a"), 0.0) for number in range(1500)]
    with ParseWorker(many, 800, 1000) as ahead:
        assert all(ahead.take(file.path, content_hash(b"# Note a\n\nText.")) for file in many)


@pytest.mark.parametrize("program", ["false", "/nowhere/python"])
def test_a_child_that_fails_leaves_the_work_to_the_caller(files, monkeypatch, program):
    monkeypatch.setattr("sys.executable", program)
    with ParseWorker(files, 800, 1000) as ahead:
        assert ahead.take("a", content_hash(b"# Note a\n\nText.")) is None


def test_the_child_ends_with_the_work(files):
    with ParseWorker(files * 5000, 800, 1000) as ahead:
        child = ahead._child
        assert child.poll() is None
    assert child.poll() is not None
