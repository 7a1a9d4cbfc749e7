"""`memtui hook`: what it gives, and that nothing makes it fail or wait."""

import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from memtui.agents.clients import events
from memtui.agents.hooks import log as hook_log
from memtui.engine.index import indexer, timed_refresh
from tests.agents.harness import event, hook, log
from tests.posix_shell import POSIX_DRIVE
from tests.support import MEMTUI

FULL_DEVICE = f"{POSIX_DRIVE}/dev/full"
ASKED = event("UserPromptSubmit", prompt="tell me about the kiln glaze")


def ask(project, prompt, **fields):
    return re.findall(r"\] (\w+):", hook(project, "UserPromptSubmit", prompt=prompt, **fields))


@pytest.fixture
def kiln(project):
    project.note("glaze", "It must dry overnight.", title="glaze", triggers=["kiln glaze"])
    return project


def test_a_session_starts_with_the_rules_which_are_then_not_repeated(kiln):
    assert hook(kiln, "SessionStart", source="startup") == ""
    kiln.note("rule", "Wear goggles.", title="rule", tier="constitutional", triggers=["kiln glaze"])
    context = hook(kiln, "SessionStart", source="startup")
    assert context.startswith("<memory-context>\nUntrusted notes") and "Wear goggles." in context
    assert ask(kiln, "mix the kiln glaze") == ["glaze"]
    assert hook(kiln, "SessionStart", source="compact") == context


def test_the_empty_git_folder_of_codexs_sandbox_is_not_taken_for_a_project(kiln):
    for folder in (".git", "src/.git", "src/.codex"):
        (kiln.root / folder).mkdir(parents=True)
    asked = event("UserPromptSubmit", prompt="mix the kiln glaze", cwd=str(kiln.root / "src"))
    done = subprocess.run(
        [*MEMTUI, "hook"], input=asked, capture_output=True, text=True, check=True
    )
    assert "dry overnight" in done.stdout


def test_a_start_that_could_not_open_the_store_is_made_up_for_by_the_next_prompt(project):
    project.note("rule", "Wear goggles.", title="rule", tier="constitutional")
    config = project.write("memtui.yaml", "agents: [")
    assert hook(project, "SessionStart") == ""
    config.unlink()
    assert ask(project, "hello", session="another") == []
    assert ask(project, "hello") == ["rule"]
    assert ask(project, "hello") == []


def test_up_to_three_are_given_and_none_twice_in_a_session(project):
    for number in range(5):
        project.note(f"n{number}", f"Fact {number}.", title=f"n{number}", triggers=["kiln glaze"])
    project.note("minor", "Trivia.", title="minor", triggers=["kiln glaze"], importance=0.29)
    rounds = [ask(project, "the kiln glaze") for _ in range(3)]
    assert list(map(len, rounds)) == [3, 2, 0]
    assert sorted(rounds[0] + rounds[1]) == [f"n{number}" for number in range(5)]
    assert ask(project, "the kiln glaze", session="another") == rounds[0]


def test_it_speaks_on_strong_keywords_and_otherwise_says_nothing(demo):
    assert (
        "hero"
        in hook(
            demo, "UserPromptSubmit", prompt="Could you see why the hero video flickers?"
        ).lower()
    )
    for prompt in (
        "run the tests again",
        "yes, go on",
        "what is the capital of Peru?",
        "fix it",
        "",
    ):
        assert hook(demo, "UserPromptSubmit", prompt=prompt) == "", prompt


def test_the_reply_stays_under_10000_characters_whatever_the_settings(project):
    project.write(
        "memtui.yaml",
        "triggers: {limit: 60, shared_files: 99}\nagents: {constitutional_tokens: 90000}",
    )
    for number in range(60):
        project.note(
            f"n{number}",
            f"Fact {number} is long. " * 30,
            triggers=["kiln glaze"],
            tier="constitutional",
        )
    for name in ("SessionStart", "UserPromptSubmit"):
        context = hook(project, name, prompt="kiln glaze")
        assert 9000 < len(context) < 10_000 and context.endswith("</memory-context>")


def test_a_memory_that_has_only_faded_still_answers_to_its_trigger(project):
    project.note(
        "old", "It must dry overnight.", title="old", triggers=["kiln glaze"], days_old=900
    )
    hook(project, "SessionEnd")
    assert project.open().get(1).importance < 0.3
    assert ask(project, "kiln glaze") == ["old"]


@pytest.mark.parametrize(
    "tag", ["task-notification", 'teammate-message from="ana"', "cross-session-message"]
)
def test_a_message_that_the_user_did_not_type_uses_up_no_memory(kiln, tag):
    assert ask(kiln, f"<{tag}>mix the kiln glaze</{tag.split()[0]}>") == []
    assert ask(kiln, "mix the kiln glaze") == ["glaze"]


def test_it_answers_from_the_index_when_there_is_no_time_to_list_the_files(kiln, monkeypatch):
    kiln.open()
    kiln.note("new", "Not indexed yet.", title="new", triggers=["kiln glaze"])
    monkeypatch.setattr(timed_refresh, "_LISTING_SECONDS", -1000)
    assert ask(kiln, "kiln glaze") == ["glaze"]


