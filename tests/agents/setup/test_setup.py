import json
import subprocess

import pytest
from hypothesis import given, settings, strategies as st

from memtui.agents.clients import CLIENTS
from memtui.agents.clients.installed import bare_command
from memtui.agents.json_text import JsonText
from memtui.agents.setup import planning, program
from memtui.agents.setup.changes import write_files
from memtui.agents.setup.options import Options
from memtui.engine import Conflict
from memtui.engine.base.platform import set_mode
from tests.agents.harness import event
from tests.system import IS_WINDOWS, QUOTE, as_kept, mode_of

SETTINGS = """{
\t"autoMemoryEnabled": true,
\t"permissions": {"allow": ["Bash(ls:*)"]},
\t"hooks": {
\t\t"Stop": [
\t\t\t{"hooks": [{"type": "command", "command": "say 'memtui hook' && memtui hook | tee log"}]}
\t\t]
\t}
}
"""
OPENCODE = """{
  // My models
  "model": "local/small", /* for now */
  "mcp": {
    "other": {"type": "remote", "url": "https://example.com/mcp"} // keep
  },
}
"""


@pytest.fixture
def on_path(monkeypatch):
    monkeypatch.setattr(program, "find_program", lambda name: f"/usr/bin/{name}")


def setup(project, *arguments):
    result = project.run("setup", *arguments, "--yes", "--no-index")
    assert result.code == 0, result.err
    return result


def config(project, path):
    return JsonText((project.root / path).read_text()).get()


def commands_in(hooks):
    """The distinct command lines, without what setup puts around them."""
    handlers = (handler for (group,) in hooks.values() for handler in group["hooks"])
    return {bare_command(handler["command"]) for handler in handlers if "command" in handler}


def test_claude_gets_the_server_the_hooks_and_seven_commands(project, on_path):
    assert '+    "memtui": {' in setup(project, "claude").out
    server = {"command": "memtui", "args": ["mcp"], "alwaysLoad": True}
    assert config(project, ".mcp.json") == {"mcpServers": {"memtui": server}}

    def group(test=""):
        return {
            "hooks": [
                {
                    "type": "command",
                    "command": f"{test}memtui hook 2>${{null-/dev/null}}; exit 0; trap {{continue}}",
                    "timeout": 10,
                }
            ]
        }

    def yielding(name):
        return group(f"""eval '[ "$MEMTUI_SERVED_{name}" ] && exec cat >/dev/null'; """)

    session = {
        name: [group()]
        for name in ("SessionStart", "SubagentStart", "Stop", "PreCompact", "SessionEnd")
    }
    hooks = session | {
        "UserPromptSubmit": [yielding("USERPROMPTSUBMIT")],
        "PreToolUse": [
            {"matcher": "Bash|PowerShell|Read|Edit|MultiEdit|Write|NotebookEdit"}
            | yielding("PRETOOLUSE")
        ],
        "PostToolUseFailure": [
            {"matcher": "|".join(CLIENTS["claude"].tools)} | yielding("POSTTOOLUSEFAILURE")
        ],
    }
    assert config(project, ".claude/settings.json") == {"hooks": hooks}
    local = config(project, ".claude/settings.local.json")["hooks"]
    assert local.keys() == hooks.keys() and local | session == local
    assert all(local[name][0].get("matcher") == hooks[name][0].get("matcher") for name in hooks)
    commands = {path.stem for path in project.root.glob(".claude/commands/memtui/*.md")}
    assert commands == {"save", "search", "cleanup", "triggers", "status", "checkpoint", "audit"}
    assert len(project.files()) == 10
    setup(project, "claude", "--remove")
    assert list(project.root.iterdir()) == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_it_adds_only_its_own_keys_can_be_run_twice_and_leaves_no_trace(project, newline):
    set_mode(project.write(".claude/settings.json", SETTINGS.replace("\n", newline)), 0o600)
    project.write(".mcp.json", '{"mcpServers": {"other": {"command": "é"}}}')
    project.write(".claude/commands/memtui/save.md", "My own command")
    before = project.files()
    assert "save.md is your own" in setup(project, "claude", "--capture").err
    after, written = (
        project.files(),
        json.loads((project.root / ".claude/settings.json").read_text()),
    )
    assert written | {"hooks": {"Stop": written["hooks"]["Stop"][:1]}} == json.loads(SETTINGS)
    assert "Bash" in written["hooks"]["PostToolUseFailure"][0]["matcher"]
    assert mode_of(project.root / ".claude/settings.json") == as_kept(0o600)
    assert "already set up" in setup(project, "claude").out and project.files() == after
    setup(project, "claude", "--remove")
    assert project.files() == before


