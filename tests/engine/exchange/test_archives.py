import hashlib
import json
import os
import zipfile

import pytest

from memtui.engine import InvalidInput
from memtui.engine.exchange import export_to, import_from
from memtui.engine.upkeep import Facts, Maintenance, Sources
from tests.support import Project
from tests.system import as_kept, mode_of


@pytest.fixture
def other(tmp_path, clock):
    """A project on another machine."""
    made = Project(tmp_path / "there" / "project", clock)
    yield made
    made.close()


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "memories.zip"


def handmade(path, files, *, method=zipfile.ZIP_DEFLATED, **entry):
    memories = [
        {"id": number, "path": name, "sha256": hashlib.sha256(data).hexdigest()} | entry
        for number, (name, data) in enumerate(files.items(), 1)
    ]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as written:
        written.writestr("memtui-archive.json", json.dumps({"version": 1, "memories": memories}))
        for name, data in files.items():
            written.writestr(zipfile.ZipInfo(name), data, method)
    return path


def test_a_projects_own_instruction_files_are_already_here(project, archive):
    for path in ("CLAUDE.md", "api/AGENTS.md", ".claude/rules/style.md", "memory/a.md"):
        project.write(path, f"Text of {path}\n")
    library = project.open()
    exported = export_to(library, archive)
    before = project.files()
    report = import_from(library, archive)
    assert (report.unchanged, report.added, report.notes) == (exported.memories, [], [])
    assert project.files() == before


def test_another_text_never_replaces_an_instruction_file(project, archive):
    project.write("CLAUDE.md", "Our rules\n")
    import_from(project.open(), handmade(archive, {"CLAUDE.md": b"Their rules\n"}))
    assert project.files() == {
        "CLAUDE.md": b"Our rules\n",
        "memory/imported/CLAUDE.imported.md": b"Their rules\n",
    }


@pytest.mark.parametrize(
    ("path", "home"),
    [
        ("web/agents.md", "web/agents.imported.md"),
        (".claude/rules/style.md", "claude/rules/style.imported.md"),
        (".claude/skills/ship/SKILL.md", "claude/skills/ship/SKILL.imported.md"),
        ("memory/imported/CLAUDE.md", "CLAUDE.imported.md"),
        ("docs/plan.md", "docs/plan.md"),
    ],
)
def test_no_agent_would_load_what_is_imported(project, archive, path, home):
    handmade(archive, {path: b"Their rules\n"})
    assert import_from(project.open(), archive).added == [f"memory/imported/{home}"]
    assert import_from(project.open(), archive).unchanged == 1


def test_a_round_trip_loses_nothing(demo, other, archive):
    demo.write(".opencode/specs/001-a/memory/🦉.md", b"\xef\xbb\xbfUndated, with a mark\r\n")
    os.utime(demo.root / ".opencode/specs/001-a/memory/🦉.md", (1_600_000_000, 1_600_000_000))
    for path in (
        "memory-bank/progress.md",
        ".serena/memories/a.md",
        ".claude/agent-memory/reviewer/MEMORY.md",
    ):
        demo.write(path, f"Text of {path}\n")
    demo.write("memory/rules.md", "Lint before tagging\n")
    library = demo.open()
    secret = library.saver.save("The vault code", sensitivity="secret", use_model=False).memory
    library.editor.forget([2])
    library.load(3, query="zanzibar")
    library.editor.vote(4, useful=True)
    library.editor.set(
        ["memory-bank/progress.md"], tier="critical", tags=["plan"], expires="2099-01-01"
    )
    Facts(library).add("vault", "has", "a code", source=secret.id, confidence=0.7)
    Maintenance(library).run()
    exported = export_to(library, archive)

    there = other.open()
    report = import_from(there, archive)
    assert (len(report.added), report.skipped, report.notes) == (exported.memories, [], [])
    assert there.memories() == library.memories()
    assert other.files() == {
        path: data for path, data in demo.files().items() if path.endswith(".md")
    }
    assert Facts(there).query() == Facts(library).query()
    assert [match.memory.id for match in there.match_triggers("zanzibar")] == [3]
    assert mode_of(archive) == mode_of(other.root / secret.path) == as_kept(0o600)
    assert there.verify() == []

    assert import_from(there, archive).operation is None
    there.history.undo()
    assert (there.index.count(), other.files(), Facts(there).query()) == (0, {}, [])
    import_from(there, archive)
    assert there.memories() == library.memories()


