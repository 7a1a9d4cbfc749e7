"""Each kind of store, built from its documented shape."""

import json
import os
import shutil
import tempfile
from datetime import date
from pathlib import Path

import pytest

from memtui.engine import InvalidInput, NotFound
from memtui.engine.config.loading import user_config_file
from memtui.engine.sources.program import config_folders
from memtui.engine.sources.programs.claude_code.folders import encoded
from memtui.engine.upkeep import Sources
from tests.git import commit_all, git
from tests.support import Project

TOPIC = """---
name: Testing style
description: Use a real database
type: feedback
modified: 2026-03-04T10:00:00
---
No mocks.
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def claude_store(home, root, files=None):
    default = {"MEMORY.md": "- [Testing](testing.md) — no mocks\n", "testing.md": TOPIC}
    return write(home / ".claude/projects" / encoded(root) / "memory", files or default)


def found(library, query):
    return sorted(hit.memory.title for hit in library.search(query, mode="keyword").hits)


def statuses(project):
    return {entry.path: entry.status for entry in Sources(project.open()).all()}


def adding(project, target):
    library = project.open()
    Sources(library).add(target)
    return library


class TestInsideTheProject:
    def test_cline(self, project):
        names = (
            "projectbrief",
            "productContext",
            "activeContext",
            "systemPatterns",
            "techContext",
            "progress",
        )
        write(project.root / "memory-bank", {f"{name}.md": f"# {name}\n\nText\n" for name in names})
        assert found(project.open(), "source:cline") == sorted(names)

    def test_roo(self, project):
        project.write(
            "memory-bank/decisionLog.md",
            "# Decision Log\n\n[2026-01-05 09:30:00] - Chose Postgres\n",
        )
        assert found(project.open(), "postgres source:roo") == ["Decision Log"]

    def test_serena(self, project):
        write(
            project.root / ".serena",
            {"memories/auth/login_flow.md": "Cookies\n", "cache/x.md": "Cookies\n"},
        )
        (memory,) = project.open().memories()
        assert (memory.source, memory.folder, memory.title) == (
            "serena",
            "serena/auth",
            "Login flow",
        )

    def test_claude_subagents(self, project):
        write(
            project.root / ".claude",
            {"agent-memory/reviewer/a.md": TOPIC, "agent-memory-local/tester/b.md": "B\n"},
        )
        project.write(".claude/agents/reviewer.md", "You review.\n")
        assert sorted(m.folder for m in project.open().memories()) == [
            "claude-agent/reviewer",
            "claude-agent/tester",
            "skills/claude/agents",
        ]

    def test_a_vault(self, project):
        write(project.root / "wiki", {".obsidian/app.json": "{}", "Deploys.md": "Text\n"})
        project.write("README.md", "Not a memory\n")
        assert found(project.open(), "") == ["Deploys"]

    def test_a_project_that_is_a_vault_keeps_its_own_memories(self, project):
        write(
            project.root,
            {
                ".obsidian/a.json": "{}",
                "memory/.obsidian/a.json": "{}",
                "memory/a.md": "A",
                "b.md": "B",
            },
        )
        library = project.open()
        assert {memory.path: memory.source for memory in library.memories()} == {
            "memory/a.md": "memory",
            "b.md": "obsidian",
        }
        Sources(library).remove("obsidian")
        assert found(project.open(), "") == ["A"]

    def test_a_project_that_is_an_openclaw_workspace(self, project):
        write(
            project.root,
            {
                "SOUL.md": "Be kind",
                "AGENTS.md": "Rules",
                "MEMORY.md": "Home",
                "memory/2026-01-05.md": "Hi",
            },
        )
        memories = project.open().memories()
        assert {(m.path, m.foreign, m.sensitivity) for m in memories} == {
            ("AGENTS.md", True, "public"),
            ("MEMORY.md", True, "private"),
            ("memory/2026-01-05.md", True, "public"),
        }

    def test_settings_stay_out_of_another_programs_files(self, project):
        project.write("memory-bank/progress.md", "Half done\n")
        library, before = project.open(), project.files()
        library.editor.set(["memory-bank/progress.md"], tier="critical", tags=["plan"])
        library.index.rebuild()
        assert (
            found(library, "tier:critical tag:plan") == ["Progress"] and project.files() == before
        )

    def test_one_is_turned_off_and_on_without_touching_the_project(self, project):
        project.write("memory-bank/progress.md", "Half done\n")
        library, before = project.open(), project.files()
        library.load("memory-bank/progress.md")
        Sources(library).remove("cline")
        assert (library.index.count(), statuses(project)) == (0, {"memory-bank": "available"})
        assert Sources(library).offer() == []
        Sources(library).add("cline")
        assert [(memory.id, memory.loads) for memory in project.open().memories()] == [(1, 1)]
        assert project.files() == before and user_config_file().read_text() == ""

    def test_a_folder_or_glob_goes_into_the_shared_config(self, project):
        write(
            project.root,
            {
                "docs/specs/a.md": "A",
                "adr/1/b.md": "B",
                "adr/1/c.txt": "C",
                "memtui.yaml": "# Ours\n",
            },
        )
        library = adding(project, "docs/specs")
        Sources(library).add("adr/*/*.md")
        assert sorted(memory.source for memory in project.open().memories()) == [
            "adr",
            "docs-specs",
        ]
        for path in ("docs/specs", "adr/*/*.md"):
            Sources(library).remove(path)
        assert (library.index.count(), (project.root / "memtui.yaml").read_text()) == (
            0,
            "# Ours\n",
        )
        assert not user_config_file().exists()


class TestOutsideTheProject:
    def test_claude_code(self, project, home):
        claude_store(home, project.root)
        claude_store(home, home, {"other.md": "Another project's\n"})
        assert project.open().index.count() == 0
        (memory,) = (
            hit.memory for hit in adding(project, "claude-code").search("type:feedback").hits
        )
        assert (memory.title, memory.description) == ("Testing style", "Use a real database")
        assert (memory.source, memory.foreign, memory.date.date()) == (
            "claude-code",
            True,
            date(2026, 3, 4),
        )

    def test_claude_code_moved_by_its_variable_or_setting(self, project, home, monkeypatch):
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "other/.claude"))
        by_variable = claude_store(home / "other", project.root)
        by_setting = write(home / "notes", {"MEMORY.md": "- Nothing yet\n"})
        project.write(".claude/settings.local.json", json.dumps({"autoMemoryDirectory": "~/notes"}))
        offer = Sources(project.open()).offer()
        assert {entry.path: entry.name for entry in offer} == {
            by_variable.as_posix(): "claude-code",
            by_setting.as_posix(): "claude-code",
        }

    def test_global_serena_and_subagent_memories(self, project, home):
        write(
            home,
            {
                ".serena/memories/global/style.md": "Short names\n",
                ".claude/agent-memory/reviewer/a.md": TOPIC,
            },
        )
        adding(project, "serena")
        assert found(adding(project, "claude-agent"), "source:serena,claude-agent") == [
            "Style",
            "Testing style",
        ]

    @pytest.mark.parametrize("listed", ["~/research", {"path": "~/research"}])
    def test_basic_memory(self, project, home, listed):
        note = (
            "---\ntitle: Coffee\ntype: note\ntags: drinks, morning\npermalink: coffee\n---\n"
            "- [decision] Grind finer #brewing\n- [x] Buy beans\n- depends_on [[Water]]\n"
        )
        write(home, {"basic-memory/a.md": "A", "research/coffee.md": note})
        write(home, {".basic-memory/config.json": json.dumps({"projects": {"research": listed}})})
        assert [entry.name for entry in Sources(project.open()).offer()] == ["basic-memory"] * 2
        (memory,) = adding(project, "~/research").memories()
        assert (memory.tags, memory.concepts) == (("drinks", "morning", "brewing"), ("decision",))

    def test_openclaw(self, project, home):
        files = {
            "MEMORY.md": "Lives by the sea\n",
            "memory/2026-01-05-standup.md": "Shipped\n",
            "AGENTS.md": "Rules\n",
        }
        write(home / ".openclaw/workspace", files)
        library = adding(project, "openclaw")
        assert found(library, "sensitivity:private") == ["MEMORY"]
        assert found(library, "date:2026-01-05 sensitivity:public") == ["Standup"]
        assert [(entry.name, entry.memories) for entry in Sources(library).in_use()] == [
            ("openclaw", 2)
        ]

    def test_obsidian(self, project, home):
        note = "---\ntags: [ops]\naliases: [shipping]\n---\n# Steps\n\nSee [[Keys]] #release/web #42 #fff `#code`\n"
        vault = write(
            home / "Notes [work]",
            {"Deploy runbook.md": note, ".obsidian/x.md": "No", ".trash/y.md": "No"},
        )
        write(
            config_folders()[0],
            {"obsidian/obsidian.json": json.dumps({"vaults": {"1": {"path": str(vault)}}})},
        )
        adding(project, "obsidian")
        (memory,) = project.open().memories()
        assert (memory.title, memory.tags, memory.topics) == (
            "Deploy runbook",
            ("ops", "release/web"),
            ("shipping",),
        )

    def test_any_folder_is_added_for_this_project_only(self, project, home, tmp_path, clock):
        folder = write(home / "notes", {"a.md": "Alpha\n"})
        config = "# Mine\ntheme: light  # easier to read\n"
        write(user_config_file().parent, {"config.yaml": config})
        adding(project, folder)
        assert project.open().index.count() == 1 and project.files() == {}
        assert user_config_file().read_text().startswith(config)
        assert Project(tmp_path / "other", clock).run("status", "--json").json["memories"] == 0
        Sources(project.open()).remove("notes")
        assert user_config_file().read_text() == config and (folder / "a.md").exists()

    def test_one_that_is_set_for_every_project_is_removed_from_this_one_only(
        self, project, home, tmp_path, clock
    ):
        write(home, {"notes/a.md": "Alpha\n", ".config/memtui/config.yaml": "sources: [~/notes]\n"})
        Sources(project.open()).remove("notes")
        assert project.open().index.count() == 0
        assert Project(tmp_path / "other", clock).run("status", "--json").json["memories"] == 1
        assert adding(project, "~/notes").index.count() == 1

    def test_one_that_is_turned_off_for_every_project_cannot_be_added(self, project, home):
        write(
            home, {"notes/a.md": "Alpha\n", ".config/memtui/config.yaml": "sources: ['!~/notes']\n"}
        )
        with pytest.raises(InvalidInput, match="excludes it everywhere"):
            adding(project, "~/notes")
        assert "projects" not in user_config_file().read_text()

    def test_each_is_offered_once(self, project, home):
        claude_store(home, project.root)
        (home / "basic-memory").mkdir()
        write(home, {".basic-memory/config.json": "{not json"})
        sources = Sources(project.open())
        assert [(entry.name, entry.memories) for entry in sources.offer()] == [("claude-code", 2)]
        sources.dismiss_offer()
        assert Sources(project.open()).offer() == []
        write(home, {"basic-memory/a.md": "A"})
        assert [entry.name for entry in sources.offer()] == ["basic-memory"]

    def test_one_that_is_missing_for_now_is_reported_and_not_treated_as_deleted(
        self, project, home
    ):
        folder = write(home / "usb/notes", {"a.md": "Alpha\n"})
        library = adding(project, folder)
        library.load(1)
        os.rename(home / "usb", home / "unplugged")
        library = project.open()
        assert [warning.kind for warning in Sources(library).warnings()] == ["unreachable"]
        assert statuses(project) == {folder.as_posix(): "unreachable"} and found(
            library, "alpha"
        ) == ["A"]
        os.rename(home / "unplugged", home / "usb")
        assert project.open().get(1).loads == 1 and Sources(library).warnings() == []

    def test_a_link_to_it_gives_each_memory_once(self, project, home):
        folder = write(home / "projects/shared/memory", {"a.md": "Alpha\n"})
        (project.root / "memory").symlink_to(folder)
        assert [memory.path for memory in adding(project, folder).memories()] == ["memory/a.md"]

    def test_a_claude_folder_that_links_into_the_project_is_not_offered(self, project, home):
        project.write("memory/a.md", "Alpha\n")
        link = home / ".claude/projects" / encoded(project.root) / "memory"
        link.parent.mkdir(parents=True)
        link.symlink_to(project.root / "memory")
        assert Sources(project.open()).offer() == [] and statuses(project) == {"memory": "active"}

    def test_another_process_follows_the_change(self, project, home):
        running = project.open()
        adding(project, write(home / "notes", {"a.md": "Alpha\n"}))
        running.refresh()
        assert running.index.count() == 1


def test_refusals(project, home, monkeypatch):
    project.note("a", "Alpha")
    project.write(".git/info/a.md", "No")
    write(
        home,
        {
            "basic-memory/a.md": "A",
            "b/b.md": "B",
            ".basic-memory/config.json": '{"projects": {"b": "~/b"}}',
        },
    )
    sources = Sources(project.open())
    refused = {
        "nowhere": "not a folder",
        "": "Name a folder",
        ".git/info": "not a place",
        project.root.parent: "whole project",
    }
    for target, message in refused.items():
        with pytest.raises(InvalidInput, match=message):
            sources.add(target)
    monkeypatch.chdir(project.root)
    with pytest.raises(InvalidInput, match="more than one store"):
        sources.add("basic-memory")
    with pytest.raises(InvalidInput, match="cannot be removed"):
        sources.remove("specs")
    with pytest.raises(NotFound, match="not a source in use"):
        sources.remove("serena")
    assert not user_config_file().exists() and "memtui.yaml" not in project.files()


class TestDriftOfClaudeFolders:
    def test_the_documented_encoding(self):
        assert [encoded(path) for path in ("/srv/my.app", "/a_b/é🦉")] == [
            "-srv-my-app",
            "-a-b----",
        ]

    def test_a_renamed_project_can_relink_its_store(self, tmp_path, home, clock):
        store = claude_store(home, tmp_path / "otter")
        heron = Project(tmp_path / "heron", clock)
        listed = heron.run("sources", "--json").json["sources"]
        assert [(entry["path"], entry["status"]) for entry in listed] == [
            (store.as_posix(), "orphaned")
        ]
        assert heron.run("sources", "add", store, "--json").json["memories"] == 2

    def test_what_a_moved_project_had_added_is_listed(self, tmp_path, home, clock):
        notes = write(home / "notes", {"a.md": "Alpha\n"})
        otter = Project(tmp_path / "otter", clock)
        otter.run("sources", "add", notes)
        otter.run("load", "1")
        heron = Project(otter.root.rename(tmp_path / "heron"), clock)
        assert statuses(Project(tmp_path / "stoat", clock)) == {notes.as_posix(): "orphaned"}
        assert statuses(heron) == {notes.as_posix(): "active"}
        assert heron.run("show", "1", "--json").json["loads"] == 1

    def test_two_paths_with_one_name_are_shown_as_ambiguous(self, project, home):
        api, twin = Project(project.root / "shop-api", project.clock), project.root / "shop/api"
        twin.mkdir(parents=True)
        claude_store(home, api.root)
        (entry,) = api.run("sources", "--json").json["sources"]
        assert entry["status"] == "available" and f"ambiguous: {twin}" in entry["note"]

    def test_a_long_path_is_matched_by_the_part_that_is_kept(self, project, monkeypatch):
        deep = Project(project.root / ("x" * (205 - len(str(project.root)))), project.clock)
        with tempfile.TemporaryDirectory() as short:  # Windows may allow only 260 characters
            monkeypatch.setenv("CLAUDE_CONFIG_DIR", short)
            store = Path(short, "projects", f"{encoded(deep.root)[:200]}-1a2b3c", "memory")
            write(store, {"a.md": TOPIC})
            (entry,) = deep.run("sources", "--json").json["sources"]
        assert entry["name"] == "claude-code" and "cut short" in entry["note"]

    @pytest.mark.skipif(not shutil.which("git"), reason="needs git")
    def test_worktrees_find_each_others_stores(self, project, home, tmp_path):
        commit_all(project)
        git(project, "worktree", "add", tmp_path / "feature")
        feature = Project(tmp_path / "feature", project.clock)
        main, side = (claude_store(home, each.root).as_posix() for each in (project, feature))

        def notes(checkout):
            return {
                entry["path"]: entry["note"]
                for entry in checkout.run("sources", "--json").json["sources"]
            }

        assert notes(project) == {main: "", side: f"from the worktree {feature.root}"}
        assert notes(feature) == {side: "", main: f"from the main worktree {project.root}"}


class TestMemoryIndex:
    def warnings(self, project, home, files):
        return Sources(adding(project, claude_store(home, project.root, files))).warnings()

    @pytest.mark.parametrize(
        ("index", "figures", "line"),
        [
            ("- short\n" * 215, "215 of 200 lines", 201),
            (f"- {'x' * 331}\n" * 90, "30,059 of 25,000 characters", 75),
        ],
        ids=["lines", "characters"],
    )
    def test_the_exceeded_limit_and_the_cut_line_are_shown(
        self, project, home, index, figures, line
    ):
        (warning,) = self.warnings(project, home, {"MEMORY.md": index})
        assert (warning.kind, warning.line) == ("too-long", line) and figures in warning.evidence

    def test_an_index_that_just_fits(self, project, home):
        assert self.warnings(project, home, {"MEMORY.md": "- short\n" * 200}) == []

    def test_dead_links_and_unlisted_files(self, project, home):
        index = (
            "- [A](./a.md#top)\n- [B](b%20c.md)\n- [Gone](gone.md)\n- `d.md`: by name\n- Read CLAUDE.md first\n"
            "- [Web](https://example.com/x.md), [elsewhere](../../x.md)\n```\n- [Example](file.md)\n```\n"
        )
        files = {"MEMORY.md": index} | dict.fromkeys(
            ("a.md", "b c.md", "d.md", "sub/lost.md"), "Text\n"
        )
        found = [
            (warning.kind, warning.files, warning.line)
            for warning in self.warnings(project, home, files)
        ]
        assert found == [("dead-links", ("gone.md",), 3), ("unlisted", ("sub/lost.md",), 0)]
        assert "1 dead link: gone.md (line 3)" in project.run("sources").err

    def test_status_sums_up_what_check_finds_and_nothing_else(self, project, home):
        files = {
            "MEMORY.md": "- [Gone](gone.md)\n",
            "a.md": "A\n",
            "b.md": "---\nsensitivity: private\n---\nB\n",
        }
        assert [warning.files for warning in self.warnings(project, home, files)] == [
            ("gone.md",),
            ("a.md",),
        ]
        assert [
            finding["cited"] for finding in project.run("check", "--json").json["findings"]
        ] == ["gone.md", "a.md"]
        project.run("check", "--dismiss", "--yes")
        assert Sources(project.open()).warnings() == []

    def test_a_store_with_no_index_lists_nothing(self, project, home):
        (warning,) = self.warnings(project, home, {"a.md": "A\n"})
        assert (warning.kind, warning.files) == ("unlisted", ("a.md",))

    def test_forgetting_a_topic_takes_its_line_in_the_same_operation(self, project, home):
        index = b"\xef\xbb\xbf# Index\r\n- [A](a.md) gone\r\n- [Data](data.md)\r\n"
        index += b"- [A](a.md), [B](b.md)\r\nSee [the notes](a.md) first.\r\n"
        store = claude_store(
            home, project.root, {"MEMORY.md": index, "a.md": "A", "b.md": "B", "data.md": "D"}
        )
        library = adding(project, store)
        library.editor.forget([str(store / "a.md")])
        assert (store / "MEMORY.md").read_bytes() == (
            b"\xef\xbb\xbf# Index\r\n- [Data](data.md)\r\n- A, [B](b.md)\r\nSee the notes first.\r\n"
        )
        assert Sources(library).warnings() == []
        library.history.undo()
        assert (store / "MEMORY.md").read_bytes() == index and (store / "a.md").exists()

    def test_a_line_that_claude_has_just_appended_is_not_lost(self, project, home):
        store = claude_store(home, project.root)
        library = adding(project, store)
        with open(store / "MEMORY.md", "a") as file:
            file.write("- [New](new.md)\n")
        library.editor.forget([str(store / "testing.md")])
        assert (store / "MEMORY.md").read_text() == "- [New](new.md)\n"

    def test_the_index_can_be_forgotten_with_its_topics(self, project, home):
        store = claude_store(home, project.root)
        library = adding(project, store)
        library.editor.forget(library.memories())
        assert list(store.iterdir()) == []
