"""What only Windows does to files and programs. `make windows` runs these under Wine."""

import json
import os
import shutil
import subprocess
import sys
import threading
import zipfile

import pytest

from memtui.agents.setup import program
from memtui.engine.base import platform
from memtui.engine.sources.programs.claude_code.folders import encoded
from tests.agents.harness import hook
from tests.support import MEMTUI, Project
from tests.system import IS_WINDOWS

pytestmark = pytest.mark.skipif(not IS_WINDOWS, reason="needs Windows")

NOTE = "memory/ops/kiln.md"
CHANGES = [
    ("forget", NOTE, "--yes"),
    ("set", NOTE, "--tier", "critical"),
    ("rename", NOTE, "oven", "--yes"),
]


@pytest.fixture
def kiln(project):
    project.write(NOTE, "# Kiln\n\nFire the 窯 slowly → café.\n")
    return project


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change[0])
def test_a_note_that_stays_open_elsewhere_is_refused_and_nothing_is_lost(kiln, change):
    before = kiln.files()
    with open(kiln.root / NOTE, "rb"):
        refused = kiln.run(*change)
    assert (
        refused.code == 2 and "open in another program" in refused.err and "kiln.md" in refused.err
    )
    assert kiln.files() == before
    assert kiln.run(*change).code == 0


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change[0])
def test_a_note_that_is_open_for_a_moment_is_waited_for(kiln, monkeypatch, change):
    before = kiln.files()
    with open(kiln.root / NOTE, "rb") as held:
        monkeypatch.setattr("time.sleep", lambda _seconds: held.close())
        assert kiln.run(*change).code == 0
        assert held.closed
    assert kiln.files() != before


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(kiln, monkeypatch):
    monkeypatch.setattr("memtui.engine.index.indexer._RACY_SECONDS", 0)
    library, file = kiln.open(), kiln.root / NOTE
    written = file.stat().st_mtime_ns
    threading.Event().wait(0.05)  # the disk's clock moves in steps
    file.write_bytes(file.read_bytes().replace(b"slowly", b"gently"))
    os.utime(file, ns=(written, written))
    assert library.refresh().changed


def test_piped_output_is_utf_8_with_plain_line_ends(kiln):
    done = subprocess.run([*MEMTUI, "show", NOTE], cwd=kiln.root, capture_output=True)
    assert "Fire the 窯 slowly → café.\n".encode() in done.stdout and b"\r" not in done.stdout


def test_paths_may_be_typed_with_backslashes_and_are_stored_with_slashes(kiln, tmp_path):
    assert kiln.run("move", r"memory\ops\kiln.md", "--to", r"memory\shop\hot", "--yes").code == 0
    assert kiln.run("save", "Glaze twice.", "--folder", r"012-shop\glaze").code == 0
    assert kiln.run("export", tmp_path / "all.zip").code == 0
    paths = sorted(memory.path for memory in kiln.open().memories())
    assert paths[0] == "memory/shop/hot/kiln.md" and paths[1].startswith(
        "specs/012-shop/glaze/memory/"
    )
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        listed = "".join(
            archive.read(name).decode() for name in archive.namelist() if name.endswith(".json")
        )
    assert all(path in listed for path in paths)


@pytest.mark.parametrize("folder", ["con", "NUL.txt", "a:b", "why?", "dot."])
def test_a_name_that_windows_cannot_have_is_refused(kiln, folder):
    before = kiln.files()
    refused = kiln.run("save", "Glaze twice.", "--folder", folder)
    assert refused.code == 2 and "Windows" in refused.err
    assert kiln.files() == before


def test_a_program_in_the_current_folder_is_never_started(kiln, monkeypatch):
    shutil.copy(sys.executable, kiln.root / "planted.exe")
    monkeypatch.chdir(kiln.root)
    monkeypatch.setenv("PATH", f".;;{os.environ['PATH']}")
    with pytest.raises(FileNotFoundError):
        platform.runnable(["planted"])
    assert platform.runnable([r".\planted"]) == [r".\planted.exe"]


def test_a_batch_file_is_found_and_never_given_a_name_that_is_a_command(kiln, monkeypatch):
    editor = kiln.write("bin/code.cmd", "@echo off\n")
    monkeypatch.setenv("PATH", str(editor.parent))
    assert platform.runnable(["code", "a b.md"]) == [str(editor), "a b.md"]
    with pytest.raises(OSError, match="batch file"):
        platform.runnable(["code", "a&calc.md"])


