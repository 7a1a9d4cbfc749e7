import os
import shlex
import shutil
import subprocess

import pytest

from tests.engine.findings.code.repository import Repo, code
from tests.git import git
from tests.support import MEMTUI, Project


@pytest.fixture
def repo(project):
    repo = Repo(project)
    repo.commit(
        {"src/a.py": code("a"), "src/b.py": code("b"), "memory/n.md": "`src/a.py`\n`src/b.py`\n"}
    )
    return repo


def test_the_exit_code_and_the_json(repo):
    assert repo.project.run("check").code == 0
    commit = repo.commit(move={"src/a.py": "lib/a.py"})
    result = repo.project.run("check", "--json")
    wanted = {
        "id": 1,
        "path": "memory/n.md",
        "line": 1,
        "kind": "moved",
        "cited": "src/a.py",
        "commit": commit,
    }
    assert result.code == 1
    assert result.json["findings"][0].items() >= (wanted | {"fix": "lib/a.py"}).items()


def test_fix_shows_the_diff_and_asks(repo):
    repo.commit(move={"src/a.py": "lib/a.py"})
    before = repo.project.files()
    assert "+`lib/a.py`" in repo.project.run("check", "--fix", "--dry-run").out
    assert "--yes" in repo.project.run("check", "--fix").err
    assert repo.project.files() == before
    fixed = repo.project.run("check", "--fix", "--yes", "--json")
    assert (fixed.code, fixed.json["findings"], len(fixed.json["fixed"])) == (0, [], 1)
    repo.project.run("undo", fixed.json["operation"], "--yes")
    assert repo.project.files() == before


@pytest.mark.parametrize("options", [[], ["--cluster"], ["--all"]])
def test_search_marks_what_is_out_of_date(repo, options):
    old = "---\nstatus: superseded\n---\n# Old\n\nKiln at cone four.\n"
    repo.commit(
        {
            "memory/n.md": "# Kiln\n\nSee `src/a.py`\n",
            "memory/old.md": old,
            "memory/new.md": "# New\n\nKiln.\n",
        }
    )
    repo.commit(remove=["src/a.py"])
    repo.project.run("check")
    lines = repo.project.run("search", "kiln", "--mode", "keyword", *options).out.splitlines()
    headlines = {line.partition("%  ")[2] for line in lines if "%  " in line}
    assert headlines == {"Kiln  drifted", "Old  superseded", "New"}


def test_one_line_can_be_dismissed(repo):
    repo.commit(remove=["src"])
    result = repo.project.run("check", "1", "--line", "2", "--dismiss")
    assert result.code == 0
    assert [
        finding["line"] for finding in repo.project.run("check", "--json").json["findings"]
    ] == [1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--since", "nope"], "no commit nope"),
        (["--since=--all"], "no commit"),
        (["--line=1"], "one"),
    ],
)
def test_bad_arguments_name_the_cause(repo, arguments, message):
    result = repo.project.run("check", *arguments)
    assert (result.code, message in result.err) == (2, True)


def test_a_pre_commit_hook_stops_a_move_until_the_notes_follow(repo):
    hook = repo.project.write(
        ".git/hooks/pre-commit", f"#!/bin/sh\nexec {shlex.join(MEMTUI)} check --since HEAD\n"
    )
    hook.chmod(0o755)
    repo.git("mv", "src/a.py", "src/c.py")
    with pytest.raises(subprocess.CalledProcessError) as stopped:
        repo.git("commit", "-m", "move")
    assert "`src/a.py` has moved to `src/c.py`" in stopped.value.stderr
    repo.project.run("check", "--since", "HEAD", "--fix", "--yes")
    repo.git("commit", "-am", "move")
    (repo.root / "src/b.py").unlink()
    with pytest.raises(subprocess.CalledProcessError) as stopped:
        repo.git("commit", "-am", "remove")
    assert "`src/b.py` no longer exists" in stopped.value.stderr


def test_since_head_lets_the_first_commit_through(project):
    Repo(project)
    project.write("memory/n.md", "`src/a.py`")
    assert project.run("check", "--since", "HEAD").code == 0


def test_a_hook_judges_the_note_that_is_staged(repo):
    hook = repo.project.write(
        ".git/hooks/pre-commit", f"#!/bin/sh\nexec {shlex.join(MEMTUI)} check --since HEAD\n"
    )
    hook.chmod(0o755)
    repo.git("mv", "src/a.py", "src/c.py")
    repo.project.run("check", "--fix", "--yes")
    with pytest.raises(subprocess.CalledProcessError) as stopped:
        repo.git("commit", "-m", "move")
    assert "`src/a.py` has moved" in stopped.value.stderr and "git add" in stopped.value.stderr
    repo.git("add", "memory/n.md")
    repo.project.write("memory/n.md", "`src/a.py`\n[a draft](draft.md)\n")
    repo.git("commit", "-m", "move")
    assert repo.git("show", "HEAD:memory/n.md") == "`src/c.py`\n`src/b.py`"


