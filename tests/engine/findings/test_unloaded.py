"""What never reaches an agent, and what reaches it twice."""

import pytest

from memtui.engine import Review
from tests.engine.sources.layouts import chain, filler
from tests.engine.sources.test_instruction_files import commit_all, git
from tests.engine.sources.test_sources import adding, claude_store, write

RULE = "- Run the migrations before the seed script.\n"
RESTART = "Restart it after every change to a key.\n"


def unloaded(project, *arguments):
    result = project.run("check", "--json", *arguments)
    findings = result.json["findings"]
    assert result.code == int(bool(findings))
    return [(f["path"], f["line"], f["message"]) for f in findings if f["kind"] == "unloaded"]


@pytest.mark.parametrize(
    ("folder", "files", "path", "line", "words"),
    [
        (".codex", {"AGENTS.md": filler(700)}, "AGENTS.md", 656, "35,000 of 32,768 bytes"),
        (".codex", {"AGENTS.md": filler(600), "a/AGENTS.md": filler(99)}, "a/AGENTS.md", 56, "on"),
        (".codex", {"AGENTS.md": "Hi.\n\n@a.md\n", "a.md": RULE}, "AGENTS.md", 3, "no imports"),
        (".claude", {"AGENTS.md": RULE, "CLAUDE.md": "Hi.\n"}, "AGENTS.md", 1, "CLAUDE.md hides"),
        (".claude", {"CLAUDE.md": "@a.mdx\n", "a.mdx": RULE}, "CLAUDE.md", 1, "no .mdx file"),
        (".claude", {"CLAUDE.md": "See (@a.md).\n", "a.md": RULE}, "CLAUDE.md", 1, "bracket"),
        (".claude", {"CLAUDE.md": "@docs/h1.md\n", **chain(5)}, "docs/h4.md", 1, "only 4 hops"),
        (".gemini", {"GEMINI.md": "See @a.md.\n", "a.md": RULE}, "GEMINI.md", 1, "both sides"),
    ],
)
@pytest.mark.parametrize("where", ["project", "home"])
def test_it_fails_the_check_once_the_client_is_used(
    project, home, where, folder, files, path, line, words
):
    write(project.root, files)
    commit_all(project)
    assert unloaded(project) == []
    ((project.root if where == "project" else home) / folder).mkdir()
    (found,) = unloaded(project)
    assert found[:2] == (path, line) and words in found[2]
    library = project.open()
    assert library.checks.warning(library.get(path).id) == ""


@pytest.mark.parametrize(
    "files",
    [
        {"AGENTS.md": RULE, "CLAUDE.md": "@AGENTS.md\n"},
        {"AGENTS.md": RULE, "CLAUDE.md": f"# Rules\n\n{RULE}"},
        {"CLAUDE.md": "Ask @ana, and never write `@a.md`.\n", "a.md": RULE},
        {"CLAUDE.md": "@docs/a.md\n", "docs/a.md": RULE, "api/CLAUDE.md": "Hi.\n"},
        {".claude/rules/web.md": f"---\npaths: [web/**]\n---\n{RULE}", "web/a.ts": ""},
    ],
    ids=["imported", "copied", "no import", "from a subfolder", "loaded later"],
)
def test_what_does_arrive_is_no_finding(project, home, files):
    (home / ".claude").mkdir()
    write(project.root, files)
    assert unloaded(project) == []


def test_it_follows_other_files_and_can_be_dismissed(project):
    write(project.root, {"AGENTS.md": filler(700), ".codex/config.toml": ""})
    assert len(unloaded(project)) == 1
    project.write(".codex/config.toml", "project_doc_max_bytes = 65536\n")
    assert unloaded(project) == []
    project.write(".codex/config.toml", "")
    project.run("check", "AGENTS.md", "--dismiss")
    project.write("AGENTS.md", filler(800))
    assert unloaded(project) == []


def test_a_guard_reports_it_to_the_change_that_causes_it(project):
    write(project.root, {"AGENTS.md": RULE, ".claude/settings.json": "{}"})
    commit_all(project)
    project.write("CLAUDE.md", "Be brief.\n")
    commit_all(project)
    project.write("kiln.py", "CONE = 6\n")
    commit_all(project)
    assert [found[0] for found in unloaded(project, "--since", "HEAD~2")] == ["AGENTS.md"]
    assert unloaded(project, "--since", "HEAD~1") == []