def test_an_editors_command_keeps_its_backslashes():
    words = platform.split_command(r'"C:\Program Files\Vim\vim.exe" -u C:\vimrc')
    assert words == [r"C:\Program Files\Vim\vim.exe", "-u", r"C:\vimrc"]


@pytest.mark.parametrize("is_on_path", [True, False])
def test_codexs_hook_runs_in_cmd_and_is_quiet_without_memtui(
    kiln, monkeypatch, patient_hook, is_on_path
):
    if not is_on_path:
        monkeypatch.setattr(program, "find_program", lambda _name: None)
    kiln.note("rule", "Wear goggles.", tier="constitutional")
    assert kiln.run("setup", "codex", "--yes", "--no-index").code == 0
    (group,) = json.loads(kiln.files()[".codex/hooks.json"])["hooks"]["SessionStart"]
    command = group["hooks"][0]["commandWindows"]
    event = {"hook_event_name": "SessionStart", "session_id": "one", "cwd": str(kiln.root)}

    def run(line):
        given = json.dumps(event).encode()
        done = subprocess.run(line, shell=True, cwd=kiln.root, input=given, capture_output=True)
        return done.returncode, done.stdout, done.stderr

    assert b"Wear goggles." in run(command)[1]
    assert run(command.replace(" hook ", "-missing hook ")) == (0, b"", b"")


def test_claude_codes_powershell_tool_is_followed(kiln):
    kiln.write("src/oven.py", "HEAT = 1200\n")
    kiln.note("oven", "`src/oven.py` must never go above 1300.", tier="critical")
    given = {"command": r"python .\src\oven.py"}
    assert "1300" in hook(kiln, "PreToolUse", tool_name="PowerShell", tool_input=given)


def readers_of(path):
    """The accounts that have any right to a file."""
    import win32security

    wanted = win32security.DACL_SECURITY_INFORMATION
    rights = win32security.GetFileSecurity(str(path), wanted).GetSecurityDescriptorDacl()
    entries = (rights.GetAce(number) for number in range(rights.GetAceCount()))
    return {win32security.ConvertSidToStringSid(entry[-1]) for entry in entries}


def test_a_private_note_is_closed_to_others_until_that_is_undone(kiln):
    import win32security

    everyone, wanted = "S-1-1-0", win32security.DACL_SECURITY_INFORMATION
    for path in (kiln.root, (kiln.root / NOTE).parent, kiln.root / NOTE):
        shared = win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(
            "D:(A;OICI;FA;;;WD)", win32security.SDDL_REVISION_1
        )
        win32security.SetFileSecurity(str(path), wanted, shared)

    assert kiln.run("set", NOTE, "--sensitivity", "private").code == 0
    assert kiln.run("set", NOTE, "--tier", "critical").code == 0
    assert everyone not in readers_of(kiln.root / NOTE) | readers_of(kiln.root / ".memtui")
    assert (kiln.run("undo").code, kiln.run("undo").code) == (0, 0)
    assert everyone in readers_of(kiln.root / NOTE)


def test_its_own_files_are_in_the_profile(kiln, home, monkeypatch):
    for kind in ("CONFIG", "DATA", "CACHE"):
        monkeypatch.delenv(f"XDG_{kind}_HOME")
    assert kiln.run("promote", NOTE, "--user", "--yes").code == 0
    assert (home / "AppData/Roaming/memtui/notes/kiln.md").is_file()
    assert any((home / "AppData/Local/memtui/recovery").iterdir())


def test_other_programs_stores_are_found_where_windows_has_them(project, home):
    elsewhere = Project(home, project.clock)
    name = encoded(project.root)
    elsewhere.write(f".claude/projects/{name[0].lower()}{name[1:]}/memory/MEMORY.md", "Kiln\n")
    elsewhere.write("moved/MEMORY.md", "Glaze\n")
    elsewhere.write(
        ".claude/settings.json", json.dumps({"autoMemoryDirectory": str(home / "moved")})
    )
    copilot = "AppData/Roaming/Code/User/globalStorage/github.copilot-chat/memory-tool/memories"
    elsewhere.write(f"{copilot}/note.md", "Clay\n")
    said = project.run("sources").out.lower()
    assert all(place.lower() in said for place in (name, "moved", copilot))
    assert str(project.root) in project.run("projects").out