def test_what_the_next_commit_removes_is_gone_though_it_is_on_disk(repo):
    repo.commit(
        {
            "memory/links.md": "[k](kiln.md) [o](oven.md)",
            "memory/kiln.md": "k",
            "memory/oven.md": "o",
        }
    )
    repo.git("rm", "--cached", "src/a.py", "memory/kiln.md")
    (repo.root / "memory/oven.md").unlink()
    findings = repo.project.run("check", "--since", "HEAD", "--json").json["findings"]
    assert [finding["cited"] for finding in findings] == ["kiln.md", "src/a.py"]


def test_a_guard_does_not_pass_over_the_notes_that_a_sparse_checkout_hides(repo):
    repo.commit({"docs/guide.md": "No note."}, move={"src/a.py": "src/c.py"})
    repo.git("sparse-checkout", "set", "src")
    hidden = repo.project.run("check", "--since", "HEAD~")
    assert hidden.code == 2 and "hides memory/n.md" in hidden.err
    repo.git("sparse-checkout", "add", "memory")
    assert repo.project.run("check", "--since", "HEAD~").code == 1


def test_a_hook_does_not_pass_over_a_staged_note_that_is_gone_from_disk(repo):
    (repo.root / "memory/n.md").unlink()
    repo.project.write("src/new.py", code("new"))
    repo.git("add", "src/new.py")
    assert repo.project.run("check", "--since", "HEAD").code == 0
    repo.git("mv", "src/a.py", "src/c.py")
    unread = repo.project.run("check", "--since", "HEAD")
    assert unread.code == 2 and "memory/n.md is in the next commit" in unread.err
    repo.git("add", "-A")
    assert repo.project.run("check", "--since", "HEAD").code == 0


def with_git(tmp_path, monkeypatch, script):
    """Put a script before the real git."""
    wrapper = tmp_path / "bin/git"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\n{script}\nexec {shutil.which("git")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}")


def test_a_guard_with_an_old_git_fails_and_prints_what_it_found(repo, tmp_path, monkeypatch):
    repo.commit({"memory/links.md": "[k](kiln.md)"}, remove=["src/a.py"])
    old_git = (
        'case "$*" in --version) echo git version 2.30.2; exit;; *--diff-merges=*) exit 128;; esac'
    )
    with_git(tmp_path, monkeypatch, old_git)
    for _ in range(2):
        result = repo.project.run("check", "--since", "HEAD~1")
        assert (result.code, "kiln.md" in result.out) == (2, True)
        assert "git 2.31 or newer" in result.err and "2.30.2" in result.err
    assert "git 2.31 or newer" in repo.project.run("check").err


@pytest.mark.parametrize(
    "trust",
    [
        {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"},
        {"GIT_CONFIG_PARAMETERS": "'safe.directory'='*'"},
    ],
)
def test_a_guard_in_another_users_repository_fails_until_that_is_trusted(
    repo, tmp_path, monkeypatch, trust
):
    repo.commit(remove=["src/a.py"])
    with_git(tmp_path, monkeypatch, "export GIT_TEST_ASSUME_DIFFERENT_OWNER=1")
    for revision in ("HEAD", "HEAD~1"):
        result = repo.project.run("check", "--since", revision)
        assert (result.code, "safe.directory" in result.err, "No findings" in result.err) == (
            2,
            True,
            False,
        )
    for name, value in trust.items():
        monkeypatch.setenv(name, value)
    assert repo.project.run("check", "--since", "HEAD~1").code == 1


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        (["--depth=1", "--no-single-branch"], "--unshallow"),
        (["--depth=1"], "--unshallow"),
        (["--filter=blob:none"], "without --filter"),
    ],
)
def test_a_guard_in_a_clone_that_lacks_history_fails(repo, tmp_path, options, cure):
    repo.commit({"src/c.py": "old_name", "memory/names.md": "`old_name`"})
    repo.git("switch", "-c", "work")
    repo.commit({"src/c.py": "nothing"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", *options, repo.root.as_uri(), str(tmp_path / "ci"))
    clone = Project(tmp_path / "ci", repo.project.clock)
    result = clone.run("check", "--since", "origin/main", "--json")
    assert (result.code, cure in result.json["error"]) == (2, True)
    assert clone.run("check", "--since", "HEAD").code == 0


@pytest.mark.parametrize(
    ("note", "path", "before", "after"),
    [
        ("We use Node 18.", ".nvmrc", "18\n", "22\n"),
        ("We use `left-pad`.", "package.json", '{"dependencies": {"left-pad": "1"}}', "{}"),
        ("Run `/ship-it` last.", ".claude/skills/ship/SKILL.md", "name: ship-it\n", "Ship.\n"),
        (
            "Run `shop --quiet`.",
            "shop/__main__.py",
            'add_argument("--quiet")',
            'add_argument("--x")',
        ),
    ],
)
def test_a_guard_fails_until_a_partial_clone_has_what_was_changed(
    repo, tmp_path, note, path, before, after
):
    repo.commit({"memory/stack.md": note, path: before})
    repo.commit({path: after})
    assert repo.project.run("check", "--since", "HEAD~").code == 1
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", repo.root.as_uri(), str(tmp_path / "ci"))
    clone = Project(tmp_path / "ci", repo.project.clock)
    result = clone.run("check", "--since", "HEAD~")
    assert (result.code, "without --filter" in result.err) == (2, True)
    git(clone, "show", "HEAD")  # which fetches the earlier version
    assert clone.run("check", "--since", "HEAD~").code == 1
