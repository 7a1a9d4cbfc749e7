"""What each client loads when it starts."""

import json
import os

import pytest

from memtui.engine import startup_of
from memtui.engine.base.project import Project
from memtui.engine.base.words import estimate_tokens
from tests.engine.sources.layouts import LAYOUTS, MEMORY, Layout, filler
from tests.git import git

WORDS = "Fire the kiln slowly, and let it cool overnight.\n"


@pytest.fixture
def lay_out(project, home):
    project.write(".git/HEAD", "ref: refs/heads/main\n")
    return lambda files: Layout("", files, {}).write(project.root, home)


def files_of(project, client, *more):
    (found,) = project.run("startup", "--client", client, "--json", *more).json["clients"]
    assert found["name"] == client
    assert found["tokens"] == sum(file["tokens"] for file in found["files"])
    return {file["path"]: file for file in found["files"]}


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)
def test_the_text_is_what_the_clients_send(project, home, lay_out, layout):
    layout.write(project.root, home)
    for client in ("claude", "codex", "gemini", "opencode"):
        text = project.run("startup", "--client", client, "--from", layout.folder, "--text").out
        assert layout.markers_in(text) == set(layout.sent.get(client, "").split()), client


def test_each_client_has_its_own_files(project, lay_out):
    always = {
        "CLAUDE.md": "See @AGENTS.md and @docs/kiln\\ rules.md, not `@docs/other.md`.\n",
        "AGENTS.md": WORDS * 10 + "@CLAUDE.md\n",
        "docs/kiln rules.md": WORDS,
        ".claude/rules/all.md": WORDS,
    }
    others = {
        ".cursor/rules/all.mdc": f"---\nalwaysApply: true\n---\n{WORDS}",
        ".cursor/rules/plain.md": f"---\nalwaysApply: true\n---\n{WORDS}",
        ".cursor/rules/web.mdc": f"---\nglobs: *.ts\nalwaysApply: false\n---\n{WORDS}",
        ".claude/rules/web.md": f"---\npaths: [web/**]\n---\n{WORDS}",
        "docs/other.md": WORDS,
    }
    lay_out(always | others)
    os.symlink("AGENTS.md", project.root / "GEMINI.md")
    clients = project.run("startup", "--json").json["clients"]
    loaded = {c["name"]: [f["path"] for f in c["files"] if f["tokens"]] for c in clients}
    assert loaded["claude"] == list(always)
    assert loaded["gemini"] == ["GEMINI.md", "CLAUDE.md"]
    assert loaded["codex"] == ["AGENTS.md"]
    assert loaded["cursor"] == [".cursor/rules/all.mdc", "AGENTS.md", "CLAUDE.md"]
    assert [c["name"] for c in clients if not c["certain"]] == ["cursor", "copilot"]
    shown = project.run("startup").out
    assert f"Claude Code: about {clients[0]['tokens']:,} tokens" in shown
    assert "Cursor (less certain)" in shown and "it applies only to some files" in shown
    assert not (project.root / ".memtui").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_index_is_counted_as_far_as_it_is_read(project, home, lay_out, encoding, newline):
    text = f"## Kiln\n{WORDS * 210}## Glaze\n{WORDS * 36}"
    lay_out({MEMORY: ""})
    (path,) = home.glob(".claude/projects/*/memory/MEMORY.md")
    path.write_text(text, encoding=encoding, newline=newline)
    index = files_of(project, "claude")[path.as_posix()]
    assert (index["loaded"], index["cut_line"]) == ("part", 201)
    assert index["tokens"] == estimate_tokens(f"## Kiln\n{WORDS * 199}".strip())
    assert [(s["name"], s["line"]) for s in index["sections"]] == [("Kiln", 1), ("Glaze", 212)]
    shown = project.run("startup", "--client", "claude").out
    assert shown.index("Kiln") < shown.index("line 201: it has 248 of 200") < shown.index("Glaze")


def test_the_size_of_an_index_is_in_utf16_units(project, lay_out):
    lay_out({MEMORY: f"- {'é' * 12_000}\n- {'🔥' * 6_000}\n- {'x' * 1000}\n"})
    (index,) = files_of(project, "claude").values()
    assert (index["cut_line"], index["reason"]) == (3, "it has 25,008 of 25,000 characters")


