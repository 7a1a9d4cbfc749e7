"""An agent loads these by itself. They are searched, and otherwise left alone."""

import os
import shutil

import pytest

from memtui.engine import Library, startups
from memtui.engine.base.project import Project
from memtui.engine.sources.instructions import nested_instruction_files
from memtui.engine.upkeep import Maintenance, Sources
from tests.agents.harness import in_process
from tests.engine.sources.test_sources import adding, found, write
from tests.git import commit_all, git

RULE = "---\ntier: {tier}\ntriggers: [glaze firing]\nexpires: {expires}\n---\n# Kiln\n\nGlaze firing needs cone six.\n"


@pytest.mark.parametrize("tier", ["normal", "constitutional"])
@pytest.mark.parametrize(("path", "recalled"), [("memory/kiln.md", True), ("CLAUDE.md", False)])
def test_they_are_searched_but_never_recalled(project, tier, path, recalled):
    project.write(path, RULE.format(tier=tier, expires="2999-01-01"))
    assert found(project.open(), "glaze") == ["Kiln"]
    assert ("cone six" in project.run("recall", "glaze firing cone").out) is recalled


def test_cleanup_and_maintenance_pass_them_over(project):
    for path in ("CLAUDE.md", "AGENTS.md", ".claude/rules/kiln.md"):
        project.write(path, RULE.format(tier="deprecated", expires="2020-01-01"))
    library = project.open()
    project.clock.advance(days=900)
    report = Maintenance(library).run()
    assert (report.adjusted, report.expired, report.proposed) == ([], [], [])
    # Claude Code loads the rule twice, which is a finding about a line and not about a file.
    assert [finding.kind for finding in library.cleanup.propose().findings] == ["repeated"]


def test_a_restore_changes_them_only_by_name_and_removes_nothing_newly_found(project):
    note = project.note("kiln", "Fire slowly.")
    project.write("CLAUDE.md", "Use tabs.\n")
    project.write("GEMINI.md", "Use tabs too.\n")
    library = project.open()
    library.checkpoints.create("before")
    for path in (
        "CLAUDE.md",
        "AGENTS.md",
        "docs/solutions/a.md",
        ".claude/memory/b.md",
        "specs/001/handover.md",
    ):
        project.write(path, f"Written later in {path}.\n")
    (project.root / "GEMINI.md").unlink()
    expected = project.files()
    project.write(note, "Spoilt.\n")
    done = project.run("checkpoint", "restore", "before", "--yes")
    assert project.files() == expected
    assert "Left alone: CLAUDE.md, GEMINI.md" in done.err
    library.checkpoints.restore(
        library.checkpoints.plan_restore("before", refs=["CLAUDE.md", "GEMINI.md"])
    )
    assert (project.files()["CLAUDE.md"], project.files()["GEMINI.md"]) == (
        b"Use tabs.\n",
        b"Use tabs too.\n",
    )


def test_a_link_is_neither_a_second_memory_nor_a_warning(project, home):
    project.write("AGENTS.md", "Use tabs.\n")
    (home / "shared.md").write_text("Mine.\n")
    os.symlink("AGENTS.md", project.root / "CLAUDE.md")
    os.symlink(home / "shared.md", project.root / "GEMINI.md")
    library = project.open()
    assert ([memory.path for memory in library.memories()], library.status().warnings) == (
        ["AGENTS.md"],
        {},
    )


def test_a_note_or_folder_with_a_similar_name_is_an_ordinary_one(project):
    project.write("memory/agents.md", "Three agents share the kiln.\n")
    project.write("instructions/glaze.md", "Dip once.\n")
    assert [memory.is_instructions for memory in adding(project, "instructions").memories()] == [
        False,
        False,
    ]


def test_they_alone_do_not_make_a_home_folder_a_project(project):
    project.write(".claude/CLAUDE.md", "# Kiln\n\nUse tabs.\n")
    assert found(project.open(), "tabs") == ["Kiln"]
    assert not (project.root / ".memtui").exists()


