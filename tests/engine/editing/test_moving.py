"""`move` and `rename`: links and index lines follow, and one undo gives back every byte."""

import os

import pytest

from memtui.engine import Conflict, InvalidInput
from memtui.engine.base.platform import set_mode
from tests.git import git
from tests.system import as_kept, mode_of

QA, DEV = ".claude/agent-memory/qa", ".claude/agent-memory/dev"


def changed(project, *arguments):
    """The files after a command, which is then undone."""
    before = project.files()
    result = project.run(*arguments, "--yes", "--json")
    assert result.code == 0, result.err
    after = project.files()
    assert project.run("undo", result.json["operation"]).code == 0
    assert project.files() == before
    return {path: data for path, data in after.items() if before.get(path) != data}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_only_the_targets_change(project, encoding):
    text = "Voilà, le café est prêt.\r\n[the `hold` step]({0}.md#hold), [[{0}\\|it]] and `[[kiln]]`\r\n"
    project.write("memory/kiln.md", "# Kiln\n## Hold\n")
    project.write("memory/log.md", text.format("kiln").encode(encoding))
    assert changed(project, "rename", "memory/kiln.md", "oven") == {
        "memory/oven.md": b"# Kiln\n## Hold\n",
        "memory/log.md": text.format("oven").encode(encoding),
    }


def test_each_link_keeps_its_style(project):
    project.write("memory/kiln.md", "Hot.")
    project.write(
        "memory/a/log.md",
        '[a](../kiln.md "T") [b](<../kiln.md>) [c](/memory/kiln) [d][r]\n\n[r]: kiln.md',
    )
    assert changed(project, "rename", "memory/kiln.md", "big (old) oven")[
        "memory/a/log.md"
    ].decode() == (
        '[a](../big%20%28old%29%20oven.md "T") [b](<../big (old) oven.md>) [c](/memory/big%20%28old%29%20oven) '
        "[d][r]\n\n[r]: big%20%28old%29%20oven.md"
    )


def test_paths_in_backticks_and_plain_text_follow(project):
    project.write("memory/kiln.md", "Hot. See `../src/app.py` and `src/app.py`.")
    project.write("src/app.py", "x")
    project.write("CLAUDE.md", "@memory/kiln.md\n")
    text = "---\nrelated: [memory/{0}]\n---\nRead `memory/{0}:3`, ../{0} or `cat {1}/memory/{0}`.\n"
    others = "Not `kiln.md`, `old/kiln.md` or `[an example](memory/kiln.md)`.\n```\ncat memory/kiln.md\n```\n"
    project.write("memory/a/log.md", text.format("kiln.md", project.root.as_posix()) + others)
    assert changed(project, "move", "memory/kiln.md", "--to", "ovens") == {
        "memory/ovens/kiln.md": b"Hot. See `../../src/app.py` and `src/app.py`.",
        "memory/a/log.md": (
            text.format("ovens/kiln.md", project.root.as_posix()) + others
        ).encode(),
        "CLAUDE.md": b"@memory/ovens/kiln.md\n",
    }


def test_a_cited_folder_follows_and_so_does_a_merged_note(project):
    project.write("memory/a/kiln.md", "Hot.")
    project.write("memory/a/oven.md", "Warm.")
    project.write("memory/log.md", "`memory/a/` has memory/a/kiln.md.")
    assert (
        changed(project, "rename", "memory/a", "b")["memory/log.md"]
        == b"`memory/b/` has memory/b/kiln.md."
    )
    merged = changed(
        project, "merge", "memory/a/kiln.md", "memory/a/oven.md", "--keep", "memory/a/oven.md"
    )
    assert merged["memory/log.md"] == b"`memory/a/` has memory/a/oven.md."


def test_a_moved_note_keeps_its_own_links(project):
    for path in ("src/app.py", "memory/cone.png", "memory/log.md"):
        project.write(path, "x")
    project.write(
        "memory/kiln.md",
        "[a](../src/app.py#L1) ![b](./cone.png) [c](log.md) [d](gone.md) [e](#top) [f](../src/)",
    )
    assert changed(project, "move", "memory/kiln.md", "--to", "ovens") == {
        "memory/ovens/kiln.md": b"[a](../../src/app.py#L1) ![b](../cone.png) [c](../log.md) [d](gone.md) [e](#top) "
        b"[f](../../src/)"
    }


def test_a_new_name_does_not_take_over_the_links_of_its_namesake(project):
    project.write("memory/a/oven.md", "One.")
    project.write("memory/b/kiln.md", "Two.")
    project.write("memory/log.md", "[[oven]] [[kiln]]")
    assert (
        changed(project, "rename", "memory/b/kiln.md", "oven")["memory/log.md"]
        == b"[[a/oven]] [[b/oven]]"
    )