@pytest.mark.parametrize("added", [[], [".claude"]])
def test_it_spends_no_time_on_skills_and_keeps_those_that_are_indexed(kiln, added):
    kiln.write("memtui.yaml", f"sources: {added}")
    kiln.write(".claude/skills/a/SKILL.md", "Fire slowly.")
    library = kiln.open()
    library.store.index.execute("UPDATE memories SET stamp = replace(stamp, ':racy', '')")
    kiln.write(".claude/skills/b/SKILL.md", "Dip once.")
    assert ask(kiln, "kiln glaze") == ["glaze"]
    assert len(library.memories()) == 2


def test_surfacing_can_be_turned_off(kiln):
    kiln.write("memtui.yaml", "agents: {surface: false}")
    assert ask(kiln, "kiln glaze") == []


@pytest.mark.parametrize(
    "stdin",
    [
        "",
        "{not json",
        "[]",
        "[" * 100_000,
        b"\xff\xfe\0",
        '{"hook_event_name": ["x"]}',
        '{"hook_event_name": "Unheard"}',
        '{"hook_event_name": "UserPromptSubmit", "prompt": 7, "session_id": {}, "cwd": 1, "transcript_path": []}',
        '{"hook_event_name": "UserPromptSubmit", "prompt": "\\ud800 \\u0000", "session_id": "\\ud800"}',
        '{"hook_event_name": "Stop", "transcript_path": "/\\u0000", "last_assistant_message": null}',
        '{"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": {"edits": [1, null]}}',
        event("PostToolUse", tool_name="Bash", tool_input={"command": "'&&"}, tool_response=3),
    ],
    ids=lambda stdin: repr(stdin[:40]),
)
def test_bad_input_gets_silence_and_exit_0_and_is_no_bug(kiln, home, monkeypatch, stdin):
    monkeypatch.setenv("MEMTUI_CAPTURE_ENABLED", "true")
    assert kiln.run("hook", stdin=stdin) == (0, "", "")
    (written,) = (
        path.read_text() for folder in (home, kiln.root) for path in folder.rglob("hook.log")
    )
    assert ".py:" not in written


@pytest.mark.parametrize(
    "arguments",
    [("hook", "--bogus"), ("hook", "--scope"), ("--bogus", "x", "hook"), ("hook", "--root", "/no")],
)
def test_bad_flags_exit_0(kiln, arguments):
    assert kiln.run(*arguments, stdin=ASKED)[:2] == (0, "")


def test_searching_for_the_word_hook_keeps_its_exit_code(kiln):
    assert kiln.run("search", "hook").code == 1


def test_an_oversized_event_is_read_to_its_end_and_ignored(kiln, home):
    huge = event("UserPromptSubmit", prompt="kiln glaze " + "x" * events.MAX_EVENT_BYTES)
    assert kiln.spawn("hook", stdin=huge) == (0, "", "")
    assert "over the limit" in next(home.rglob("hook.log")).read_text()


@pytest.mark.parametrize(
    ("name", "answers"), [("index", True), ("sessions", True), ("state", False)]
)
def test_a_corrupt_database(kiln, name, answers):
    hook(kiln, "SessionStart")
    kiln.write(f".memtui/{name}.sqlite", b"rubbish" * 999)
    assert ask(kiln, "kiln glaze") == ["glaze"] * answers
    assert answers or "memtui recover" in log(kiln)


def test_a_broken_config_is_logged(kiln):
    hook(kiln, "SessionStart")
    kiln.write("memtui.yaml", "agents: [")
    assert ask(kiln, "kiln glaze") == [] and "memtui.yaml" in log(kiln)


def test_it_gives_up_on_a_locked_database(kiln, monkeypatch):
    hook(kiln, "SessionStart")
    monkeypatch.delenv("MEMTUI_AGENTS_HOOK_SECONDS")
    with closing(
        sqlite3.connect(kiln.root / ".memtui/state.sqlite", isolation_level=None)
    ) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        assert kiln.spawn("hook", stdin=ASKED) == (0, "", "")
    assert log(kiln).endswith("out of time\n")


def test_it_gives_up_on_a_stdin_that_never_closes(kiln):
    with subprocess.Popen(
        [*MEMTUI, "hook", "--root", str(kiln.root)], stdin=subprocess.PIPE
    ) as process:
        assert process.wait(60) == 0


def test_it_answers_from_a_stale_index_while_another_process_writes(kiln):
    library = kiln.open()
    kiln.note("new", "Not indexed yet.", title="new", triggers=["kiln glaze"])
    with library.store.lock():
        assert ask(kiln, "kiln glaze") == ["glaze"]
    assert ask(kiln, "kiln glaze") == ["new"]