def test_those_in_subfolders_are_found(project, home):
    nested = [
        ".claude/skills/CLAUDE.md",
        "-web/AGENTS.md",
        "api/v1/GEMINI.md",
        "web/AGENTS.override.md",
    ]
    nested += ["web/.cursor/rules/css.mdc", "web/.claude/rules/style/css.md"]
    write(
        project.root,
        dict.fromkeys(
            ["docs/rules/a.md", "web/.cursor/rules/a.txt", "x.claude/rules/a.md"], "No.\n"
        ),
    )
    write(
        project.root,
        dict.fromkeys([*nested, "node_modules/x/AGENTS.md", "memory/CLAUDE.md"], "Use tabs.\n"),
    )
    commit_all(project)
    library = project.open()
    assert {memory.path for memory in library.memories() if memory.is_instructions} == set(nested)
    assert loaded_paths(project) == []
    project.write("later/CLAUDE.md", "Use spaces.\n")
    write(home, {"v1/GEMINI.md": "Mine.\n"})
    shutil.rmtree(project.root / "api")
    os.symlink(home, project.root / "api")
    report = library.refresh()
    assert (report.added, report.removed, report.warnings) == (1, 1, {})
    assert library.get("later/CLAUDE.md").folder == "instructions/later"
    assert project.run("sources", "remove", "agent-instructions").code == 0
    assert [memory.path for memory in project.open().memories()] == ["memory/CLAUDE.md"]


def test_a_project_below_the_top_of_its_repository_has_only_its_own(project):
    write(project.root, dict.fromkeys(["shop/web/CLAUDE.md", "other/web/CLAUDE.md"], "Use tabs.\n"))
    commit_all(project)
    with Library.open(project.root / "shop") as library:
        assert [memory.path for memory in library.memories()] == ["web/CLAUDE.md"]


def loaded_paths(project):
    found = startups(Project(project.root))
    return [file.path for startup in found for file in startup.files if file.tokens]


def instruction_files(library):
    return {memory.path for memory in library.memories() if memory.is_instructions}


@pytest.mark.parametrize("in_git", [False, True])
def test_an_untracked_one_in_a_subfolder_is_found_at_once(project, in_git):
    write(
        project.root,
        {"CLAUDE.md": "Use tabs.\n", ".gitignore": "tmp/\n*.local.md\n", "web/a.ts": ""},
    )
    if in_git:
        commit_all(project)
    library = project.open()
    (project.root / "api/v1").mkdir(parents=True)
    library.refresh()
    own = {"api/v1/AGENTS.md", "web/CLAUDE.local.md"}
    write(project.root, dict.fromkeys([*own, "vendor/x/AGENTS.md"], "Use spaces.\n"))
    if in_git:
        project.write("tmp/x/AGENTS.md", "Another project's.\n")
    library.refresh()
    assert instruction_files(library) == {"CLAUDE.md", *own}
    library.editor.forget(["api/v1/AGENTS.md"])
    library.history.undo()
    assert instruction_files(library) == {"CLAUDE.md", *own}


@pytest.mark.parametrize(
    "path",
    [
        ".cursorrules",
        ".windsurfrules",
        ".clinerules",
        ".roorules",
        ".clinerules/a.md",
        ".kiro/steering/a.md",
    ],
)
def test_an_older_rule_file_is_searched_checked_and_fixed(project, path):
    write(project.root, {path: "Glazes are in `src/glaze.py`.\n", "src/glaze.py": "CONE = 6\n"})
    commit_all(project)
    os.rename(project.root / "src/glaze.py", project.root / "src/glazes.py")
    commit_all(project)
    library = project.open()
    assert instruction_files(library) == {path} and len(found(library, "glazes")) == 1
    assert loaded_paths(project) == [path]
    project.run("check", path, "--fix", "--yes")
    assert (project.root / path).read_text() == "Glazes are in `src/glazes.py`.\n"
    library.editor.forget([path])
    library.history.undo()
    assert instruction_files(library) == {path}


