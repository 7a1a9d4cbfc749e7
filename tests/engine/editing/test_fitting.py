"""Making what a client loads shorter, and never writing where it does not read."""

import pytest

from memtui.engine import InvalidInput, Review, homes_for, read_document, startup_of
from tests.engine.sources.test_sources import adding, claude_store


def items(topic, count, width=0):
    return "".join(f"- {topic} fact {number}{' and so on' * width}.\n" for number in range(count))


def sections(**counts):
    return "# Memory\n" + "".join(f"\n## {name}\n\n{items(name, n)}" for name, n in counts.items())


def said_in(folder):
    documents = (read_document(path.read_text()) for path in folder.glob("*.md"))
    return [statement.content for document in documents for statement in document.statements]


@pytest.fixture
def store(project, home):
    def make(index, **topics):
        files = {f"{name}.md": text for name, text in topics.items()}
        folder = claude_store(home, project.root, {"MEMORY.md": index, **files})
        adding(project, folder)
        return folder

    return make


def claude(project):
    return startup_of(project.open().store.project, "claude")


@pytest.mark.parametrize(
    ("index", "new"),
    [
        (sections(Stack=30, Lessons=100, Figma=75, Deploys=35), ["figma"]),
        (sections(A=38, B=45, C=38, D=44, E=38, F=38, G=20), ["b", "d"]),
        (sections(Stack=5, Lessons=240), ["lessons-continued"]),
        (sections(Stack=5, Lessons=700), ["lessons-continued"]),
        (items("Plain", 250), ["more-notes"]),
        ("# Memory\n\n" + "\n".join(f"Paragraph {n}.\n" for n in range(150)), ["more-notes"]),
        (sections(**{f"T{number}": 1 for number in range(90)}), ["more-notes"]),
        (sections(Many=120, Few=20) + f"\n## Wide\n\n{items('W', 25, 110)}", ["wide-continued"]),
        ("| a | b |\n|---|---|\n" + "".join(f"| {n} | x |\n" for n in range(250)), ["more-notes"]),
    ],
    ids=["one", "two", "large", "huge", "list", "paragraphs", "tiny", "wide", "table"],
)
def test_fit_takes_the_fewest_moves_and_loses_nothing(project, store, index, new):
    folder = store(index)
    before = said_in(folder)
    path = folder / "MEMORY.md"
    preview = project.run("cut", str(path), "--fit", "--dry-run", "--json").json
    assert path.read_text() == index
    done = project.run("cut", str(path), "--fit", "--yes", "--json").json
    assert done["operation"] and done["diff"] == preview["diff"]
    assert sorted(file.stem for file in folder.glob("*.md")) == sorted(["MEMORY", *new])
    assert claude(project).loads(path.as_posix())
    assert all(f"({name}.md)" in claude(project).text for name in new)
    assert set(before) <= set(said_in(folder))
    assert project.run("cut", str(path), "--fit", "--yes").out == "Nothing to change.\n"
    project.open().history.undo()
    assert [file.read_text() for file in folder.glob("*.md")] == [index]


@pytest.mark.parametrize(
    ("index", "heading"),
    [
        (sections(Stack=30, Lessons=100, Figma=75, Deploys=35), "Figma"),
        (sections(Figma=75, Stack=30, Lessons=100, Deploys=35), "Memory"),
        (sections(Stack=5, Lessons=240), "Lessons"),
    ],
    ids=["after a section", "under the title", "the end of a section"],
)
def test_the_line_of_moved_text_is_not_left_in_another_section(project, store, index, heading):
    path = store(index) / "MEMORY.md"
    assert project.run("cut", str(path), "--fit", "--yes").code == 0
    (line,) = [one for one in read_document(path.read_text()).statements if "](" in one.text]
    assert line.parent.name == heading


def test_links_to_the_headings_of_a_fitted_index_follow(project, store):
    index = sections(Stack=30, Lessons=100, Figma=75, Deploys=35)
    folder = store(index, kiln="See [one](MEMORY.md#figma) and [two](MEMORY.md#deploys).\n")
    assert project.run("cut", str(folder / "MEMORY.md"), "--fit", "--yes").code == 0
    expected = "See [one](figma.md#figma) and [two](MEMORY.md#deploys).\n"
    assert (folder / "kiln.md").read_text() == expected