def test_merging_keeps_both_sides(project, other, archive):
    for side, port in ((project, 7010), (other, 7020)):
        side.write("memory/queue.md", f"Queue listens on {port}\n")
        side.write("memory/same.md", "Lint before tagging\n")
    project.write("memory/before.md", "Moved over there\n")
    other.write("memory/after.md", "Moved over there\n")
    here, there = project.open(), other.open()
    for library, path in [
        (here, "memory/same.md"),
        (here, "memory/before.md"),
        *[(there, "memory/same.md")] * 2,
    ]:
        library.load(path)
    Facts(here).add("queue", "port", "7010", source="memory/queue.md")
    Facts(there).add("queue", "port", "7020")
    export_to(here, archive)
    before = other.files()
    report = import_from(there, archive)

    (copy,) = report.added
    assert (
        other.files() == before | {copy: b"Queue listens on 7010\n"}
        and "both are kept" in report.notes[0].reason
    )
    assert (there.get("memory/same.md").loads, there.get("memory/after.md").loads) == (2, 1)
    assert {fact.object: fact.memory_id for fact in Facts(there).query()} == {
        "7010": there.get(copy).id,
        "7020": None,
    }
    assert import_from(there, archive).operation is None


def test_a_repeat_respects_what_was_done_since_but_restores_what_was_lost(project, other, archive):
    names = ("edited", "forgotten", "purged", "lost")
    for name in names:
        project.write(f"memory/{name}.md", f"To be {name}\n")
    export_to(project.open(), archive)
    there = other.open()
    import_from(there, archive)
    there.editor.set(["memory/edited.md"], text="Better now")
    there.editor.forget(["memory/forgotten.md"])
    there.purge("memory/purged.md")
    (other.root / "memory/lost.md").unlink()
    report = import_from(there, archive)
    assert report.added == ["memory/lost.md"] and len(report.skipped) == 2
    assert sorted(other.files()) == ["memory/edited.md", "memory/lost.md"]


def test_a_dry_run_makes_no_file_or_folder(project, other, archive):
    project.write(".opencode/specs/a/memory/a.md", "Alpha\n")
    export_to(project.open(), archive)
    assert import_from(other.open(), archive, dry_run=True).added == [
        ".opencode/specs/a/memory/a.md"
    ]
    assert os.listdir(other.root) == []


def test_export_reports_what_it_leaves_out(project, home, archive):
    (home / "notes").mkdir()
    (home / "notes/a.md").write_text("Outside\n")
    project.write("memory/binary.md", bytes(range(256)) * 4)
    library = project.open()
    Sources(library).add(home / "notes")
    assert dict(export_to(library, archive).skipped) == {
        (home / "notes/a.md").as_posix(): "outside the project",
        "memory/binary.md": "binary data, not text",
    }


def test_export_overwrites_nothing_unasked(project, archive):
    note = project.note("a", "Alpha", sensitivity="private")
    archive.write_text("precious")
    before = project.files()
    for target in (
        [archive],
        [project.root / note, "--yes"],
        [project.root / ".memtui/state.sqlite", "--yes"],
        [project.root],
    ):
        assert project.run("export", *target).code == 2
    assert archive.read_text() == "precious" and project.files() == before
    assert "not encrypted" in project.run("export", archive, "--yes").err
    assert note in zipfile.ZipFile(archive).namelist()