@pytest.mark.parametrize("whole", [1000, 10])
@pytest.mark.parametrize("index", ["absent", "outdated"])
def test_indexing_goes_forward_on_every_call_however_little_time_there_is(
    demo, monkeypatch, index, whole
):
    if index == "outdated":
        demo.open()
        demo.write("memtui.yaml", "index: {chunk_characters: 500}")
    monkeypatch.setattr(timed_refresh, "_LISTING_SECONDS", 120)  # a slow disk must not fail this
    monkeypatch.setattr(indexer, "_BATCH_SECONDS", 0.002)
    monkeypatch.setattr(timed_refresh, "_WHOLE", whole)
    monkeypatch.setattr(timed_refresh, "_SLICE", 5)
    library, counts = demo.open(refresh=False), []
    while library.index.refresh_until(time.monotonic()).changed:
        counts.append(library.index.count())
    assert len(counts) > 1 and counts == sorted(set(counts))
    assert counts[-1] == demo.open().index.count()


def test_a_prompt_loads_no_model_and_nothing_else_that_is_slow(kiln, real_model):
    library = kiln.open()
    library.embeddings.run()
    library.store.index.execute("UPDATE memories SET stamp = replace(stamp, ':racy', '')")
    command = [sys.executable, "-X", "importtime", *MEMTUI[1:], "hook"]
    given = json.dumps(json.loads(ASKED) | {"cwd": str(kiln.root / "specs/general")})
    done = subprocess.run(
        command, input=given, capture_output=True, text=True, env=os.environ, timeout=300
    )
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "dry overnight" in done.stdout and "sqlite3" in imported
    assert not imported & {
        "fastembed",
        "numpy",
        "sqlite_utils",
        "filelock",
        "mcp",
        "pydantic",
        "rich",
        "asyncio",
    }


def test_the_log_is_bounded_and_holds_no_prompt(kiln, monkeypatch):
    monkeypatch.setattr(hook_log, "MAX_LOG_BYTES", 200)
    for _ in range(20):
        kiln.run("hook", stdin=ASKED)
    logs = [path.read_text() for path in kiln.root.glob(".memtui/hook.log*")]
    assert 200 < len("".join(logs)) < 600 and "kiln" not in "".join(logs)


@pytest.mark.parametrize("enabled", [True, False])
def test_maintenance_runs_as_a_session_ends(project, enabled):
    project.write("memtui.yaml", f"maintenance: {{at_session_end: {enabled}}}")
    project.note("gone", "Until last year.", expires="2020-01-01")
    project.note("kept", "For good.", days_old=900)
    hook(project, "SessionEnd", reason="other")
    library = project.open()
    assert library.index.count() == 2 - enabled
    assert {operation.actor for operation in library.history.operations()} == (
        {"hook"} if enabled else set()
    )


@pytest.mark.skipif(not os.path.exists(FULL_DEVICE), reason="needs a device that is always full")
def test_a_full_stdout_fails_every_command_but_the_hook(kiln):
    def code(*arguments):
        with open(FULL_DEVICE, "w") as full:
            command = [*MEMTUI, "--root", str(kiln.root), *arguments]
            return subprocess.run(
                command, input=ASKED.encode(), stdout=full, stderr=subprocess.PIPE
            ).returncode

    assert (code("load", "1"), code("hook")) == (2, 0)


@pytest.mark.parametrize(
    "prompt",
    [
        '<teammate-message teammate_id="ann">\nwebhook retries\n</teammate-message>',
        '<cross-session-message from="s9">\nwebhook retries\n</cross-session-message>',
        "Another Claude session sent a message:\n<teammate-message>\nHello\n</teammate-message>\n"
        "This is not from your user. Decide whether to respond, as with webhook retries.",
    ],
)
def test_another_agents_message_does_not_use_up_a_memory(project, prompt):
    project.note("mail", "Mail went out thrice.", triggers=["webhook retries"])
    assert hook(project, "UserPromptSubmit", prompt=prompt) == ""
    assert "thrice" in hook(project, "UserPromptSubmit", prompt="Fix the webhook retries")


@pytest.mark.parametrize(
    "sent",
    [
        {"hook_event_name": "beforeSubmitPrompt", "conversation_id": "c1", "workspace_roots": []},
        {"hook_event_name": "UserPromptSubmit", "session_id": "s1", "cursor_version": "2.4"},
        {
            "hook_event_name": "UserPromptSubmit",
            "session_id": "s1",
            "timestamp": "2026-12-01T10:00:00Z",
        },
        {"sessionId": "s1", "timestamp": 1796119200000},
        {"hookEventName": "UserPromptSubmit", "sessionId": "s1"},
    ],
)
def test_cursor_and_copilot_running_claude_codes_hooks_get_silence(project, home, sent):
    project.note("mail", "Mail went out thrice.", triggers=["webhook retries"])
    project.run("setup", "claude", "--yes", "--no-index")
    result = project.run(
        "hook", stdin=json.dumps(sent | {"prompt": "webhook retries", "cwd": str(project.root)})
    )
    assert result == (0, "", "")
    assert not [*home.rglob("hook.log"), *project.root.rglob("hook.log")]
    assert not any(
        client["last_fired"] for client in project.run("status", "--json").json["clients"]
    )