def test_what_they_import_inside_the_project_is_one_too(project, home):
    files = {
        "CLAUDE.md": "See @docs/kiln.md, @memory/glaze.md and @~/mine.md, not `@docs/quoted.md`.\n",
        "docs/kiln.md": "Fire slowly. @../CLAUDE.md @deep/cone.md @../../outside.md\n".encode(
            "utf-16"
        ),
        "docs/deep/cone.md": "Cone six.\n\n```\n@fenced.md\n```\n",
        "memory/glaze.md": "Dip once.\n",
    }
    others = ("docs/quoted.md", "docs/deep/fenced.md", "../outside.md", "docs/mentioned.md")
    for path, text in (files | dict.fromkeys(others, "No.\n")).items():
        project.write(path, text)
    project.write("memory/note.md", "See @docs/mentioned.md\n")
    (home / "mine.md").write_text("Mine.\n")
    library = project.open()
    assert instruction_files(library) == set(files) and library.index.count() == len(files) + 1
    Sources(library).remove("docs/deep/cone.md")
    assert instruction_files(library) == set(files) - {"docs/deep/cone.md"}
    project.write("CLAUDE.md", "Nothing more.\n")
    library.refresh()
    assert instruction_files(library) == {"CLAUDE.md"} and library.index.count() == 3


def test_a_note_that_one_links_to_is_protected_too(project):
    project.write("memory/rules.md", "Use tabs.\n")
    os.symlink("memory/rules.md", project.root / "CLAUDE.md")
    library = project.open()
    assert instruction_files(library) == {"memory/rules.md"} and library.index.count() == 1


SKILLS = [
    ".claude/skills/fire/SKILL.md",
    ".claude/skills/fire/references/cones.md",
    ".claude/commands/fire.md",
    ".claude/agents/potter.md",
    ".agents/skills/fire/SKILL.md",
    ".opencode/command/fire.md",
    ".github/prompts/fire.prompt.md",
]


@pytest.mark.parametrize("added", [[], [".claude"], ["."]])
def test_skills_are_checked_and_protected_but_searched_only_by_name(project, added):
    text = RULE.format(tier="constitutional", expires="2999-01-01") + "See `src/glaze.py`.\n"
    write(project.root, dict.fromkeys(SKILLS, text))
    write(project.root, {"memory/a.md": "# Note\n\nGlaze.\n", "src/glaze.py": "CONE = 6\n"})
    project.write("memtui.yaml", f"sources: {added}\n")
    commit_all(project)
    (project.root / "src/glaze.py").unlink()
    commit_all(project)
    library = project.open()
    assert set(SKILLS) == instruction_files(library)
    assert {finding["path"] for finding in project.run("check", "--json").json["findings"]} == set(
        SKILLS
    )
    for query in ("glaze", "", "glaze -source:agent-instructions"):
        assert found(library, query) == ["Note"]
    assert library.search("glaze source:agent-skills").total == len(SKILLS)
    assert library.match_triggers("glaze firing") == []
    assert "cone six" not in project.run("recall", "glaze firing cone").out
    before = project.files()
    project.run("cleanup", "--yes")
    assert project.files() == before


def test_the_slash_commands_that_setup_writes_are_no_memories(project):
    for client in ("claude", "opencode"):
        assert project.run("setup", client, "--yes", "--no-index").code == 0
    assert project.open().index.count() == 0


def test_a_source_added_among_the_skills_holds_ordinary_notes(project):
    project.write(".opencode/skill/kit/constitutional/a.md", "# Kiln\n\nFire slowly.\n")
    assert found(adding(project, ".opencode/skill/kit/constitutional"), "slowly") == ["Kiln"]


