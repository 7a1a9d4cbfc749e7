"""A newcomer meets in the demo what only memtui does."""

import pytest

from memtui.demo import scratch_project, write_demo
from memtui.engine import recovery_copies
from tests.support import Project
from tests.system import require_git


@pytest.fixture
def shop(project):
    assert project.run("demo", "--into", project.root, "--root", project.root.parent).code == 0
    return project


def test_a_memory_has_drifted_and_comes_with_its_fix(shop):
    require_git()
    fixes = {
        finding["cited"]: finding["fix"] for finding in shop.run("check", "--json").json["findings"]
    }
    assert fixes["api/billing/webhooks.py"] == "api/payments/webhooks.py"
    assert fixes["api/search/synonyms.yaml"] is None


def test_the_instructions_have_a_stale_version_and_a_renamed_name(shop):
    require_git()
    findings = shop.run("check", "CLAUDE.md", "--json").json["findings"]
    suggestions = {finding["cited"]: finding["suggestion"] for finding in findings}
    assert suggestions == {"20": "22", "LARDER_DB_URL": "LARDER_DATABASE_URL"}


def test_cleanup_opens_on_the_instructions(shop):
    require_git()
    rows = shop.open().cleanup.propose().rows([])
    assert [row.title for row in rows[:3]] == [
        "LARDER_DB_URL was renamed",
        "node 20 is now 22",
        "3 paths moved to api/payments/",
    ]
    assert rows[0].findings[0].memory.path == "CLAUDE.md"


def test_three_copies_are_one_decision(shop):
    candidates = shop.run("cleanup", "--dry-run", "--json").json["candidates"]
    copies = [c for c in candidates if c["title"] == "Build delivery slots in local time"]
    assert len(copies) == 2 and copies[0]["group"] == copies[1]["group"] is not None


def test_memories_link_to_each_other(shop):
    best = shop.run("search", "idempotent webhooks", "--json").json["results"][0]
    shown = shop.run("show", best["id"], "--json").json
    assert (len(shown["links"]), len(shown["backlinks"])) == (2, 2)


def test_the_users_own_notes_stay_out_of_it(project, home):
    for folder in (".config/memtui/notes", "wiki"):
        (home / folder).mkdir(parents=True)
        (home / folder / "tabs.md").write_text("I indent with tabs.\n")
    (home / ".config/memtui/config.yaml").write_text("sources: [~/wiki]\n")
    write_demo(project.root)

    assert [memory.path for memory in project.open().memories() if "tabs" in memory.path] == []
    assert project.run("show", 22, "--json").json["title"] == "Make payment webhooks idempotent"


def test_no_sample_can_join_the_users_notes(shop, home):
    assert "No source reads" in shop.run("promote", 12, "--user", "--yes").err
    assert list(home.glob(".config/memtui/notes/*")) == []


def test_without_git_the_memories_are_still_there(clock, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with scratch_project() as root:
        project = Project(root, clock)
        assert project.open().index.count() == 44
        project.close()
    assert not root.exists() and recovery_copies() == []
