"""Setup for each client, for a project and for the user, and what Status then says."""

import json
import shlex
import subprocess
import tomllib

import pytest
from hypothesis import given, settings, strategies as st

from memtui.agents.clients import CLIENTS
from memtui.agents.mcp.tools import DEFAULT_TOOLS
from memtui.agents.setup import program
from memtui.agents.setup.toml_text import TomlText
from tests.agents.harness import event, hook, in_process, said
from tests.agents.setup.test_setup import commands_in, config, setup
from tests.git import commit_all, git
from tests.posix_shell import posix_path, run_sh
from tests.support import MEMTUI, Project

SERVER = ("mcp_servers", "memtui")
CODEX = '# Mine\nmodel = "small"\n\n[mcp_servers.other]\ncommand = "x" # keep\n'
USERS_OWN = {
    ".claude.json": '{"numStartups": 3}',
    ".claude/settings.json": '{"permissions": {"allow": ["Bash(ls:*)"]}}\n',
    ".codex/config.toml": CODEX,
    ".gemini/settings.json": '{\n  // Mine\n  "ui": {"theme": "dark"}\n}\n',
}


@pytest.fixture(autouse=True)
def _on_path(monkeypatch):
    monkeypatch.setattr(program, "find_program", lambda name: f"/usr/bin/{name}")


def client_status(project, name):
    return next(
        entry
        for entry in project.run("status", "--json").json["clients"]
        if entry["client"] == name
    )


@pytest.mark.parametrize("name", CLIENTS)
@pytest.mark.parametrize("level", ["project", "user"])
def test_a_client_is_connected_once_shown_in_status_and_removed_without_a_trace(
    demo, home, name, level
):
    flags = ["--user"] * (level == "user")
    place = Project(home, demo.clock) if flags else demo
    for path, text in USERS_OWN.items():
        place.write(path, text)
    assert client_status(demo, name)["advice"] == f"Run `memtui setup {name}`."
    before, project_before = place.files(), demo.files()
    setup(demo, name, *flags)
    assert "already set up" in setup(demo, name, *flags).out
    assert (demo.files() == project_before) == bool(flags)
    waiting = client_status(demo, name)
    assert (waiting["level"], waiting["last_fired"], waiting["advice"]) == (
        level,
        None,
        CLIENTS[name].advice,
    )
    assert "never fired" in demo.run("status").out
    hook(demo, "SessionStart", "--client", name)
    fired = client_status(demo, name)
    assert (
        fired["connected"]
        and fired["last_fired"] == pytest.approx(demo.clock(), abs=300)
        and not fired["advice"]
    )
    setup(demo, name, "--remove", *flags)
    assert {
        path: data
        for path, data in place.files().items()
        if "/memtui/" not in path or path in before
    } == before
    assert not client_status(demo, name)["connected"]


def test_codex_gets_a_server_that_it_waits_for_and_options_change_it(project):
    project.write(".codex/config.toml", CODEX)
    assert "approve them in /hooks" in setup(project, "codex", "--capture").err
    setup(project, "codex", "--scope", "web", "--tools", "all")
    text = (project.root / ".codex/config.toml").read_text()
    server = tomllib.loads(text)["mcp_servers"]["memtui"]
    assert text.startswith(CODEX) and server["required"]
    assert (server["command"], server["args"]) == (
        "memtui",
        ["mcp", "--tools", "all", "--scope", "web"],
    )
    commands = commands_in(config(project, ".codex/hooks.json")["hooks"])
    assert commands == {"memtui hook --client codex --capture --scope web"}
    setup(project, "codex", "--no-capture")
    assert "--capture" not in (project.root / ".codex/hooks.json").read_text()


def test_geminis_timeouts_are_in_milliseconds(project):
    setup(project, "gemini")
    written = config(project, ".gemini/settings.json")
    assert written["mcpServers"] == {"memtui": {"command": "memtui", "args": ["mcp"]}}
    assert {group["hooks"][0]["timeout"] for (group,) in written["hooks"].values()} == {10_000}


