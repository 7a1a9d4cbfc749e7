import threading
from itertools import islice

import pytest

from memtui.engine import Background, Library
from memtui.engine.base.progress import stage
from memtui.engine.index.watching import hints
from tests.terminal import PATIENCE


def start_work(background, project):
    """Returns an event that is set once the work has got past its first step."""
    has_gone_on = threading.Event()

    def work():
        with Library.open(project.root) as library, background.giving_way(library), stage("Work"):
            has_gone_on.set()

    threading.Thread(target=work).start()
    return has_gone_on


def test_work_that_gives_way_rests_until_the_pause_is_over(project):
    background = Background(project.open, print, download=False)
    with background.paused():
        has_gone_on = start_work(background, project)
        assert not has_gone_on.wait(0.3)
    assert has_gone_on.wait(PATIENCE)


def test_a_call_that_waits_for_paused_work_does_not_wait_for_ever(project, monkeypatch):
    monkeypatch.setattr("memtui.engine.background._LONGEST_PAUSE", 0.05)
    background = Background(project.open, print, download=False)
    with background.paused():
        assert start_work(background, project).wait(PATIENCE)


@pytest.mark.parametrize("path", ["CLAUDE.md", "AGENTS.md", "web/AGENTS.md"])
@pytest.mark.parametrize("folder", [[], ["memory/kiln.md"]])
def test_an_edit_of_an_instruction_file_is_noticed_at_the_next_tick(project, path, folder):
    for name in ("CLAUDE.md", "web/AGENTS.md", *folder):
        project.write(name, "Be brief.\n")
    ticks = hints(project.open().store, threading.Event())
    assert list(islice(ticks, 2)) == [None, []]
    project.write(path, "Be very brief.\n")
    assert next(ticks) == [path]
