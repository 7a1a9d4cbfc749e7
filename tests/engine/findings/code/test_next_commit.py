"""Where git's index and the disk differ, a guard goes by the index, and nothing cached stays."""

import json
import os
from pathlib import Path

import pytest

from tests.engine.findings.code.repository import code, found
from tests.engine.findings.code.test_incremental import report

CART = code("cart") + "def load_cart(): pass\n"


def guard(repo):
    return repo.project.run("check", "--since", "HEAD").code


@pytest.mark.parametrize("add", [["add", "-N", "memory/new.md"], ["status"]])
def test_a_link_to_a_note_that_is_not_in_the_commit_is_refused(repo, add):
    repo.commit({"memory/one.md": "# One\n"})
    repo.project.write("memory/new.md", "# New\n")
    repo.project.write("memory/one.md", "# One\n\nSee [new](new.md).\n")
    repo.git("add", "memory/one.md")
    repo.git(*add)
    assert guard(repo) == 1


def test_a_sparse_checkout_does_not_hide_a_lost_name(repo):
    repo.commit(
        {"src/cart.py": CART, "web/AGENTS.md": "Call `load_cart()`.\n", "AGENTS.md": "Hi\n"}
    )
    repo.git("sparse-checkout", "set", "src")
    repo.project.write("src/cart.py", CART.replace("load_cart", "load_basket"))
    repo.git("add", "src")
    assert guard(repo) != 0


def test_a_note_that_is_only_staged_does_not_hide_a_lost_folder(repo):
    repo.commit({"docs/a.txt": "a\n", "AGENTS.md": "See `docs/`.\n", "CLAUDE.md": "Hi\n"})
    (repo.root / "AGENTS.md").unlink()
    repo.git("rm", "-rq", "docs")
    assert guard(repo) != 0


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_fix_that_git_is_told_to_overlook_does_not_count(repo, flag):
    repo.commit({"src/cart.py": CART, "AGENTS.md": "See `src/cart.py`.\n"})
    repo.git("update-index", flag, "AGENTS.md")
    repo.git("mv", "src/cart.py", "src/basket.py")
    repo.project.write("AGENTS.md", "See `src/basket.py`.\n")
    assert guard(repo) == 1


def test_a_note_that_is_only_intended_blocks_no_commit(repo):
    repo.commit({"src/cart.py": CART, "memory/one.md": "# One\n"})
    repo.project.write("memory/draft.md", "See [it](nope.md).\n")
    repo.git("add", "-N", "memory/draft.md")
    repo.project.write("src/cart.py", CART + "# more\n")
    repo.git("add", "src")
    assert guard(repo) == 0


def test_a_moved_note_is_dated_anew_when_its_original_returns(repo):
    repo.commit({"src/cart.py": CART, "memory/other.md": "# Other\n"})
    repo.commit(remove=["src/cart.py"])
    repo.commit({"memory/one.md": "See `src/cart.py`.\n"})
    (repo.root / "memory/one.md").rename(repo.root / "memory/two.md")
    found(repo.project)
    repo.git("checkout", "memory/one.md")
    assert report(repo.project) == report(repo.project, first=True)


def test_an_unstaged_ignore_file_in_a_folder_counts(repo):
    repo.commit(
        {"src/cart.py": CART, "src/tax.py": code("tax"), "AGENTS.md": "See `src/cart.py`.\n"}
    )
    repo.commit(remove=["src/cart.py"])
    assert found(repo.project)
    repo.project.write("src/.gitignore", "cart.py\n")
    assert report(repo.project) == report(repo.project, first=True)


def test_an_edit_of_the_ignore_rules_counts(repo):
    repo.commit({"src/cart.py": CART, ".gitignore": "*.log\n", "AGENTS.md": "See `src/cart.py`.\n"})
    repo.commit(remove=["src/cart.py"])
    assert found(repo.project)
    repo.commit({".gitignore": "src/\n"})
    assert not found(repo.project)
    repo.project.write(".gitignore", "*.log\n")
    assert found(repo.project)


def test_the_users_own_ignore_rules_count(repo):
    repo.commit({"src/cart.py": CART, "AGENTS.md": "See `src/cart.py`.\n"})
    repo.commit(remove=["src/cart.py"])
    assert found(repo.project)
    usual = Path(os.environ["XDG_CONFIG_HOME"], "git/ignore")
    usual.parent.mkdir(parents=True)
    usual.write_text("src/\n")
    assert not found(repo.project)
    repo.git("config", "--global", "core.excludesFile", "~/my ignore")
    assert found(repo.project)
    (Path.home() / "my ignore").write_text("cart.py\n")
    assert not found(repo.project)
    repo.git("config", "core.excludesFile", "")
    assert found(repo.project)


def test_a_link_to_an_ignored_note_blocks_no_commit(repo):
    repo.commit({"memory/one.md": "# One\n", ".gitignore": "mine.md\n"})
    repo.project.write("memory/mine.md", "# Mine\n")
    repo.project.write("memory/one.md", "# One\n\nSee [mine](mine.md) and [[mine]].\n")
    repo.git("add", "memory/one.md")
    assert guard(repo) == 0


def test_a_serena_link_to_a_note_that_is_not_in_the_commit_is_refused(repo):
    repo.commit({".serena/memories/one.md": "# One\n"})
    repo.project.write(".serena/memories/new.md", "# New\n")
    repo.project.write(".serena/memories/one.md", "# One\n\nSee `mem:new`.\n")
    repo.git("add", "-u")
    assert guard(repo) == 1


def test_an_untracked_claude_md_blocks_no_edit_of_agents_md(repo):
    repo.commit({"AGENTS.md": "- Test before you push.\n", ".claude/settings.json": "{}"})
    repo.project.write("CLAUDE.md", "Be brief.\n")
    repo.project.write("AGENTS.md", "- Test before you push.\n- Lint too.\n")
    repo.git("add", "-u")
    assert guard(repo) == 0


def test_shortening_an_index_that_was_too_long_is_not_refused(repo):
    lines = [f"- Rule number {number} holds.\n" for number in range(229)]
    settings = json.dumps({"autoMemoryDirectory": f"{repo.root}/.claude/memory"})
    files = {".claude/settings.local.json": settings, "CLAUDE.md": "Be brief.\n"}
    repo.commit(files | {".claude/memory/MEMORY.md": "".join(lines)})
    repo.project.write(".claude/memory/MEMORY.md", "".join(lines[:219]))
    repo.git("add", "-u")
    assert guard(repo) == 0


def test_an_index_that_grows_past_its_limit_is_refused(repo):
    lines = [f"- Rule number {number} holds.\n" for number in range(210)]
    settings = json.dumps({"autoMemoryDirectory": f"{repo.root}/.claude/memory"})
    index = ".claude/memory/MEMORY.md"
    repo.commit({".claude/settings.local.json": settings, index: "".join(lines[:190])})
    repo.project.write(index, "".join(lines))
    repo.git("add", "-u")
    assert guard(repo) == 1