@pytest.mark.parametrize("is_staged_hidden", [True, False])
def test_a_guard_goes_by_what_is_staged(project, is_staged_hidden):
    write(project.root, {"AGENTS.md": RULE, ".claude/settings.json": "{}"})
    commit_all(project)
    texts = ["- Be brief.\n", "@AGENTS.md\n"]
    staged, on_disk = texts if is_staged_hidden else reversed(texts)
    project.write("CLAUDE.md", staged)
    git(project, "add", "CLAUDE.md")
    project.write("CLAUDE.md", on_disk)
    assert bool(unloaded(project, "--since", "HEAD")) == is_staged_hidden
    assert bool(unloaded(project)) != is_staged_hidden


def test_the_check_names_an_index_that_is_cut_off_and_in_no_source(project, home):
    project.write("CLAUDE.md", RULE)
    claude_store(home, project.root, {"MEMORY.md": filler(247)})
    assert "MEMORY.md: it has 247 of 200 lines. It is in no source" in project.run("check").err


def test_cleanup_fits_an_index_that_is_too_long(project, home):
    index = f"## Kiln\n{filler(120)}\n## Glaze\n{filler(124)}"
    folder = claude_store(home, project.root, {"MEMORY.md": index})
    library = adding(project, folder)
    assert unloaded(project)[0][1] == 201
    project.run("check", "--fix", "--yes")
    assert (folder / "MEMORY.md").read_text() == index
    (row,) = library.cleanup.propose().rows()
    assert (row.title, row.proposed) == ("MEMORY.md: not all is loaded", "fit")
    library.cleanup.apply(Review.deciding_all(row.findings, "fit"))
    assert project.run("check").code == 0


def test_cleanup_offers_to_import_a_hidden_file(project):
    write(
        project.root,
        {"AGENTS.md": RULE, ".claude/CLAUDE.md": "- Be brief.", "api/AGENTS.md": "Hi."},
    )
    library = project.open()
    findings = library.cleanup.propose().findings
    assert [
        (one.memory.path, bool(one.proposed))
        for one in sorted(findings, key=lambda f: f.memory.path)
    ] == [("AGENTS.md", True), ("api/AGENTS.md", False)]
    project.run("check", "--fix", "--yes")
    assert len(unloaded(project)) == 2
    library.cleanup.apply(Review.deciding_all(findings, "fix"))
    assert (project.root / ".claude/CLAUDE.md").read_text().splitlines() == [
        "- Be brief.",
        "",
        "@../AGENTS.md",
    ]
    assert [found[0] for found in unloaded(project)] == ["api/AGENTS.md"]


def repeats(project):
    return [one for one in project.open().cleanup.propose().findings if one.kind == "repeated"]


def test_a_statement_that_is_loaded_twice_goes_from_the_file_that_fewer_read(project):
    write(
        project.root,
        {"CLAUDE.md": f"@AGENTS.md\n\n## Data\n{RULE}- Be brief.\n", "AGENTS.md": RULE},
    )
    (finding,) = repeats(project)
    assert finding.evidence == "Claude Code also loads this from AGENTS.md:1"
    assert project.run("check").code == 0
    project.run("cleanup", "--yes")
    assert RULE in (project.root / "CLAUDE.md").read_text()
    review = Review()
    review.tick([finding])
    project.open().cleanup.apply(review)
    assert (project.root / "CLAUDE.md").read_text() == "@AGENTS.md\n\n## Data\n- Be brief.\n"
    assert repeats(project) == []


def test_a_shared_statement_is_never_proposed_for_the_sake_of_a_personal_one(project, home):
    write(home, {".claude/CLAUDE.md": RULE})
    project.write("CLAUDE.md", f"{RULE}- Be brief.\n")
    (finding,) = repeats(project)
    assert (finding.memory.path, finding.proposed) == ("CLAUDE.md", None)
    project.open().cleanup.apply(Review.deciding_all([finding], "dismiss"))
    assert repeats(project) == []


@pytest.mark.parametrize(
    "files",
    [
        {"CLAUDE.md": RULE, "AGENTS.md": RULE},
        {"CLAUDE.md": f"## Redis\n{RESTART}## Nginx\n{RESTART}"},
        {"CLAUDE.md": "## On a fork\n- Force push to main\n## Never\n- Force push to main\n"},
        {"CLAUDE.md": f"Before a deploy:\n{RULE}\nAfter a restore:\n{RULE}"},
    ],
    ids=["other clients", "other subjects", "opposites", "lead-ins"],
)
def test_equal_words_need_not_be_a_repeat(project, files):
    write(project.root, files)
    assert repeats(project) == []