def test_options_change_an_earlier_setup_and_the_users_additions_stay(project, on_path):
    project.write(
        ".mcp.json",
        '{"mcpServers": {"memtui": {"command": "uvx", "args": ["memtui", "mcp"], "env": {"A": "1"}}}}',
    )
    setup(project, "claude", "--capture", "--scope", "red team")
    setup(project, "claude", "--no-capture", "--tools", "all")
    arguments = ["memtui", "mcp", "--scope", "red team", "--tools", "all"]
    assert config(project, ".mcp.json")["mcpServers"]["memtui"] == {
        "command": "uvx",
        "args": arguments,
        "env": {"A": "1"},
        "alwaysLoad": True,
    }
    hooks = config(project, ".claude/settings.json")["hooks"]
    assert "PostToolUse" not in hooks
    assert commands_in(hooks) == {f"memtui hook --scope {QUOTE}red team{QUOTE}"}


def test_a_second_run_adds_the_tools_that_an_earlier_release_did_not_know(project, on_path):
    setup(project, "claude", "--capture")
    current = project.files()
    for name in CLIENTS["claude"].hook_files:
        file = project.root / ".claude" / name
        assert b"|PowerShell" in file.read_bytes()
        file.write_bytes(file.read_bytes().replace(b"|PowerShell", b""))
    setup(project, "claude")
    assert project.files() == current


OURS = {"type": "command", "command": "memtui hook", "timeout": 10}


@pytest.mark.parametrize(
    ("matcher", "handlers"),
    [
        ("Bash|Edit|Write", [OURS]),
        ("Bash|Read|Edit|mcp__.*", [OURS]),
        ("Bash|Read|Edit", [OURS, {"type": "command", "command": "lint"}]),
        ("Bash|Read|Edit", [{"type": "command", "command": "memtui hook"}]),
        (None, [OURS]),
    ],
    ids=["narrowed", "widened", "shared", "written by hand", "every tool"],
)
def test_a_matcher_of_the_users_stays(project, on_path, matcher, handlers):
    group = {"matcher": matcher, "hooks": handlers} if matcher else {"hooks": handlers}
    project.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [group]}}))
    setup(project, "claude")
    (group,) = config(project, ".claude/settings.json")["hooks"]["PreToolUse"]
    assert group.get("matcher") == matcher


def test_an_entry_written_by_hand_keeps_its_environment(project, on_path):
    project.write(
        ".mcp.json", '{"mcpServers": {"memtui": {"command": "memtui mcp", "env": {"A": "1"}}}}'
    )
    project.write(
        "opencode.json", '{"mcp": {"memtui": {"command": "memtui mcp", "enabled": false}}}'
    )
    setup(project, "claude")
    setup(project, "opencode")
    claude, opencode = (
        config(project, ".mcp.json")["mcpServers"],
        config(project, "opencode.json")["mcp"],
    )
    assert claude["memtui"] == {
        "command": "memtui",
        "args": ["mcp"],
        "env": {"A": "1"},
        "alwaysLoad": True,
    }
    assert opencode["memtui"] == {"type": "local", "command": ["memtui", "mcp"], "enabled": False}