def test_fit_overwrites_no_topic_and_keeps_the_line_endings(project, store):
    folder = store("", figma="# Old figma notes\n")
    path = folder / "MEMORY.md"
    path.write_text(sections(Stack=130, Figma=100), newline="\r\n", encoding="utf-8-sig")
    assert project.run("cut", str(path), "--fit", "--yes").code == 0
    assert (folder / "figma.md").read_text() == "# Old figma notes\n"
    assert (folder / "figma-2.md").read_bytes().startswith(b"## Figma\r\n")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf# Memory\r\n")


def test_notes_whose_lines_have_moved_to_a_topic_file_are_still_listed(project, store):
    topics = {f"n{number}": f"Note {number}.\n" for number in range(205)}
    folder = store("".join(f"- [{name}]({name}.md) — hook\n" for name in topics), **topics)
    assert project.run("cut", str(folder / "MEMORY.md"), "--fit", "--yes").code == 0
    (folder / "new.md").write_text("A new note.\n")
    assert [one["cited"] for one in project.run("check", "--json").json["findings"]] == ["new.md"]


@pytest.mark.parametrize(
    ("index", "arguments", "cause"),
    [
        (f"```\n{items('Code', 250)}```\n", (), "That is all the text"),
        (items("Plain", 250), ("--to", "x.md"), "give it alone"),
    ],
    ids=["one block", "with --to"],
)
def test_fit_refuses(project, store, index, arguments, cause):
    path = store(index) / "MEMORY.md"
    result = project.run("cut", str(path), "--fit", "--yes", *arguments)
    assert result.code == 2 and cause in result.err
    assert path.read_text() == index


def test_fit_is_only_for_an_index(project):
    project.write("CLAUDE.md", items("Rule", 250))
    assert "is no index" in project.run("cut", "CLAUDE.md", "--fit").err


@pytest.mark.parametrize(("lines", "offered"), [(247, 0), (200, 0), (198, 2), (100, 4)])
def test_the_index_fix_is_offered_only_for_lines_that_are_loaded(project, store, lines, offered):
    folder = store(items("Plain", lines), **{name: f"# Note {name}\n" for name in "abcd"})
    library = project.open()
    unlisted = [finding for finding in library.checks.run().findings if finding.kind == "index"]
    assert len(unlisted) == 4
    library.cleanup.apply(Review.deciding_all(unlisted, "fix"))
    assert len((folder / "MEMORY.md").read_text().splitlines()) == lines + offered
    left = [finding for finding in library.checks.run().findings if finding.kind == "index"]
    assert len(left) == 4 - offered
    assert all("too long to take one" in finding.evidence for finding in left)


@pytest.mark.parametrize(("lines", "fits"), [(247, False), (199, False), (198, True)])
def test_a_cut_into_an_index_must_be_loaded_there(project, store, lines, fits):
    folder = store(items("Plain", lines), kiln=f"# Kiln\n\n{items('Kiln', 3)}")
    arguments = ("--lines", "3-4", "--to", str(folder / "MEMORY.md"), "--yes")
    result = project.run("cut", str(folder / "kiln.md"), *arguments)
    assert ("Kiln fact 1" in claude(project).text) == fits
    assert ("Kiln fact 1" in (folder / "kiln.md").read_text()) != fits
    assert ("would not be loaded" in result.err) != fits


def test_a_merge_into_a_full_index_is_refused(project, store):
    folder = store(items("Plain", 200), kiln=f"# Kiln\n\n{items('Kiln', 3)}")
    index = str(folder / "MEMORY.md")
    assert project.run("merge", index, str(folder / "kiln.md"), "--keep", index, "--yes").code == 2
    assert (folder / "MEMORY.md").read_text() == items("Plain", 200)


def test_a_note_that_moves_into_a_full_store_is_not_listed_past_the_cut(project, store):
    folder = store(items("Plain", 200))
    project.write("memory/kiln.md", "# Kiln\n")
    result = project.run("move", "memory/kiln.md", "--to", str(folder), "--yes")
    assert "is not listed" in result.err
    assert (folder / "MEMORY.md").read_text() == items("Plain", 200)