def test_id_counts_history_date_and_mode_stay(project):
    path = project.note("kiln", "Hot.", days_old=40)
    set_mode((project.root / path), 0o640)
    library = project.open()
    library.load(path)
    library.editor.vote(path, useful=True)
    old = library.get(path)
    library.curator.rename(path, "oven")
    assert library.get(old.id).path == path.replace("kiln", "oven")
    library.curator.rename(old.id, "plain.md")
    library.curator.move([old.id], "z_archive/pottery")
    new = library.get(old.id)
    assert (new.path, new.date, new.loads, new.votes) == (
        "specs/z_archive/pottery/memory/plain.md",
        old.date,
        1,
        1,
    )
    assert [operation.kind for operation in library.history.operations(old.id)] == [
        "move",
        "rename",
        "rename",
        "vote",
    ]
    assert mode_of(project.root / new.path) == as_kept(0o640)
    assert not (project.root / "specs/general").exists()


def test_file_times_stay(project):
    for name, text in (("kiln", "[a](log.md)"), ("log", "[a](kiln.md)")):
        os.utime(project.write(f"memory/{name}.md", text), (1e9, 1e9))
    project.open().curator.move(["memory/kiln.md"], "ovens")
    assert [
        (project.root / f"memory/{name}.md").stat().st_mtime for name in ("ovens/kiln", "log")
    ] == [1e9, 1e9]


def test_whole_folders(project):
    project.write(
        "specs/012-kiln/memory/a.md", "[b](../glaze/memory/b.md) [log](../../../memory/log.md)"
    )
    project.write("specs/012-kiln/glaze/memory/b.md", "Blue.")
    project.write("memory/log.md", "[all](../specs/012-kiln/)")
    assert changed(project, "move", "012-kiln", "--to", "z_archive") == {
        "specs/z_archive/012-kiln/memory/a.md": b"[b](../glaze/memory/b.md) [log](../../../../memory/log.md)",
        "specs/z_archive/012-kiln/glaze/memory/b.md": b"Blue.",
        "memory/log.md": b"[all](../specs/z_archive/012-kiln/)",
    }
    assert "specs/012-kiln/ash/memory/b.md" in changed(
        project, "rename", "specs/012-kiln/glaze", "ash"
    )


def test_index_lines_follow(project):
    project.write(
        f"{QA}/MEMORY.md",
        "# Index\r\n- [Kiln](kiln.md) — hot, see [[log]]\r\n- `log.md`: notes\r\n",
    )
    project.write(f"{QA}/kiln.md", "---\nname: kiln\n---\nHot.")
    project.write(f"{QA}/log.md", "[[kiln]]")
    project.write(f"{DEV}/MEMORY.md", "- [Other](other.md)")
    project.write("memory/cone.md", "# Cone\n\nSix.")
    renamed = changed(project, "rename", f"{QA}/kiln.md", "oven")
    assert (renamed[f"{QA}/oven.md"], renamed[f"{QA}/log.md"]) == (
        b"---\nname: oven\n---\nHot.",
        b"[[oven]]",
    )
    assert b"[Kiln](oven.md)" in renamed[f"{QA}/MEMORY.md"]
    assert (
        b"- `old/log.md`: notes"
        in changed(project, "move", f"{QA}/log.md", "--to", "old")[f"{QA}/MEMORY.md"]
    )
    moved = changed(project, "move", f"{QA}/kiln.md", "memory/cone.md", "--to", "claude-agent/dev")
    assert moved[f"{QA}/MEMORY.md"] == b"# Index\r\n- `log.md`: notes\r\n"
    assert moved[f"{DEV}/MEMORY.md"].decode().splitlines() == [
        "- [Other](other.md)",
        "- [Kiln](kiln.md) — hot, see [[log]]",
        "- [Cone](cone.md) — Six.",
    ]
    assert project.run("rename", f"{QA}/MEMORY.md", "index", "--yes").code == 2


def test_a_change_of_case_alone(project):
    project.write("memory/kiln.md", "Hot.")
    project.write("memory/log.md", "[a](kiln.md)")
    after = changed(project, "rename", "memory/kiln.md", "Kiln")
    assert after == {"memory/Kiln.md": b"Hot.", "memory/log.md": b"[a](Kiln.md)"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("rename", "memory/a/kiln.md", "LOG"), "has that name"),
        (("move", "memory/a/kiln.md", "memory/b/kiln.md", "--to", "c"), "has that name"),
        (("rename", "memory/a/kiln.md", "../up"), "use move"),
        (("rename", "memory/a/kiln.md", " "), "cannot be a name"),
        (("move", "memory/a/kiln.md", "--to", "../elsewhere"), "No source reads"),
        (("move", "memory/a/kiln.md", "--to", "a/../../x"), "cannot be a name"),
        (("move", "memory/a", "--to", "a/deeper"), "into itself"),
    ],
)
def test_refusals(project, arguments, cause):
    for name in ("a/kiln", "a/log", "b/kiln"):
        project.write(f"memory/{name}.md", name)
    before, result = project.files(), project.run(*arguments, "--yes")
    assert (result.code, project.files()) == (2, before) and cause in result.err


