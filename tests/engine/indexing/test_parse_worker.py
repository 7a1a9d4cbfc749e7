"""The second process that parses a large import must change nothing but the time."""

import pytest

from memtui.engine.indexing import parse_worker
from memtui.engine.indexing.parse_worker import FileToParse, ParseWorker
from memtui.engine.parsing.parser import parse_memory


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(parse_worker, "MIN_FILES", 1)
    monkeypatch.setattr(parse_worker, "_OWN_FIRST", 0)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    for name in "abcd":
        (tmp_path / name).write_text(f"# Note {name}\n\nText.")
    return [FileToParse(name, str(tmp_path / name), 0.0) for name in ("a", "b", "missing", "c", "d")]


def test_it_gives_what_parsing_here_would_and_only_for_the_same_bytes(files):
    with ParseWorker(files, 800, 1000) as ahead:
        assert ahead.take("b", b"# Note b\n\nText.") == parse_memory(b"# Note b\n\nText.", "b", 0.0, 800)
        assert ahead.take("missing", b"It has appeared since.") is None
        assert ahead.take("c", b"It has changed since.") is None
        assert ahead.take("d", b"# Note d\n\nText.").metadata.title == "Note d"


def test_a_file_left_to_the_caller_does_not_use_up_the_others(files, monkeypatch):
    monkeypatch.setattr(parse_worker, "_OWN_EVERY", 2)
    with ParseWorker(files, 800, 1000) as ahead:
        assert ahead.take("b", b"# Note b\n\nText.") is None
        assert ahead.take("d", b"# Note d\n\nText.").metadata.title == "Note d"


@pytest.mark.parametrize("program", ["false", "/nowhere/python"])
def test_a_child_that_fails_leaves_the_work_to_the_caller(files, monkeypatch, program):
    monkeypatch.setattr("sys.executable", program)
    with ParseWorker(files, 800, 1000) as ahead:
        assert ahead.take("a", b"# Note a\n\nText.") is None


def test_the_child_ends_with_the_work(files):
    with ParseWorker(files * 5000, 800, 1000) as ahead:
        child = ahead._child
        assert child.poll() is None
    assert child.poll() is not None