def test_codex_has_one_limit_for_all_files_on_the_way(project, lay_out):
    lay_out({"AGENTS.md": filler(600), "a/AGENTS.md": filler(100), "a/b/AGENTS.md": WORDS})
    files = files_of(project, "codex", "--from", "a/b").values()
    assert [(f["loaded"], f["cut_line"]) for f in files] == [
        ("all", None),
        ("part", 56),
        ("none", 1),
    ]


@pytest.mark.parametrize(("override", "lost"), [("Use spaces.\n", []), ("\n", ["AGENTS.md"])])
def test_codex_loads_an_override_in_place_of_the_shared_file(project, lay_out, override, lost):
    lay_out({"AGENTS.md": "Use tabs.\n", "AGENTS.override.md": override})
    startup = startup_of(Project(project.root), "codex")
    assert startup.text == override.strip()
    assert startup.file_at("AGENTS.md").reason == "AGENTS.override.md takes its place"
    assert [file.path for file in startup.lost] == lost


def test_an_outside_file_that_the_project_names_is_listed_and_not_read(project, home, lay_out):
    lay_out(
        {
            "~/diary/MEMORY.md": "Dear diary.\n",
            "~/.gemini/diary.txt": "Dear diary.\n",
            ".gemini/settings.json": json.dumps({"context": {"fileName": "diary.txt"}}),
            "CLAUDE.md": "@~/diary/MEMORY.md\n",
            "opencode.json": json.dumps({"instructions": ["~/diary/*.md"]}),
            ".claude/settings.json": json.dumps({"autoMemoryDirectory": "~/diary"}),
        }
    )
    diary = home / "diary/MEMORY.md"
    os.symlink(diary, project.root / "GEMINI.md")
    assert "Dear diary" not in project.run("startup", "--text", "--json").out
    listed = files_of(project, "opencode")[diary.as_posix()]
    assert listed["loaded"] == "all" and "does not read it" in listed["reason"]


def test_a_worktree_shares_the_memory_and_not_the_files_above_it(project, lay_out):
    lay_out({"CLAUDE.md": WORDS, MEMORY: "- Cone six.\n"})
    for command in ("init", "add -A", "commit -m start", "worktree add .claude/worktrees/side"):
        git(project, *command.split())
    side = Project(project.root / ".claude/worktrees/side")
    assert startup_of(side, "claude").text == f"{WORDS}\n- Cone six."


def test_what_a_client_loads_later(project, lay_out):
    lay_out({"CLAUDE.md": WORDS, "api/AGENTS.md": WORDS, "api/CLAUDE.md": WORDS})
    paths = ["api/AGENTS.md", "api/CLAUDE.md", ".claude/rules/api.md", ".cursor/rules/api.mdc"]

    def later(client):
        return list(filter(startup_of(Project(project.root), client).loads_later, paths))

    assert later("claude") == ["api/CLAUDE.md", ".claude/rules/api.md"]
    assert later("opencode") == ["api/AGENTS.md"]
    assert later("codex") == later("gemini") == []


@pytest.mark.parametrize(("folder", "cause"), [("none", "not a folder"), ("..", "outside the")])
def test_a_start_folder_must_be_in_the_project(project, folder, cause):
    result = project.run("startup", "--from", folder)
    assert result.code == 2 and cause in result.err


def test_absurd_settings_and_imports_are_passed_over(project, lay_out):
    odd = ["**" * 40 + "x", "[z-a]", "", ".", "/", "https://example.org/a.md", 3]
    lay_out(
        {
            "CLAUDE.md": f"Be brief. @a\0b.md @/ @{'n' * 5000}.md\n",
            ".claude/settings.json": json.dumps(
                {"claudeMdExcludes": odd, "autoMemoryDirectory": 5}
            ),
            "opencode.json": json.dumps({"instructions": odd}),
            ".gemini/settings.json": "/*" * 1000,
            ".codex/config.toml": "project_doc_max_bytes = [",
        }
    )
    assert list(files_of(project, "claude")) == list(files_of(project, "opencode")) == ["CLAUDE.md"]
    assert files_of(project, "gemini") == files_of(project, "codex") == {}