def test_nothing_private_reaches_a_tracked_file(project):
    git(project, "init")
    project.write(".gitignore", "memory/mine/\n")
    project.write("memory/mine/pay.md", "Ignored.")
    project.write("memory/log.md", "[[raise]]")
    project.write(".memtui/memory/hr/raise.md", "---\nsensitivity: secret\n---\nMore.")
    curator = project.open().curator
    for path in ("memory/mine/pay.md", ".memtui/memory/hr/raise.md"):
        with pytest.raises(InvalidInput, match="tracked folder"):
            curator.plan_move([path], "specs/open")
    with pytest.raises(InvalidInput, match="into a tracked file"):
        curator.plan_rename(".memtui/memory/hr/raise.md", "layoffs")
    before = project.files()
    assert curator.move([".memtui/memory/hr/raise.md"], "pay") and project.files() == before
    assert (project.root / ".memtui/memory/pay/raise.md").exists()


def test_links_from_files_that_are_not_memories_are_named(project):
    project.write("memory/kiln.md", "Hot.")
    project.write("README.md", "Read\n[this](memory/kiln.md).")
    git(project, "init")
    git(project, "add", ".")
    assert (
        "README.md:2 links to memory/kiln.md"
        in project.run("rename", "memory/kiln.md", "oven", "--dry-run").err
    )


def test_a_preview_changes_nothing_and_never_overwrites_later_work(project):
    project.write("memory/kiln.md", "Hot.")
    log = project.write("memory/log.md", "[[kiln]]")
    before = project.files()
    assert "+[[oven]]" in project.run("rename", "memory/kiln.md", "oven", "--dry-run").out
    assert "--yes" in project.run("rename", "memory/kiln.md", "oven").err
    assert project.run("rename", "memory/kiln.md", "kiln", "--json").json["operation"] is None
    curator = project.open().curator
    preview = curator.plan_rename("memory/kiln.md", "oven")
    assert project.files() == before
    log.write_text("[[kiln]] and more")
    with pytest.raises(Conflict):
        curator.commit(preview)
    assert (project.root / "memory/kiln.md").exists()


def test_a_space_does_not_end_an_import(project):
    project.write("memory/kiln.md", "Hot.")
    project.write("CLAUDE.md", "@memory/kiln.md\n")
    assert (
        changed(project, "rename", "memory/kiln.md", "big oven")["CLAUDE.md"]
        == b"@memory/big\\ oven.md\n"
    )


def test_an_import_with_a_space_follows_too(project):
    project.write("memory/big kiln.md", "Hot.")
    project.write("CLAUDE.md", "@memory/big\\ kiln.md\n")
    assert (
        changed(project, "rename", "memory/big kiln.md", "oven")["CLAUDE.md"]
        == b"@memory/oven.md\n"
    )


@pytest.mark.parametrize(
    ("link", "target", "command"),
    [
        (
            ".cursor/rules/kiln.mdc",
            "../../memory/shop/kiln.md",
            ["rename", "memory/shop/kiln.md", "oven"],
        ),
        ("docs/kiln.md", "../memory/shop/kiln.md", ["move", "memory/shop/kiln.md", "--to", "old"]),
        ("docs/shop", "../memory/shop", ["rename", "memory/shop", "studio"]),
    ],
)
def test_a_symbolic_link_that_would_dangle_is_named(project, link, target, command):
    project.write("memory/shop/kiln.md", "Hot.")
    (project.root / link).parent.mkdir(parents=True)
    (project.root / link).symlink_to(target)
    (project.root / "all").symlink_to("memory")
    project.write("memory/glaze.md", "Blue.")
    (note,) = project.run(*command, "--dry-run", "--json").json["notes"]
    assert note.startswith(f"{link} is a symbolic link to memory/shop")
    assert note in project.run(*command, "--yes").err


@pytest.mark.parametrize(
    ("origin", "written", "old", "new"),
    [
        (".cursor/rules/a.mdc", "[kiln](mdc:memory/{}.md)", "memory/kiln.md", "oven"),
        (".kiro/steering/a.md", "#[[file:memory/{}.md]]", "memory/kiln.md", "oven"),
        (".serena/memories/a.md", "See `mem:{}`.", ".serena/memories/kiln.md", "oven"),
    ],
)
def test_an_agents_own_way_to_refer_to_a_file_follows(project, origin, written, old, new):
    project.write(old, "Hot.")
    project.write(origin, written.format("kiln"))
    assert changed(project, "rename", old, new)[origin].decode() == written.format(new)


@pytest.mark.parametrize(
    ("command", "new"),
    [
        (["rename", "docs/kiln.md", "oven"], "docs/oven.md"),
        (["move", "docs/kiln.md", "--to", "./notes"], "notes/kiln.md"),
    ],
)
def test_a_file_that_is_only_imported_can_move(project, monkeypatch, command, new):
    monkeypatch.chdir(project.root)
    project.write("docs/kiln.md", "Hot.")
    project.write("CLAUDE.md", "@docs/kiln.md\n")
    assert changed(project, *command) == {new: b"Hot.", "CLAUDE.md": f"@{new}\n".encode()}
