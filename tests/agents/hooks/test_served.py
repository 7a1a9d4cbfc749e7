"""Hooks that the running server answers, from the entries that setup writes."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from memtui.agents.hooks.served import ServedHooks
from memtui.agents.json_text import JsonText
from memtui.engine.index.vectors import model
from tests.agents.harness import event, hook, in_process, log, over_stdio
from tests.agents.setup.test_setup import setup
from tests.git import git
from tests.posix_shell import posix_path, run_sh
from tests.support import write_user_config
from tests.system import IS_WINDOWS

LOCAL, SHARED = ".claude/settings.local.json", ".claude/settings.json"
PROMPT = "Look at the webhook retries"
PARAPHRASE = "Customers got billed two times for a single purchase"
EDIT = {"tool_name": "Edit", "tool_input": {"file_path": "src/pool.py"}}


@pytest.fixture
def shop(project):
    project.note("mail", "Mail went out thrice.", triggers=["webhook retries"])
    project.note("pool", "Always restart the workers after a change to `src/pool.py`.")
    project.note(
        "error", "`the pool had no free connection after thirty seconds` means that cursors leak."
    )
    project.note(
        "twice",
        "# Duplicate invoices\n\nThe card was charged again when the provider resent an order.",
    )
    return project


def handlers(file):
    hooks = JsonText(file.read_text()).get("hooks")
    return {name: handler for name, (group,) in hooks.items() for handler in group["hooks"]}


def served(file):
    return {name for name, handler in handlers(file).items() if handler["type"] == "mcp_tool"}


def send(agent, file, name, **fields):
    """Fill in an entry as its client does, and return the context that the server adds."""
    handler = handlers(file)[name]
    values = {"transcript_path": None, "cwd": "/"} | json.loads(event(name, **fields))

    def filled(template):
        if not str(template).startswith("${"):
            return template
        if handler["input"]["client"] == "codex":
            return values[template[2:-1]]
        value = values.get(template[2:-1])
        return json.dumps(value) if isinstance(value, dict | bool) else value or ""

    reply = agent(
        handler["tool"], **{key: filled(value) for key, value in handler["input"].items()}
    )
    return reply["hookSpecificOutput"]["additionalContext"] if reply else ""


def starts_memtui(command, folder, variables):
    """Whether a hook's command line starts memtui, which here is a stand-in."""
    stand_in = folder / "bin/memtui"
    stand_in.parent.mkdir(exist_ok=True)
    stand_in.write_bytes(b"#!/bin/sh\ncat >/dev/null; echo started\n")
    settings = shlex.join(f"{name}={value}" for name, value in variables.items())
    # The writer of the event would fail if the pipe were closed early.
    done = run_sh(f"""
        chmod +x {posix_path(stand_in)}
        cd {posix_path(stand_in.parent)}
        export PATH=.:/usr/bin:/bin
        {{ head -c 1000000 /dev/zero || echo closed >&2; }} | env {settings} sh -c {shlex.quote(command)}
    """)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout == "started\n"


@pytest.fixture(autouse=True)
def _by_name(monkeypatch):
    monkeypatch.setattr("memtui.agents.setup.program.find_program", lambda name: f"/usr/bin/{name}")


def test_the_server_answers_prompts_and_tools_as_the_command_does(shop):
    setup(shop, "claude")
    file = shop.root / LOCAL
    failure = {"tool_name": "Bash", "tool_input": {"command": "./go"}, "is_interrupt": False}
    failure["error"] = "Exit code 1\nthe pool had no free connection after thirty seconds"
    events = {
        "UserPromptSubmit": {"prompt": PROMPT},
        "PreToolUse": EDIT,
        "PostToolUseFailure": failure,
    }
    assert served(file) == set(events) and not served(shop.root / SHARED)
    shop.run("index", "--no-embed")
    with over_stdio(shop) as agent:
        assert all(name.startswith("memory_") for name in agent.tools())
        for name, fields in events.items():
            fields = fields | {"cwd": str(shop.root)}
            assert (
                send(agent, file, name, **fields) == hook(shop, name, session="s2", **fields) != ""
            )
            assert send(agent, file, name, **fields) == hook(shop, name, **fields) == ""
        assert "restart" in send(
            agent, file, "PreToolUse", agent_id="a1", cwd=str(shop.root), **EDIT
        )
        assert "memtui setup" in agent.error("memtui_on_PreToolUse")
    assert "claude PreToolUse" in log(shop)


def test_it_follows_the_files_the_settings_and_the_servers_scope(shop, tmp_path):
    setup(shop, "claude")
    file = shop.root / LOCAL
    write_user_config("agents:\n  allow_private: true\n")
    with in_process(shop) as agent:
        assert "thrice" in send(agent, file, "UserPromptSubmit", prompt=PROMPT, cwd=str(tmp_path))
        shop.note(
            "mail", "Mail went out thrice.", triggers=["webhook retries"], sensitivity="private"
        )
        assert "thrice" in send(agent, file, "UserPromptSubmit", session="s2", prompt=PROMPT)
        write_user_config("")
        assert send(agent, file, "UserPromptSubmit", session="s3", prompt=PROMPT) == ""
    with in_process(shop, scope="ops") as agent:
        assert send(agent, file, "PreToolUse", session="s4", cwd=str(shop.root), **EDIT) == ""


def test_tools_that_run_side_by_side_get_a_memory_once(shop):
    setup(shop, "claude")
    with in_process(shop) as agent, ThreadPoolExecutor(6) as pool:
        fields = EDIT | {"cwd": str(shop.root)}
        replies = pool.map(
            lambda _: send(agent, shop.root / LOCAL, "PreToolUse", **fields), range(6)
        )
        assert sum(map(bool, replies)) == 1


