"""A server keeps its listing, views and rules between calls, and still never gives what is stale."""

import json
import os
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from memtui.agents.hooks.served import ServedHooks
from memtui.engine import Background, Library
from memtui.engine.index import indexer, timed_refresh
from memtui.engine.recalling import Recall, view
from memtui.engine.sources import discovery, kept_listing
from tests.agents.harness import event, hook, in_process

NOTE = "memory/ops/pool.md"
RULE = "Always restart the workers after a change to `src/pool.py`.\n"
OTHER_RULE = RULE.replace("restart", "silence")


@pytest.fixture(autouse=True)
def _settling_at_once(monkeypatch):
    monkeypatch.setattr(kept_listing, "_SETTLED_SECONDS", 0.02)
    monkeypatch.setattr(indexer, "_RACY_SECONDS", 0.02)


class Served:
    """Sends each event as the first of a new session."""

    def __init__(self, project):
        self.project = project
        self.hooks = ServedHooks(project.root, None)
        self.sessions = 0

    def send(self, name, client="claude", **fields):
        self.sessions += 1
        values = event(name, f"s{self.sessions}", cwd=str(self.project.root), **fields)
        reply = json.loads(self.hooks.answer(json.loads(values) | {"client": client}, {}))
        return reply["hookSpecificOutput"]["additionalContext"] if reply else ""

    def edit(self):
        return self.send("PreToolUse", tool_name="Edit", tool_input={"file_path": "src/pool.py"})

    def warm_up(self):
        for _ in range(3):
            time.sleep(0.05)
            context = self.edit()
        return context

    def close(self):
        self.hooks.close()


@pytest.fixture
def served(project):
    project.write("src/pool.py", "SIZE = 1\n")
    project.write(NOTE, RULE)
    with closing(Served(project)) as served:
        yield served


def counting(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)

    def counted(*arguments, **options):
        calls.append(arguments)
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, counted)
    return calls


def test_with_nothing_new_no_folder_is_listed_and_no_note_screened(served, monkeypatch):
    walks = counting(monkeypatch, discovery._Walker, "list_all")
    screenings = counting(monkeypatch, view, "mask_credentials")
    assert "restart" in served.warm_up() and walks and screenings
    walks.clear()
    screenings.clear()
    assert "restart" in served.edit()
    assert walks == screenings == []


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(project, served):
    served.warm_up()
    before = os.stat(project.root / NOTE)
    with open(project.root / NOTE, "r+", newline="") as file:
        file.write(OTHER_RULE)
    os.utime(project.root / NOTE, ns=(before.st_atime_ns, before.st_mtime_ns))
    context = served.edit()
    assert "silence" in context and "restart" not in context


@pytest.mark.parametrize("change", ["private", "deleted", "moved out"])
def test_a_note_that_has_just_been_withdrawn_is_not_given(project, served, change):
    assert "restart" in served.warm_up()
    if change == "private":
        project.write(NOTE, f"---\nsensitivity: private\n---\n{RULE}")
    elif change == "deleted":
        (project.root / NOTE).unlink()
    else:
        (project.root / "memory/ops").rename(project.root / "src/ops")
    assert served.edit() == ""


@pytest.mark.parametrize(
    "path", ["memory/ops/new.md", "memory/new/deep/a.md", "specs/one/memory/a.md", "src/AGENTS.md"]
)
def test_a_new_note_is_given_at_once(project, served, path):
    project.write("CLAUDE.md", "Be brief.\n")
    served.warm_up()
    project.write(path, OTHER_RULE)
    assert "silence" in served.edit()


def test_a_tool_sees_a_new_note_and_a_private_one_at_once(project, served):
    with in_process(project) as agent:
        for _ in range(3):
            time.sleep(0.05)
            assert agent("memory_search", query="workers")["total"] == 1
        project.write("memory/ops/new.md", OTHER_RULE)
        assert agent("memory_search", query="workers")["total"] == 2
        time.sleep(0.05)
        agent("memory_stats")
        project.write(NOTE, f"---\nsensitivity: private\n---\n{RULE}")
        assert agent("memory_search", query="workers")["total"] == 1


def test_a_source_that_is_added_meanwhile_is_read_and_the_store_stays_open(
    project, served, tmp_path, monkeypatch
):
    served.warm_up()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/pool.md").write_text(OTHER_RULE)
    assert project.run("sources", "add", tmp_path / "elsewhere").code == 0
    assert "silence" in served.edit()
    openings = counting(monkeypatch, Library, "open")
    assert "silence" in served.edit() and openings == []


def test_a_rule_that_the_client_now_loads_is_no_longer_given(project, served):
    project.write("CLAUDE.md", "Be brief.\n")
    project.write("src/AGENTS.md", "Amounts are integer pence.\n")
    served.send("UserPromptSubmit", prompt="go on")
    assert "pence" in served.warm_up()
    project.write("CLAUDE.md", "Be brief.\n\nAmounts are integer pence.\n")
    assert "pence" not in served.edit()


def test_a_rule_that_the_users_own_file_has_lost_is_given_in_the_next_session(project, served):
    own = Path.home() / ".claude/CLAUDE.md"
    own.parent.mkdir(exist_ok=True)
    own.write_text("Amounts are integer pence.\n")
    project.write("CLAUDE.md", "Be brief.\n")
    project.write("src/AGENTS.md", "Amounts are integer pence.\n")
    assert "pence" not in served.warm_up()
    own.write_text("Prices include tax.\n")
    served.send("UserPromptSubmit", prompt="go on")
    assert "pence" in served.edit()


def test_an_index_of_notes_is_not_given_while_the_index_lags(project, monkeypatch):
    project.write("memory/MEMORY.md", "- [Vault](vault.md): the quokka harbour code\n")
    project.write("memory/vault.md", "# Vault\n\nIt opens at noon.\n")
    prompt = {"prompt": "quokka harbour code"}
    assert "quokka" in hook(project, "UserPromptSubmit", **prompt)
    project.write("memory/vault.md", "---\nsensitivity: private\n---\n# Vault\n")
    monkeypatch.setattr(timed_refresh, "_LISTING_SECONDS", -1000)
    assert hook(project, "UserPromptSubmit", session="s2", **prompt) == ""


def test_the_background_checks_nothing_during_a_call_and_goes_on_after_it(project, monkeypatch):
    monkeypatch.setattr("memtui.engine.background._SETTLE_SECONDS", 0.02)
    project.write(NOTE, RULE)
    is_paused, is_checked, pause = threading.Event(), threading.Event(), ExitStack()

    def listen(activity):
        if activity.kind == "indexed":  # a check can start only after this
            pause.enter_context(background.paused())
            is_paused.set()
        elif activity.kind == "checked":
            is_checked.set()

    background = Background(lambda: Library.open(project.root), listen, download=False)
    background.start()
    try:
        assert is_paused.wait(60)
        assert not is_checked.wait(0.5)
        pause.close()
        assert is_checked.wait(60)
    finally:
        background.stop(10)


def test_getting_ready_after_a_prompt_gives_and_counts_nothing(project, served, monkeypatch):
    project.write("CLAUDE.md", "Be brief.\n")
    project.write("src/AGENTS.md", "Amounts are integer pence.\n")
    trials = counting(monkeypatch, Recall, "on_tool")
    assert served.send("UserPromptSubmit", prompt="go on") == ""
    for _ in range(3000):
        if trials:
            break
        time.sleep(0.01)
    assert trials and project.open().catalog.agent_use() == {}
    served.sessions -= 1
    context = served.edit()
    assert "restart" in context and "pence" in context