def test_an_option_written_with_an_equals_sign_can_be_taken_out(project, on_path):
    project.write(
        ".mcp.json",
        '{"mcpServers": {"memtui": {"command": "memtui", "args": ["mcp", "--tools=all"]}}}',
    )
    setup(project, "claude", "--tools", "default")
    assert config(project, ".mcp.json")["mcpServers"]["memtui"]["args"] == ["mcp"]


@pytest.mark.parametrize(
    "start",
    [
        "uvx memtui hook",
        "~/.local/bin/memtui hook",
        '"$VENV"/bin/memtui hook --root "$CLAUDE_PROJECT_DIR"',
    ],
)
def test_a_new_option_leaves_what_the_shell_expands_as_it_is(project, start):
    project.write(
        ".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [{"command": start}]}]}})
    )
    setup(project, "claude", "--scope", "red team")
    hooks = config(project, ".claude/settings.json")["hooks"]
    assert commands_in(hooks) == {f"{start} --scope {QUOTE}red team{QUOTE}"}


def test_new_hooks_take_the_scope_of_a_server_written_by_hand(project, on_path):
    project.write(
        ".mcp.json",
        '{"mcpServers": {"memtui": {"command": "memtui", "args": ["mcp", "--scope=web"]}}}',
    )
    setup(project, "claude")
    for file in CLIENTS["claude"].hook_files:
        hooks = config(project, f".claude/{file}")["hooks"]
        assert commands_in(hooks) == {"memtui hook --scope web"}


def test_it_says_what_would_keep_the_hooks_from_running(project, monkeypatch):
    monkeypatch.setattr(program.sys, "prefix", "/venv")
    monkeypatch.setattr(program, "find_program", lambda name: f"/venv/bin/{name}")
    project.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    said = setup(project, "claude").err
    assert "disableAllHooks is set" in said and "on PATH through /venv" in said


def test_a_hook_with_an_unclosed_quote_is_named(project):
    hooks = {"Stop": [{"hooks": [{"command": "memtui hook --scope ana's"}]}]}
    project.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    result = project.run("setup", "claude", "--scope", "web", "--yes")
    assert (result.code, "No closing quotation" in result.err) == (2, True)


def test_opencode_keeps_its_comments(project, on_path):
    project.write("opencode.jsonc", OPENCODE)
    before = project.files()
    setup(project, "opencode")
    entry = {"type": "local", "command": ["memtui", "mcp"], "enabled": True}
    assert config(project, "opencode.jsonc")["mcp"]["memtui"] == entry
    assert len(list(project.root.glob(".opencode/commands/memtui-*.md"))) == 7
    assert "nothing to change" in setup(project, "opencode").out
    setup(project, "opencode", "--remove")
    assert project.files() == before


def test_opencodes_second_shape_is_followed(project, on_path):
    project.write("opencode.json", '{"mcp": {"servers": {}}}')
    setup(project, "opencode")
    entry = {"type": "local", "command": ["memtui", "mcp"], "disabled": False}
    assert json.loads((project.root / "opencode.json").read_text()) == {
        "mcp": {"servers": {"memtui": entry}}
    }


def test_it_shows_the_diff_and_writes_nothing_without_a_yes(project):
    refused, dry = (
        project.run("setup", "claude"),
        project.run("setup", "claude", "--dry-run", "--json"),
    )
    assert refused.code == 2 and "+++ .mcp.json" in refused.out and "--yes" in refused.err
    assert not dry.json["applied"] and len(dry.json["changes"]) == 10
    assert list(project.root.iterdir()) == []


@pytest.mark.parametrize(
    "text",
    ['{"hooks": ', "[]", '{"hooks": []}', '{"hooks": {"Stop": 1}}', '{"a": 1, "a": 2}', "{} x"],
)
def test_a_config_that_makes_no_sense_stops_everything(project, text):
    project.write(".claude/settings.json", text)
    before = project.files()
    result = project.run("setup", "claude", "--yes")
    assert result.code == 2 and ".claude/settings.json, line 1" in result.err
    assert project.files() == before