class TestUntrustedArchives:
    def test_entries_cannot_leave_the_project_or_the_sources(self, other, archive, tmp_path):
        escapes = [
            "../out.md",
            "memory/../../out.md",
            "memory/../in.md",
            f"{tmp_path.as_posix()}/out.md",
            ".git/hooks/a.md",
        ]
        escapes += [
            ".memtui/state.sqlite",
            ".memtui/a.md",
            "memtui.yaml",
            "memory/run.sh",
            f"memory/{'x' * 300}.md",
        ]
        harmless = ["memory/v1..v2.md", "memory/..notes/a.md"]
        files = {name: f"Text of {name}\n".encode() for name in (*escapes, *harmless, "CLAUDE.md")}
        report = import_from(other.open(), handmade(archive, files))
        assert [remark.subject for remark in report.skipped] == escapes
        assert sorted(other.files()) == sorted([*harmless, "memory/imported/CLAUDE.imported.md"])
        assert list(tmp_path.rglob("out.md")) == []

    def test_no_link_is_followed_out_or_made_to_the_outside(self, other, archive, home):
        (other.root / "memory").mkdir()
        (other.root / "memory/out").symlink_to(home)
        handmade(
            archive,
            {"memory/out/a.md": b"A", "memory/b.md": b"B"},
            link="../../secret.md",
            mode=0o4777,
        )
        report = import_from(other.open(), archive)
        assert report.added == ["memory/b.md"] and not (home / "a.md").exists()
        assert not (other.root / "memory/b.md").is_symlink()
        assert mode_of(other.root / "memory/b.md") == as_kept(0o664)

    def test_a_file_and_a_folder_of_one_name(self, other, archive):
        report = import_from(
            other.open(), handmade(archive, {"memory/a.md": b"A", "memory/a.md/b.md": b"B"})
        )
        assert (report.added, len(report.skipped)) == (["memory/a.md"], 1)

    def test_the_unpacked_size_is_limited(self, other, archive):
        handmade(archive, {f"memory/{number}.md": b"a" * 600_000 for number in range(2)})
        library = other.open()
        library.settings.limits.archive_bytes = 1_000_000
        with pytest.raises(InvalidInput, match=r"unpacks to 1\.2 MB; the limit is 1\.0 MB"):
            import_from(library, archive)
        assert archive.stat().st_size < 10_000 and other.files() == {}

    @pytest.mark.parametrize(
        ("data", "options", "reason"),
        [
            (b"a" * 6_000_000, {}, "over the limit"),
            (b"Alpha", {"sha256": "0" * 64}, "not what the manifest says"),
            (b"Alpha", {"method": zipfile.ZIP_BZIP2}, "packed by a method"),
        ],
        ids=["size", "hash", "method"],
    )
    def test_a_bad_entry_is_skipped(self, other, archive, data, options, reason):
        (remark,) = import_from(
            other.open(), handmade(archive, {"memory/a.md": data}, **options)
        ).skipped
        assert reason in remark.reason and other.files() == {}

    def test_nonsense_in_the_state_does_not_reach_the_store(self, other, archive):
        usage = {
            "loads": "many",
            "confidence": 1e999,
            "votes": 10**30,
            "last_loaded": [],
            "refreshed": 1e300,
        }
        nonsense = {
            "id": 10**30,
            "usage": usage,
            "learned": [3, {}],
            "settings": {"path": "/"},
            "mtime_ns": 10**30,
        }
        library = other.open()
        report = import_from(library, handmade(archive, {"memory/a.md": b"Alpha"}, **nonsense))
        (hit,) = library.search("alpha", mode="keyword").hits
        assert (hit.memory.id, hit.memory.loads, hit.memory.confidence) == (1, 0, 0.5)
        assert "no field 'path'" in report.skipped[0].reason

    @pytest.mark.parametrize(
        ("manifest", "message"),
        [
            (None, "missing"),
            ("{", "not an archive"),
            ("[]", "no version"),
            ('{"version": 2}', "newer"),
        ],
    )
    def test_other_zip_files_are_refused(self, other, archive, manifest, message):
        with zipfile.ZipFile(archive, "w") as written:
            written.writestr("memtui-archive.json" if manifest else "a.md", manifest or "A")
        with pytest.raises(InvalidInput, match=message):
            import_from(other.open(), archive)

    def test_a_download_that_was_cut_short(self, other, archive):
        archive.write_bytes(handmade(archive, {"memory/a.md": b"Alpha"}).read_bytes()[:-30])
        result = other.run("import", archive)
        assert result.code == 2 and "damaged archive" in result.err
