"""What a check keeps of git's objects spares the next one the reading, and changes no answer."""

import multiprocessing
import os
import shutil

import pytest

from memtui.engine.base.workers import Workers
from memtui.engine.findings.code import vocabulary
from memtui.engine.findings.code.memo import Memo
from memtui.engine.git import contents, history, words
from memtui.engine.git.repository import find_repository
from memtui.engine.storage.tables import git_cache
from tests.engine.findings.code.repository import DAY, code, found
from tests.git import git
from tests.support import Project

NOTE = "Call `load_cart()` in `src/cart.py`.\n"


@pytest.fixture
def shop(repo, monkeypatch):
    """A project that has been checked, and whose log was worth keeping."""
    monkeypatch.setattr(history, "_FEW_COMMITS", 1)
    repo.commit({"src/cart.py": "def load_cart(): pass\n" + code("cart"), "memory/cart.md": NOTE})
    repo.commit({"src/tax.py": "def add_tax(): pass\n"})
    assert found(repo.project) == []
    return repo


def test_a_later_check_reads_only_the_new_commits_and_versions(shop, monkeypatch):
    commits, texts = [], []
    read_log, read_blobs = history.read_log, words.read_blobs

    def counting_log(*arguments):
        log = read_log(*arguments)
        commits.extend(commit.id for commit in log)
        return log

    def counting_blobs(*arguments):
        blobs = list(read_blobs(*arguments))
        texts.extend(text for _, text in blobs)
        return blobs

    monkeypatch.setattr(history, "read_log", counting_log)
    monkeypatch.setattr(words, "read_blobs", counting_blobs)
    new = shop.commit({"src/ship.py": "ship_now = 1\n", "memory/tax.md": "Call `add_tax()`.\n"})
    assert found(shop.project) == []
    assert (commits, texts) == ([new], [b"ship_now = 1\n"])


@pytest.mark.parametrize(
    ("cited", "finding"),
    [
        ("read_csv", None),
        ("load_cart", "symbol"),
        ("shop --dry-run", None),
        ("shop --keep-going", "command"),
    ],
)
def test_later_versions_are_read_only_for_what_the_code_once_had(repo, monkeypatch, cited, finding):
    sync = 'parser.add_argument("--verbose")\n'
    first = f'def load_cart(): pass\n{sync}parser.add_argument("--keep-going")\n'
    repo.commit({"shop/__main__.py": first, "memory/cart.md": f"Use `{cited}`.\n"})
    for number in range(3):
        repo.commit({"shop/__main__.py": f"{sync}# Draft {number}\n"})
    outputs = []
    read = contents._read_batch
    monkeypatch.setattr(
        contents, "_read_batch", lambda *call: outputs.append(read(*call)) or outputs[-1]
    )
    assert [kind for kind, _, _ in found(repo.project)] == ([finding] if finding else [])
    assert any(b"Draft 1" in output for output in outputs) == bool(finding)


@pytest.mark.parametrize("few_states", [0, 40])
def test_a_name_that_only_a_merged_branch_had_is_found(repo, monkeypatch, few_states):
    monkeypatch.setattr("memtui.engine.findings.finders.names._FEW_STATES", few_states)
    repo.commit({"src/cart.py": code("cart")})
    repo.git("checkout", "-b", "side")
    repo.commit({"src/cart.py": "def load_cart(): pass\n"})
    repo.commit({"memory/cart.md": NOTE})
    removal = repo.commit({"src/cart.py": code("cart")})
    repo.git("checkout", "main")
    repo.commit({"src/tax.py": code("tax")})
    repo.git("merge", "--no-edit", "side")
    [finding] = repo.project.open().checks.run().findings
    assert (finding.cited, finding.commit) == ("load_cart", removal)


def test_a_name_that_moved_to_another_file_is_blamed_on_its_last_removal(shop):
    shop.commit({"src/post.py": "load_cart()\n"})
    shop.commit({"src/cart.py": code("cart")})
    removal = shop.commit({"src/post.py": code("post")})
    [finding] = shop.project.open().checks.run().findings
    assert (finding.cited, finding.commit) == ("load_cart", removal)


def test_a_submodule_that_moves_on_leaves_no_name_unchecked(repo):
    repo.project.write("memory/csv.md", "Use `read_csv`.\n")
    repo.git("add", "-A")
    for digit in "12":
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},lib")
        repo.git("commit", "-m", "Move the submodule on")
    assert repo.project.open().checks.run().unchecked == {}


def test_a_name_that_a_kept_version_had_is_found_when_it_goes(shop):
    shop.commit({"src/cart.py": code("cart")})
    assert found(shop.project) == [("symbol", "load_cart", None)]


def test_a_kept_log_whose_head_git_has_dropped_is_read_anew(shop):
    shop.git("reset", "--hard", "HEAD~")
    shop.git("reflog", "expire", "--expire=now", "--all")
    shop.git("update-ref", "-d", "ORIG_HEAD")
    shop.git("gc", "--prune=now")
    shop.commit(move={"src/cart.py": "src/basket.py"})
    assert found(shop.project) == [("moved", "src/cart.py", "src/basket.py")]


