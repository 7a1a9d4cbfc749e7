"""Disks that are really full or really read-only: each test mounts one, out of others' sight."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.posix_shell import posix_path, run_sh
from tests.support import MEMTUI
from tests.system import IS_WINDOWS

READ_ONLY = 'mount --bind "$ROOT" "$ROOT" && mount -o remount,ro,bind "$ROOT"'
SMALL = 'mount -t tmpfs -o size={} none "$ROOT"'
FILL = 'cat /dev/zero > "$ROOT/filler" || true'


class Mounts:
    """Runs scripts and programs where the test's mounts are."""

    def __init__(self, root, entering):
        self.root, self.entering = root, entering
        self.errors = ""

    def sh(self, script):
        command = shlex.join([*self.entering, "sh", "-ec", script])
        done = run_sh(f"ROOT={posix_path(self.root)} {command}")
        assert done.returncode == 0, done.stderr

    def answer_of(self, *command):
        done = subprocess.run([*self.entering, *command], capture_output=True, encoding="utf-8")
        self.errors += done.stderr
        assert "Traceback" not in done.stderr
        return json.loads(done.stdout)

    def memtui(self, *arguments):
        return self.answer_of(*MEMTUI, "--root", self.root, *arguments, "--json")


@pytest.fixture
def mounts(project):
    if run_sh("unshare --map-root-user --mount true").returncode:
        pytest.skip("mounting needs Linux with user namespaces")
    if IS_WINDOWS:  # all of Wine is in one namespace, which `.ci/windows` has made
        shared = Mounts(project.root, [])
        yield shared
        shared.sh('umount --lazy "$ROOT" "$HOME" || true')
        return
    holding = ["unshare", "--map-root-user", "--mount", "sh", "-c", "echo ready; exec cat"]
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        options = ["--user", "--mount", "--preserve-credentials", f"--target={holder.pid}"]
        yield Mounts(project.root, ["nsenter", *options])


@pytest.fixture
def small(mounts):
    """A disk of 2 MB, with the path of the one memory on it."""
    mounts.sh(SMALL.format("2m"))
    return mounts.memtui("save", "The walrus keeps its own hours")["path"]


def test_a_read_only_project_is_searched_with_its_own_ids(project, mounts):
    project.write("memory/b.md", "Otter")
    library = project.open()
    mounts.sh(READ_ONLY)
    assert mounts.memtui("search", "otter")["total"] == 1
    mounts.sh('umount --lazy "$ROOT"')
    project.write("memory/a.md", "Walrus")
    project.write("memory/0.md", "Heron")
    library.refresh(["memory/a.md"])
    walrus = library.editor.vote("memory/a.md", useful=True).memory.id
    library.close()

    mounts.sh(READ_ONLY)
    assert mounts.memtui("search", "walrus")["results"][0]["id"] == walrus
    assert mounts.memtui("load", "memory/a.md")["votes"] == 1
    assert "read-only" in mounts.memtui("save", "x")["error"]


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_a_read_only_project_shows_its_history_in_any_format(project, mounts, is_upgraded):
    shutil.unpack_archive(Path(__file__).parents[2] / "compatibility/store-2.zip", project.root)
    if is_upgraded:
        project.open().close()
    mounts.sh(READ_ONLY)
    assert "-It is signed." in json.dumps(mounts.memtui("history", "4", "--diff"))


def test_a_read_only_project_without_a_store_or_a_writable_home(
    project, mounts, tmp_path, monkeypatch
):
    project.write("memory/a.md", "Walrus")
    monkeypatch.setenv("TEMP" if IS_WINDOWS else "TMPDIR", str(tmp_path))
    mounts.sh(f'{READ_ONLY}; mount -t tmpfs -o ro none "$HOME"')
    assert mounts.memtui("search", "walrus")["total"] == 1


def test_a_full_disk_loses_nothing_and_says_why(mounts, small):
    mounts.sh(FILL)
    for change in (("save", "The otter sleeps late"), ("forget", "1", "--yes")):
        error = mounts.memtui(*change)["error"]
        assert "full" in error or "No space" in error
    mounts.sh('rm "$ROOT/filler"')
    assert [memory["path"] for memory in mounts.memtui("recent")["results"]] == [small]
    assert mounts.memtui("verify")["ok"]


def test_a_disk_too_full_to_index_a_change_is_still_searched(mounts, small):
    mounts.sh('seq 20000 > "$ROOT/specs/general/memory/long.md"')
    mounts.sh(f'{FILL}; truncate -s -48K "$ROOT/filler"')
    assert mounts.memtui("search", "walrus")["total"] == 1
    assert "not indexed yet" in mounts.errors
    assert "full" in mounts.memtui("cleanup", "--dry-run")["error"]


def test_a_disk_without_one_free_byte_is_still_read(mounts, small):
    mounts.sh(FILL)
    assert mounts.memtui("search", "walrus")["total"] == 1
    assert mounts.memtui("load", "1")["id"] == 1
    assert mounts.memtui("status")["memories"] == 1


def test_a_process_that_started_on_a_full_disk_shares_the_index_once_there_is_room(mounts):
    long_lived = """
import os, subprocess, sys
from memtui.engine import Library
library = Library.open(sys.argv[1])
os.remove(sys.argv[1] + "/filler")
library.index.count()
subprocess.run([sys.executable, "-m", "memtui", "--root", sys.argv[1], "search", "walrus", "--json"], timeout=20)
"""
    mounts.sh(SMALL.format("4m"))
    mounts.memtui("save", "The walrus keeps its own hours")
    # A new stamp, which there will be no room to record.
    mounts.sh(f'chmod 600 "$ROOT"/specs/general/memory/*; {FILL}')
    assert mounts.answer_of(sys.executable, "-c", long_lived, mounts.root)["total"] == 1