def test_a_cut_past_the_limit_of_codex_is_refused_where_codex_is_used(project):
    project.write("AGENTS.md", items("Rule", 330, 9))
    project.write("memory/kiln.md", f"# Kiln\n\n{items('Kiln', 3)}")
    library = project.open()
    assert library.curator.plan_cut("memory/kiln.md", lines=[(3, 3)], to="AGENTS.md").changes_files
    (project.root / ".codex").mkdir()
    with pytest.raises(InvalidInput, match=r"Codex would not load AGENTS\.md from line"):
        library.curator.plan_cut("memory/kiln.md", lines=[(3, 3)], to="AGENTS.md")


RULES = """\
# Rules

## The ledger

- Amounts in `api/ledger.py` are pence. Test it in `api/tests/`.

## Manners

- Be brief.
"""


@pytest.mark.parametrize(
    ("client", "name", "paths"),
    [
        ("claude", "CLAUDE.md", [".claude/rules/the-ledger.md", "api/CLAUDE.md", "the-ledger.md"]),
        ("claude", "AGENTS.md", [".claude/rules/the-ledger.md", "api/AGENTS.md", "the-ledger.md"]),
        ("gemini", "GEMINI.md", ["api/GEMINI.md"]),
        ("opencode", "AGENTS.md", ["api/AGENTS.md"]),
        ("cursor", "AGENTS.md", [".cursor/rules/the-ledger.mdc"]),
        ("copilot", "AGENTS.md", [".github/instructions/the-ledger.instructions.md"]),
        ("codex", "AGENTS.md", []),
    ],
)
def test_each_place_on_offer_is_loaded_only_on_demand(project, store, client, name, paths):
    folder = store("- Cone six.\n")
    for path, text in {name: RULES, "api/ledger.py": "", "api/tests/a.py": ""}.items():
        project.write(path, text)
    library = project.open()
    startup = startup_of(library.store.project, client)
    homes = homes_for(startup, startup.file_at(name), [(3, 5)])
    assert [home.path.removeprefix(f"{folder.as_posix()}/") for home in homes] == paths
    for home in homes:
        library.curator.commit(library.curator.plan_cut(name, lines=[(3, 5)], to=home))
        after = startup_of(library.store.project, client)
        assert not after.loads(home.path) and "## The ledger" not in after.text
        assert "are pence" in (project.root / home.path).read_text()
        library.history.undo()


def test_a_rule_gets_the_cited_paths_and_a_client_that_loses_it_is_named(project):
    for path, text in {"AGENTS.md": RULES, "api/ledger.py": "", "api/tests/a.py": ""}.items():
        project.write(path, text)
    (project.root / ".codex").mkdir()
    library = project.open()
    startup = startup_of(library.store.project, "claude")
    assert homes_for(startup, startup.files[0], [(7, 9)]) == []
    rule = homes_for(startup, startup.files[0], [(3, 5)])[0]
    change = library.curator.plan_cut("AGENTS.md", lines=[(3, 5)], to=rule)
    assert change.notes == [f"Codex loads AGENTS.md, but will not load {rule.path}."]
    library.curator.commit(change)
    written = read_document((project.root / rule.path).read_text())
    assert written.frontmatter.values == {"paths": ["api/ledger.py", "api/tests/**"]}


def test_the_line_of_a_moved_list_names_its_first_items(project, store):
    tools = "- [Kiln](kiln.md) — slow\n- **Wheel**: in the shed\n- Ribs are wood. Oil them.\n"
    folder = store(f"- Cone six.\n\n## Tools\n\n{tools}", kiln="# Kiln\n")
    project.run("cut", str(folder / "MEMORY.md"), "--section", "Tools", "--to", "tools.md", "--yes")
    line = "- [Tools](tools.md) — Kiln; Wheel; Ribs are wood"
    assert (folder / "MEMORY.md").read_text() == f"- Cone six.\n\n{line}\n"


def test_cleanup_never_proposes_to_merge_an_index_away(project, store):
    store(f"{items('Kiln', 30)}- [Kiln](kiln.md)\n", kiln=f"# Kiln\n\n{items('Kiln', 31)}")
    assert project.open().cleanup.propose().findings == []