def test_opencodes_plugin_keeps_the_servers_scope(project):
    setup(project, "opencode", "--scope", "red team")
    setup(project, "opencode", "--tools", "all")
    plugin = (project.root / ".opencode/plugins/memtui.js").read_text()
    assert 'HOOK = ["memtui", "hook", "--client", "opencode", "--scope", "red team"]' in plugin


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model = ", "Invalid value"),
        ("mcp_servers = 3", "plain [mcp_servers.memtui] table"),
        ('mcp_servers = { other = { command = "x" } }', "plain [mcp_servers.memtui] table"),
        ("[mcp_servers]\nmemtui = 3", "plain [mcp_servers.memtui] table"),
    ],
)
def test_toml_that_cannot_be_edited_safely_stops_everything(project, text, cause):
    project.write(".codex/config.toml", text)
    before = project.files()
    result = project.run("setup", "codex", "--yes")
    assert (
        (result.code, project.files()) == (2, before)
        and ".codex/config.toml" in result.err
        and cause in result.err
    )


def test_a_table_written_by_hand_keeps_its_other_keys_and_its_neighbours():
    own = '[mcp_servers."memtui"] # ours\ncommand = "a"\nargs = [\n  "x]", # odd\n]\n[mcp_servers.memtui.env]\nA = "1"\n'
    table = TomlText(f"{own}\n# About tui\n[tui]\nargs = []\n")
    table.set(*SERVER, "args", value=["mcp"])
    table.set(*SERVER, "required", value=True)
    assert table.get(*SERVER) == {
        "command": "a",
        "args": ["mcp"],
        "required": True,
        "env": {"A": "1"},
    }
    assert table.text.startswith('[mcp_servers."memtui"] # ours\n')
    table.remove(*SERVER)
    assert table.text == "\n# About tui\n[tui]\nargs = []\n"


@pytest.mark.parametrize(
    ("name", "path", "text"),
    [
        (
            "claude",
            ".mcp.json",
            '{"mcpServers": {"memtui": {"command": "memtui", "args": ["mcp"], "env": {"A": "1"}}}}',
        ),
        ("claude", ".mcp.json", '{"mcpServers": {"memtui": {"command": "memtui mcp"}}}'),
        (
            "claude",
            ".claude/settings.json",
            '{"hooks": {"Stop": [{"hooks": [{"command": "uvx memtui hook"}]}]}}',
        ),
        (
            "claude",
            ".claude/settings.local.json",
            '{"permissions": {"allow": ["mcp__memtui__memory_load"]}}',
        ),
        (
            "codex",
            ".codex/config.toml",
            '[mcp_servers.memtui]\ncommand = "uvx"\nargs = ["memtui", "mcp"]\n',
        ),
        (
            "codex",
            ".codex/config.toml",
            '[mcp_servers.memtui]\ncommand = "m"\n\n[mcp_servers.memtui.env]\nA = "1"\n',
        ),
        ("codex", ".codex/config.toml", 'note = """\n[mcp_servers.memtui]\ncommand = "x"\n"""'),
        (
            "gemini",
            ".gemini/settings.json",
            '{"mcpServers": {"memtui": {"command": "memtui", "trust": true}}}',
        ),
        (
            "claude",
            ".mcp.json",
            '{"mcpServers": {"memtui": {"command": "memtui", "args": ["mcp"]}}}',
        ),
        (
            "codex",
            ".codex/config.toml",
            '[mcp_servers.memtui]\ncommand = "memtui"\nargs = ["mcp"]\n',
        ),
        (
            "gemini",
            ".gemini/settings.json",
            '{"mcpServers": {"memtui": {"command": "memtui", "args": ["mcp"]}}}',
        ),
        (
            "opencode",
            "opencode.json",
            '{"mcp": {"memtui": {"command": ["memtui", "mcp"], "enabled": false}}}',
        ),
        (
            "opencode",
            "opencode.json",
            '{"mcp": {"memtui": {"command": "memtui mcp", "environment": {"A": "1"}}}}',
        ),
    ],
)
def test_removal_takes_out_only_what_setup_added_to_an_entry_written_by_hand(
    project, name, path, text
):
    project.write(path, text)
    setup(project, name, "--remove")
    assert project.files() == {path: text.encode()}
    setup(project, name)
    setup(project, name, "--scope", "web", "--tools", "all")
    assert project.files()[path] != text.encode()
    setup(project, name, "--remove")
    (left,) = project.files().items()
    if path.endswith(".toml"):
        assert left == (path, text.encode())
    else:
        assert (left[0], json.loads(left[1])) == (path, json.loads(text))