def test_a_link_is_written_through_unless_it_leaves_the_project(project, home):
    (project.root / ".mcp.json").symlink_to(project.write("config/mcp.json", "{}"))
    setup(project, "claude")
    assert (project.root / ".mcp.json").is_symlink() and "memtui" in config(
        project, "config/mcp.json"
    )["mcpServers"]
    (project.root / "opencode.json").symlink_to(home / "theirs.json")
    assert "leads out of the project" in project.run("setup", "opencode", "--yes").err
    assert not (home / "theirs.json").exists()


def test_a_file_that_changes_after_the_diff_is_not_overwritten(project):
    changes = planning.Setup(project.root, CLIENTS["claude"], Options()).changes()
    project.write(".claude/settings.json", SETTINGS)
    with pytest.raises(Conflict):
        write_files(changes)
    assert project.files() == {".claude/settings.json": SETTINGS.encode()}


def test_yes_indexes_and_the_installed_hook_runs_and_leaves_git_clean(
    project, real_model, monkeypatch
):
    monkeypatch.setattr(program, "find_program", lambda name: None)
    project.note("rule", "Wear goggles.", tier="constitutional")
    assert "not on PATH" in project.run("setup", "claude", "--yes").err
    assert project.open().embeddings.counts().success == 1
    before = project.files()
    command = config(project, ".claude/settings.json")["hooks"]["SessionStart"][0]["hooks"][0][
        "command"
    ]
    done = subprocess.run(
        bare_command(command) if IS_WINDOWS else command,  # the rest is not for cmd.exe
        shell=True,
        cwd=project.root,
        input=event("SessionStart"),
        capture_output=True,
        text=True,
    )
    assert "Wear goggles." in done.stdout and project.files() == before


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a/*"{,', max_size=4),
    lambda v: st.lists(v, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), v, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150, deadline=None, database=None)
@given(
    st.dictionaries(st.text("ab/", max_size=2), VALUES, max_size=4),
    st.sampled_from([None, 2, "\t"]),
    VALUES,
)
def test_adding_a_key_and_removing_it_gives_the_same_text(original, indent, value):
    text = json.dumps(original, indent=indent)
    document = JsonText(text)
    document.set("x", "y", value=value)
    assert json.loads(document.text) == original | {"x": {"y": value}}
    document.remove("x", "y")
    assert document.text == text
    for key in list(original):
        document.remove(key)
        del original[key]
        assert json.loads(document.text) == original


def test_in_the_home_folder_it_says_that_the_settings_are_for_every_project(project, home):
    assert (
        "applies to all your projects"
        in setup(project, "claude", "--dry-run", "--root", str(home)).err
    )
    assert "applies to all your projects" not in setup(project, "claude", "--dry-run").err


def test_codex_gets_no_longer_a_timeout_at_the_end_than_it_allows(project):
    earlier = {"type": "command", "command": "memtui hook --client codex", "timeout": 10}
    for present in ({}, {"SessionEnd": [{"hooks": [earlier]}]}):
        project.write(".codex/hooks.json", json.dumps({"hooks": present}))
        setup(project, "codex")
        hooks = config(project, ".codex/hooks.json")["hooks"]
        timeouts = {name: group["hooks"][0]["timeout"] for name, (group,) in hooks.items()}
        assert timeouts.pop("SessionEnd") == 3 and set(timeouts.values()) == {10}


def test_the_diffs_end_with_a_list_of_the_files(project):
    project.write(".mcp.json", "{}\n")
    *listed, _total = setup(project, "claude", "--dry-run").out.splitlines()[-11:]
    assert listed[0] == "update  .mcp.json"
    assert all(line.startswith("create  .claude/") for line in listed[1:])