def test_a_kept_log_whose_commits_were_rewritten_and_replaced_is_read_anew(shop):
    old = shop.git("rev-parse", "HEAD")
    root = shop.git("commit-tree", "-m", "rewritten", "HEAD~^{tree}")
    new = shop.git("commit-tree", "-m", "rewritten", "-p", root, "HEAD^{tree}")
    shop.git("reset", "--hard", new)
    shop.git("replace", old, new)
    repository = find_repository(shop.root)
    [packed] = git_cache.pages(shop.project.open().store, "log")
    commits = history.GitHistory(repository, new, packed=packed).commits[1:]
    assert [commit.id for commit in commits] == [new, root]


def test_history_that_is_grafted_on_is_read(repo, monkeypatch):
    monkeypatch.setattr(history, "_FEW_COMMITS", 0)
    old = repo.commit({"src/cart.py": code("cart"), "memory/cart.md": "See `src/cart.py`.\n"})
    repo.git("checkout", "--orphan", "fresh")
    repo.git("rm", "-f", "src/cart.py")
    new = repo.commit()
    assert found(repo.project) == []
    repo.git("replace", "--graft", new, old)
    assert found(repo.project) == [("deleted", "src/cart.py", None)]


def test_a_rebuild_drops_what_was_kept(shop):
    shop.commit({"src/cart.py": code("cart")})
    with shop.project.open() as library:
        library.store.index.execute("UPDATE git_cache SET page = x'ff00'")
        library.index.rebuild()
    assert found(shop.project) == [("symbol", "load_cart", None)]


@pytest.mark.parametrize("step", [1, -1])
def test_a_kept_log_has_each_commit_once_though_a_clock_was_wrong(repo, step):
    start = repo.commit({"a": "1"})
    repo.time -= 100 * DAY
    fork = [repo.commit({"a": f"{number}"}) for number in range(10)][-1]
    repo.time += 200 * DAY
    repo.git("checkout", "--detach", start)
    repo.commit({"b": "1"})
    repo.git("merge", "--no-edit", fork)
    before, after = [repo.git("rev-parse", "HEAD"), fork][::step]
    repository = find_repository(repo.root)
    packed = history.GitHistory(repository, before).packed()
    commits = history.GitHistory(repository, after, packed=packed).commits[1:]
    assert sorted(commit.id for commit in commits) == sorted(repo.git("rev-list", after).split())


def test_what_a_copied_index_has_kept_is_not_believed(shop, tmp_path):
    with shop.project.open() as library:
        library.store.index.execute("UPDATE git_cache SET page = x'ff00'")
    copy = Project(shutil.copytree(shop.root, tmp_path / "copy"), shop.project.clock)
    assert found(copy) == []


def test_a_partial_clone_sees_a_rename_once_it_has_fetched_the_contents(shop, tmp_path):
    edited = "def load_cart(user): pass\n" + code("cart")
    shop.commit({"src/basket.py": edited}, remove=["src/cart.py"])
    shop.git("config", "uploadpack.allowFilter", "true")
    shop.git("clone", "--filter=blob:none", shop.root.as_uri(), str(tmp_path / "partial"))
    clone = Project(tmp_path / "partial", shop.project.clock)
    assert found(clone) != [("moved", "src/cart.py", "src/basket.py")]
    git(clone, "log", "--patch")
    assert found(clone) == [("moved", "src/cart.py", "src/basket.py")]


def test_a_purge_drops_what_was_kept_and_a_running_check_does_not_add_to_it(shop):
    shop.commit({"memory/zanzibar.md": "Call `add_tax()`.\n"})
    shop.commit()
    library = shop.project.open()
    library.checks.run()
    count = "SELECT count(*) FROM git_cache"
    assert library.store.index.execute(count).fetchone()[0]
    running = Memo(library.store, find_repository(shop.root), "any")
    running.add("vocabulary", b"[]\0")
    library.purge("memory/zanzibar.md")
    running.save()
    assert library.store.index.execute(count).fetchone()[0] == 0
    assert b"zanzibar" not in library.store.index_path.read_bytes()


@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="one core has no workers")
def test_workers_read_the_names_of_a_large_history(repo, monkeypatch):
    monkeypatch.setattr(vocabulary, "_TASK_BYTES", 1)
    started = []
    real = Workers._submit
    monkeypatch.setattr(Workers, "_submit", lambda *call: started.append(call) or real(*call))
    files = {f"src/{name}.py": f"def load_{name}(): pass\n" for name in ("cart", "tax", "post")}
    repo.commit({**files, "memory/all.md": "Call `load_cart()`, `load_tax()`, `load_post()`.\n"})
    repo.commit({"src/cart.py": "one = 1\n", "src/post.py": "two = 2\n"})
    findings = repo.project.run("check", "--json").json["findings"]
    assert [finding["cited"] for finding in findings] == ["load_cart", "load_post"]
    assert started and not multiprocessing.active_children()