def test_an_environment_added_after_setup_keeps_its_server(project):
    setup(project, "claude")
    servers = config(project, ".mcp.json")
    servers["mcpServers"]["memtui"]["env"] = {"A": "1"}
    project.write(".mcp.json", json.dumps(servers))
    assert "settings of your own" in setup(project, "claude", "--remove").err
    assert list(project.files()) == [".mcp.json"] and config(project, ".mcp.json") == servers


@pytest.mark.parametrize(
    "header",
    [
        '[hooks.state."/a/hooks.json:stop:0:0"]',
        '[plugins."docs@market"]',
        "[projects.'/c++ [old] (2)']",
    ],
)
def test_the_tables_that_codex_adds_after_ours_stay(header):
    later = f"\n# Mine\n{header}\nenabled = true\n"
    table = TomlText(f'[mcp_servers.memtui]\ncommand = "memtui"\n{later}')
    table.set(*SERVER, "args", value=["mcp"])
    table.remove(*SERVER)
    assert table.text == later


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.sampled_from(["", "# c", "a = 1", "[t]", "[[u]]", "[mcp_servers.x]", "b = [\n[1]\n]"]),
        unique=True,
    ),
    st.sampled_from(["\n", "\r\n"]),
    st.lists(
        st.text(
            st.characters(min_codepoint=32, exclude_characters="\x7f", codec="utf-8"), max_size=5
        ),
        max_size=3,
    ),
)
def test_adding_a_table_and_removing_it_gives_the_same_text(lines, newline, arguments):
    text = "\n".join(lines).replace("\n", newline)
    table = TomlText(text)
    table.set(*SERVER, "command", value="memtui")
    table.set(*SERVER, "args", value=["mcp"])
    table.set(*SERVER, "args", value=arguments)
    assert tomllib.loads(table.text)["mcp_servers"]["memtui"] == {
        "command": "memtui",
        "args": arguments,
    }
    table.remove(*SERVER)
    assert table.text == text


@pytest.mark.parametrize("name", CLIENTS)
def test_a_full_path_is_replaced_once_memtui_is_on_the_path(project, tmp_path, monkeypatch, name):
    fresh = Project(tmp_path / "fresh", project.clock)
    setup(fresh, name)
    with monkeypatch.context() as off_path:
        off_path.setattr(program, "find_program", lambda name: None)
        setup(project, name)
    assert project.files() != fresh.files()
    setup(project, name)
    assert project.files() == fresh.files()


def first_hook(project, name):
    path = ".codex/hooks.json" if name == "codex" else f".{name}/settings.json"
    (group,) = config(project, path)["hooks"]["BeforeAgent" if name == "gemini" else "PreToolUse"]
    return group["hooks"][0]


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_a_teammate_without_memtui_gets_no_error(project, tmp_path, monkeypatch, name):
    monkeypatch.setattr(program, "find_program", lambda _name: "/usr/bin/memtui")
    setup(project, name)
    command = shlex.quote(first_hook(project, name)["command"])
    done = run_sh(f"cd {posix_path(tmp_path)}; cp /bin/grep .; PATH=. /bin/sh -c {command}")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_codexs_command_for_windows_follows_the_other_unless_it_is_the_users(project, monkeypatch):
    monkeypatch.setattr(program, "find_program", lambda _name: "/usr/bin/memtui")
    setup(project, "codex")
    setup(project, "codex", "--scope", "web")
    written = first_hook(project, "codex")["commandWindows"]
    assert "& memtui hook --client codex --scope web 2>nul" in written

    file = project.root / ".codex/hooks.json"
    file.write_bytes(file.read_bytes().replace(json.dumps(written).encode(), b'"mine"'))
    setup(project, "codex", "--scope", "api")
    assert first_hook(project, "codex")["commandWindows"] == "mine"