def test_a_folder_without_memories_stays_untouched(project, home):
    setup(project, "claude", "--user", "--capture")
    with in_process(project) as agent:
        assert (
            send(agent, home / SHARED, "UserPromptSubmit", prompt="We decided to always use tabs.")
            == ""
        )
    assert list(project.root.iterdir()) == []


def test_claude_codes_shared_commands_yield_only_where_the_server_answers(
    shop, tmp_path, monkeypatch
):
    setup(shop, "claude", "--capture")
    variables = JsonText((shop.root / LOCAL).read_text()).get("env")
    for name, handler in handlers(shop.root / SHARED).items():
        assert starts_memtui(handler["command"], tmp_path, {})
        assert starts_memtui(handler["command"], tmp_path, variables) == (
            name not in served(shop.root / LOCAL)
        )
    for name, value in variables.items():  # a shell that cannot test them starts memtui
        monkeypatch.setenv(name, value)
    assert shop.run("hook", stdin=event("UserPromptSubmit", prompt=PROMPT)).out == ""

    setup(shop, "claude", "--no-capture")
    assert "PostToolUse" not in handlers(shop.root / LOCAL)
    assert (
        len(JsonText((shop.root / LOCAL).read_text()).get("env"))
        == len(served(shop.root / LOCAL))
        == 3
    )


def test_codex_uses_the_server_only_from_the_users_settings(shop, home, tmp_path, monkeypatch):
    setup(shop, "codex", "--user")
    assert bool(served(home / ".codex/hooks.json")) != IS_WINDOWS
    setup(shop, "codex", "--user", "--remove")

    monkeypatch.setattr("memtui.agents.setup.planning.HAS_POSIX_SHELL", True)
    setup(shop, "codex")
    shared, own = shop.root / ".codex/hooks.json", home / ".codex/hooks.json"
    command = handlers(shared)["PreToolUse"]["command"]
    assert not served(shared) and starts_memtui(command, tmp_path, {})
    setup(shop, "codex", "--user", "--capture")
    assert served(own) == {"UserPromptSubmit", "PreToolUse", "PostToolUse"}
    assert handlers(own)["PostToolUse"]["input"]["capture"] is True
    assert not starts_memtui(command, tmp_path, {})
    with in_process(shop) as agent:
        assert "thrice" in send(agent, own, "UserPromptSubmit", prompt=PROMPT)
    assert "nothing to change" in setup(shop, "codex", "--user").out

    config = home / ".codex/config.toml"
    config.write_text(config.read_text().replace("required = true", "enabled = false"))
    setup(shop, "codex", "--user")
    assert not served(own) and starts_memtui(command, tmp_path, {})


def test_codexs_subagent_is_known_by_its_thread(shop):
    arguments = json.loads(event("UserPromptSubmit", client="codex", prompt=PROMPT))
    with closing(ServedHooks(shop.root, None)) as hooks:
        replies = [hooks.answer(arguments, {"threadId": thread}) for thread in ("s1", "s1", "t2")]
    assert ["thrice" in reply for reply in replies] == [True, False, True]
    assert hook(shop, "UserPromptSubmit", "--client", "codex", agent_id="t2", prompt=PROMPT) == ""


@pytest.mark.parametrize("obstacle", ["committed", "refused", "read-only"])
def test_commands_stay_where_the_server_may_be_absent_or_would_not_answer(shop, obstacle):
    setup(shop, "claude")
    if obstacle == "committed":
        git(shop, "init", "-q")
        git(shop, "add", "-f", LOCAL)
    else:
        path, keys, value = {
            "refused": (LOCAL, ("disabledMcpjsonServers",), ["memtui"]),
            "read-only": (".mcp.json", ("mcpServers", "memtui", "args"), ["mcp", "--read-only"]),
        }[obstacle]
        config = JsonText((shop.root / path).read_text())
        config.set(*keys, value=value)
        shop.write(path, config.text)
    setup(shop, "claude")
    assert handlers(shop.root / LOCAL) == handlers(shop.root / SHARED)
    assert 'MEMTUI_SERVED_PRETOOLUSE":' not in (shop.root / LOCAL).read_text().replace('\\"', "")


def test_a_paraphrase_is_caught_once_the_model_is_in_memory(shop, real_model, monkeypatch):
    setup(shop, "claude")
    shop.run("index")
    file = shop.root / LOCAL
    assert hook(shop, "UserPromptSubmit", prompt=PARAPHRASE) == ""
    assert "charged again" in shop.run("recall", "--hook", "--meaning", PARAPHRASE).out
    with in_process(shop) as agent:
        with monkeypatch.context() as patch:
            patch.setattr(model, "_loaded", {})
            assert send(agent, file, "UserPromptSubmit", prompt=PARAPHRASE) == ""
            assert model._loaded == {}
        context = send(agent, file, "UserPromptSubmit", prompt=PARAPHRASE)
        assert "charged again" in context and context.count("\n- [#") == 1
        for chatter in ("try that again", "how long should I roast a chicken with rosemary"):
            assert send(agent, file, "UserPromptSubmit", session="s2", prompt=chatter) == ""


def test_a_short_prompt_must_be_nearer_in_meaning_than_a_sentence(shop, real_model):
    shop.run("index")
    write_user_config("agents:\n  surface_similarity: 0.22\n")
    short = "format billing receipts"
    for prompt in (short, f"{short} like our monthly statements"):
        assert 0.22 < shop.open().search(prompt, mode="vector").hits[0].similarity < 0.38
        is_given = "charged again" in shop.run("recall", "--hook", "--meaning", prompt).out
        assert is_given == (prompt != short)