def test_an_agent_that_deletes_a_folder_leaves_those_that_it_loads(project):
    kept = {
        "CLAUDE.md": "@memory/a.md\n",
        "memory/a.md": "Use tabs.\n",
        ".claude/commands/go.md": "Go.\n",
    }
    write(project.root, kept | {"memory/b.md": "Dip once.\n"})
    with in_process(project) as agent:
        assert agent("memory_list")["total"] == 3
        assert agent("memory_delete", specFolder="general", confirm=True)["deleted"] == 1
        assert "by its id" in agent.error(
            "memory_delete", specFolder="skills/claude/commands", confirm=True
        )
    assert project.files().keys() == kept.keys()


def test_a_commit_brings_and_takes_those_that_lie_too_deep_to_be_listed(project, monkeypatch):
    monkeypatch.setattr("memtui.engine.sources.instructions._MAX_FOLDERS", 1)
    write(project.root, {"CLAUDE.md": "Use tabs.\n", "web/a.ts": ""})
    commit_all(project)
    library = project.open()
    for files, expected in (
        ({"web/b.ts": ""}, {"CLAUDE.md"}),
        ({"web/AGENTS.md": "Use spaces.\n"}, {"CLAUDE.md", "web/AGENTS.md"}),
        ({"web/c.ts": ""}, {"CLAUDE.md", "web/AGENTS.md"}),
    ):
        write(project.root, files)
        commit_all(project)
        library.refresh()
        assert instruction_files(library) == expected
    (project.root / "web/AGENTS.md").unlink()
    commit_all(project)
    assert nested_instruction_files(project.root) == []


@pytest.fixture
def _settling_at_once(monkeypatch):
    monkeypatch.setattr("memtui.engine.sources.instructions._RACY_NANOSECONDS", 0)


@pytest.mark.usefixtures("_settling_at_once")
@pytest.mark.parametrize("folder", ["", "app/", "app/web/", "app/web/tmp/"])
def test_a_folder_is_searched_only_while_git_does_not_ignore_it(project, folder):
    commit_all(project)
    write(project.root, {"app/web/tmp/AGENTS.md": "Tabs.\n"})
    root, rule = project.root / "app", "*" if folder.endswith("tmp/") else "tmp/"
    project.write(f"{folder}.gitignore", f"{rule}\n")
    assert nested_instruction_files(root) == []
    (project.root / folder / ".gitignore").unlink()
    assert nested_instruction_files(root) == ["web/tmp/AGENTS.md"]
    if not folder.endswith("tmp/"):
        project.write(f"{folder}.gitignore", f"{rule}\n")
        assert nested_instruction_files(root) == []


@pytest.mark.usefixtures("_settling_at_once")
@pytest.mark.parametrize("rules", [".git/info/exclude", "../my-rules"])
def test_ignore_rules_outside_the_checkout_are_followed(project, rules):
    commit_all(project)
    git(project, "config", "core.excludesFile", "../my-rules")
    write(project.root, {"tmp/AGENTS.md": "Tabs.\n", rules: "tmp/\n"})
    assert nested_instruction_files(project.root) == []
    write(project.root, {rules: "*.log\n"})
    assert nested_instruction_files(project.root) == ["tmp/AGENTS.md"]


def test_a_folder_with_only_ignored_files_or_with_a_tracked_one_is_searched(project):
    write(project.root, {"lib/a.py": ""})
    commit_all(project)
    write(project.root, {".gitignore": "*.log\nlib/\n", "logs/a.log": ""})
    assert nested_instruction_files(project.root) == []
    write(project.root, {"logs/AGENTS.md": "Tabs.\n", "lib/AGENTS.md": "Tabs.\n"})
    assert nested_instruction_files(project.root) == ["lib/AGENTS.md", "logs/AGENTS.md"]


def test_a_folder_is_searched_only_while_it_is_no_checkout_of_its_own(project):
    commit_all(project)
    write(project.root, {"web/AGENTS.md": "Tabs.\n"})
    assert nested_instruction_files(project.root) == ["web/AGENTS.md"]
    git(project, "init", "web")
    assert nested_instruction_files(project.root) == []
    (project.root / "web/.git").rename(project.root / "web/old")
    assert nested_instruction_files(project.root) == ["web/AGENTS.md"]