def test_a_teammate_gets_none_of_the_local_settings(project):
    git(project, "init", "-q")
    before = project.files()
    setup(project, "claude")
    untracked = git(project, "status", "--short", "-uall")
    assert "settings.json" in untracked and "settings.local.json" not in untracked
    setup(project, "claude", "--remove")
    assert project.files() == before


def test_claude_may_use_exactly_the_tools_that_change_nothing(project):
    setup(project, "claude")
    allowed = config(project, ".claude/settings.local.json")["permissions"]["allow"]
    assert sorted(allowed) == sorted(
        f"mcp__memtui__{tool.tool_name()}" for tool in DEFAULT_TOOLS if not tool.writes
    )


def test_the_released_setup_is_brought_up_to_date_and_goes_on_capturing(project):
    handler = [
        {"hooks": [{"type": "command", "command": "memtui hook --scope web", "timeout": 10}]}
    ]
    project.write(
        ".claude/settings.json",
        json.dumps({"hooks": dict.fromkeys(("Stop", "PostToolUse"), handler)}),
    )
    setup(project, "claude")
    for path in (".claude/settings.json", ".claude/settings.local.json"):
        hooks = config(project, path)["hooks"]
        assert {"PreToolUse", "PostToolUse", "SubagentStart"} <= hooks.keys()
        assert commands_in(hooks) == {"memtui hook --scope web"}


def test_set_up_for_the_user_it_leaves_nothing_in_a_folder_without_memories(project, tmp_path):
    setup(project, "claude", "--user", "--capture")
    project.write("CLAUDE.md", "Use tabs.")
    transcript = tmp_path / "transcript.jsonl"
    transcript.write_text(said("user", "We decided to paint the shed green.") * 30)
    failure = {
        "tool_name": "Bash",
        "tool_input": {"command": "make"},
        "error": "LinkError: no symbol named paint",
    }

    def fire(name, **fields):
        given = event(name, cwd=str(project.root), transcript_path=str(transcript), **fields)
        return subprocess.run([*MEMTUI, "hook"], input=given, capture_output=True, text=True).stdout

    for name in ("SessionStart", "PostToolUseFailure", "PreCompact"):
        assert fire(name, **failure) == ""
    with in_process(project, background=True) as agent:
        assert agent("memory_search", query="paint")["count"] == 0
    assert [path.name for path in project.root.iterdir()] == ["CLAUDE.md"]
    project.note("rule", "Wear goggles.", tier="constitutional")
    assert "Wear goggles." in fire("SessionStart")


@pytest.mark.parametrize(
    ("name", "path", "text"),
    [
        ("claude", ".mcp.json", '{"mcpServers": {}}\n'),
        ("claude", ".claude/settings.json", "{}\n"),
        ("claude", ".claude/settings.json", '{\n  "hooks": {\n    "Stop": []\n  }\n}\n'),
        ("claude", ".claude/settings.local.json", '{"permissions": {"allow": [], "deny": []}}'),
        ("claude", ".claude/.gitignore", ""),
        ("codex", ".codex/config.toml", ""),
        ("gemini", ".gemini/settings.json", ""),
        ("opencode", "opencode.json", '{"mcp": {}}'),
    ],
)
def test_removal_keeps_what_was_there_and_empty_before(project, name, path, text):
    commit_all(project)
    project.write(path, text)
    setup(project, name)
    setup(project, name, "--tools", "all")
    setup(project, name, "--remove")
    assert project.files() == {path: text.encode()}
    (project.root / path).unlink()
    setup(project, name)
    setup(project, name, "--remove")
    assert project.files() == {}
