import os
import subprocess
import sys
from pathlib import Path

import pytest

from memtui.engine import Document, InvalidInput
from memtui.engine.markdown.outline import MAX_SECTIONS
from tests.system import require_symlinks


def test_hostile_text_is_read_within_a_cap_on_time_and_memory():
    command = [sys.executable, "-m", "tests.engine.markdown.hostile", "150000"]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, f"stopped at: {done.stdout.splitlines()[-1:]}\n{done.stderr}"


# Each prints the most memory that its process has had, in kB.
PRINT_PEAK = {
    "linux": "print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])",
    "darwin": "import resource as r; print(r.getrusage(r.RUSAGE_SELF).ru_maxrss // 1024)",
    "win32": "import win32process as p; print(p.GetProcessMemoryInfo(-1)['PeakWorkingSetSize'] // 1024)",
}


def test_many_chunks_and_one_huge_line_are_embedded_in_little_memory(project, real_model):
    for file in range(2):
        project.write(
            f"memory/{file}.md", "".join(f"## Fact {file} {n}\nIt is so.\n" for n in range(300))
        )
    project.write("memory/line.md", "word " * 400_000)
    script = "import sys; from memtui.cli.main import main; main(sys.argv[1:]); "
    script += PRINT_PEAK[sys.platform]
    done = subprocess.run(
        [sys.executable, "-c", script, "--root", project.root, "index"],
        capture_output=True,
        text=True,
    )
    assert "3 with vectors" in done.stdout, done.stderr
    assert 50_000 < int(done.stdout.split()[-1]) < 500_000


def test_past_the_limit_on_sections_the_rest_is_plain_text():
    document = Document("# a\n" * (MAX_SECTIONS + 5) + "the end")
    assert len(document.outline.headings) == MAX_SECTIONS
    assert document.body.endswith("the end")


@pytest.mark.parametrize(
    ("yaml", "problem"),
    [
        ("a: " + "[" * 50 + "]" * 50, "nested more than 20"),
        ("a: &a x\nb: [" + "*a, " * 60 + "]", "too many aliases"),
    ],
)
def test_yaml_past_its_bounds_is_named_and_the_text_still_found(project, yaml, problem):
    project.write("memory/deep.md", f"---\n{yaml}\n---\nWalrus")
    library = project.open()
    assert problem in library.store.take_notices()[0]
    assert library.search("walrus").total == 1


def test_one_bad_file_never_stops_the_rest(project, tmp_path):
    require_symlinks()
    good = ["🦉.md", "+++.md", "-n.md", "plan.md", "Plan.MD", "sub/deep.markdown", "\x1b[2J.md"]
    for number, name in enumerate(good):
        project.write(f"memory/{name}", f"Walrus {number}")
    project.write("memory/huge.md", b"walrus " * 800_000)
    project.write("memory/binary.md", bytes(range(256)))
    project.write("memory/metadata.json", '{"walrus": 1}')
    (tmp_path / "outside.md").write_text("Walrus outside")
    memory = project.root / "memory"
    os.mkfifo(memory / "fifo.md")
    for name, target in {
        "loop.md": "loop.md",
        "up": "..",
        "out.md": tmp_path / "outside.md",
    }.items():
        (memory / name).symlink_to(target)

    library = project.open()

    warned = {notice.partition(":")[0] for notice in library.store.take_notices()}
    assert warned == {f"memory/{name}.md" for name in ("huge", "binary", "fifo", "loop", "out")} | {
        "memory/up"
    }
    assert "over the limit of 5.0 MB" in library.catalog.warnings()["memory/huge.md"]
    on_disk = {
        f"memory/{name}" for name in good if name.rpartition("/")[0] or name in os.listdir(memory)
    }
    assert {hit.memory.path for hit in library.search("walrus", limit=50).hits} == on_disk
    assert not library.refresh().changed


def test_a_linked_folder_is_named_until_its_target_is_a_source(project):
    project.write("docs/notes/a.md", "Walrus")
    project.write("specs/001-auth/memory/b.md", "Otter")
    (project.root / "specs/002-mail").mkdir()
    links = {
        "002-mail/memory": "../../docs/notes",
        "current": "001-auth",
        "001-auth/pictures": "../../docs",
    }
    for name, target in links.items():
        (project.root / "specs" / name).symlink_to(target)
    assert list(project.open().catalog.warnings()) == ["specs/002-mail/memory"]

    project.write("memtui.yaml", "sources: [docs/notes]")
    library = project.open()
    assert (library.index.count(), library.catalog.warnings()) == (2, {})


def test_a_text_past_the_limit_is_not_saved(project):
    with pytest.raises(InvalidInput, match=r"limit of 5\.0 MB"):
        project.open().saver.save("a " * 2_600_000)
    assert project.files() == {}
