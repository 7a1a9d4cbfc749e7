"""The list of projects, and a search of them all."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from memtui.demo import scratch_project
from memtui.engine import PROFILES, Library
from memtui.engine.projects import AllProjects, list_projects
from memtui.engine.sources.programs.claude_code.folders import encoded
from tests.git import commit_all, git
from tests.support import FakeEmbedder, Project, write_user_config

NOTES = {
    "shop": {
        "retries": "# Webhook retries\n\nEach webhook is retried five times, with backoff.",
        "invoices": "# Invoices\n\nInvoices were sent twice after a deploy.",
        "mail": "# Mail\n\nMail is retried with backoff, and never after a bounce.",
    },
    "blog": {
        "comments": "# Comments\n\nComments wait for review. Much later a webhook tells the editor about them.",
        "deploy": "# Deploy\n\nA deploy takes four minutes.",
    },
    "game": {"saves": "# Saves\n\nA walrus keeps its own hours."},
}


@pytest.fixture
def make(tmp_path, clock):
    """Makes a project in which memtui has been used."""
    made = []

    def make(name, notes=None, *, used=True):
        made.append(project := Project(tmp_path / name, clock))
        for key, text in (NOTES[name] if notes is None else notes).items():
            project.write(f"memory/{key}.md", f"---\ndate: 2025-01-01\n---\n{text}\n")
        if used:
            project.run("recent")
        return project

    yield make
    for project in made:
        project.close()


@pytest.fixture
def three(make):
    return [make(name) for name in NOTES]


def found(project, query, *more):
    results = project.run("search", "--all", query, "--json", *more).json["results"]
    return [(os.path.basename(result["project"]), result["title"]) for result in results]


def listed(project):
    return {each["name"]: each for each in project.run("projects", "--json").json["projects"]}


def test_a_project_is_listed_once_memtui_is_used_there(make):
    shop, _blog, _game = make("shop"), make("blog"), make("game", used=False)
    make("empty", {})
    projects = listed(shop)
    assert {name: each["memories"] for name, each in projects.items()} == {"shop": 3, "blog": 2}
    assert (projects["shop"]["root"], projects["shop"]["current"]) == (str(shop.root), True)


def test_the_list_says_what_waits_for_review(make):
    shop = make("shop", NOTES["shop"] | {"again": NOTES["shop"]["retries"]})
    assert listed(shop)["shop"]["cleanup"] == 1
    assert "4 memories · 1 to clean up" in shop.run("projects").out


def test_the_list_counts_findings_as_the_cleanup_tab_does(make):
    copies = dict.fromkeys(("again", "once-more"), NOTES["shop"]["retries"])
    shop = make("shop", NOTES["shop"] | copies)
    (row,) = shop.open().cleanup.propose().rows()
    assert listed(shop)["shop"]["cleanup"] == len(row.findings) == 2


def test_projects_with_one_name_are_told_apart(make):
    first, _second = make("work/api", NOTES["shop"]), make("play/api", NOTES["blog"])
    assert listed(first).keys() == {"work/api", "play/api"}


def test_a_dropped_project_keeps_its_files_and_returns_when_used(three):
    shop, blog, _game = three
    before = blog.files()
    assert shop.run("projects", "--drop", "blog").code == 0
    assert "blog" not in listed(shop) and "blog" not in listed(blog)
    assert found(shop, "comments") == [] and blog.files() == before
    blog.run("recent")
    assert "blog" in listed(shop)


def test_dropping_an_unknown_project_is_an_error(three):
    result = three[0].run("projects", "--drop", "blgo")
    assert result.code == 1 and "Did you mean" in result.err


def test_the_demo_leaves_no_project_behind():
    with scratch_project() as root:
        Library.open(root).close()
    assert list_projects() == []


def test_what_claude_code_has_memories_for_is_offered_and_read_only_once_added(make, home):
    shop, tool = make("shop"), make("my tool", {}, used=False)
    folder = home / ".claude/projects" / encoded(tool.root) / "memory"
    folder.mkdir(parents=True)
    (folder / "otter.md").write_text("# Otter\n\nThe otter is shy.\n")
    assert listed(shop)["my tool"].items() >= {"state": "offered", "memories": 1}.items()
    assert found(shop, "otter") == [] and not (tool.root / ".memtui").exists()
    assert shop.run("projects", "--add", tool.root).code == 0
    assert found(shop, "otter") == [("my tool", "Otter")]
    assert listed(shop)["my tool"]["state"] == "ready"


def test_each_result_names_its_project(three):
    shop, blog, game = three
    assert found(game, "webhook") == [("shop", "Webhook retries"), ("blog", "Comments")]
    result = shop.run("search", "--all", "walrus", "--json").json["results"][0]
    assert "walrus" in game.run("show", result["id"]).out and result["project"] == str(game.root)
    assert "game · general" in blog.run("search", "--all", "walrus").out
    assert "project" not in game.run("search", "walrus", "--json").json["results"][0]


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("mode", ["keyword", "hybrid", "anchor"])
@pytest.mark.parametrize(
    "query", ["webhook backoff", "deploy invoices", "retried -mail", "backoff & webhook"]
)
def test_the_order_is_that_of_one_store_with_all_the_notes(make, three, query, mode, profile):
    embedder = FakeEmbedder(size=512)
    for project in three:
        project.open(embedder=embedder).embeddings.run()
    with AllProjects(three[0].root, embedder) as projects:
        together = projects.search(query, mode=mode, profile=profile)
    whole = make("whole", {key: text for notes in NOTES.values() for key, text in notes.items()})
    library = whole.open(embedder=embedder)
    library.embeddings.run()
    alone = library.search(query, mode=mode, profile=profile)
    assert together.mode == alone.mode == mode
    assert (
        [hit.memory.title for hit in together.hits]
        == [hit.memory.title for hit in alone.hits]
        != []
    )


def test_clusters_keep_the_folders_of_two_projects_apart(three):
    shop, blog, _game = three
    clusters = shop.run("search", "--all", "webhook backoff", "--cluster", "--json").json[
        "clusters"
    ]
    assert [(each["project"], each["folder"], each["count"]) for each in clusters] == [
        (str(shop.root), "general", 2),
        (str(blog.root), "general", 1),
    ]
    assert "blog · general (1)" in shop.run("search", "--all", "webhook backoff", "--cluster").out


def test_a_key_names_one_memory_among_all_projects(three):
    shop, blog, _game = three
    with AllProjects(shop.root) as projects:
        everything = projects.search("", list_ids=True, notes_first=True)
        assert len(set(everything.ids)) == 6 > len({hit.memory.id for hit in everything.hits})
        last = everything.hits[-1]
        assert projects.split([last.key])[last.memory.project] == {last.memory.id}
        assert projects.search("", focus=last.key, limit=1).page == 6
        of_blog = projects.keys(blog.root, projects.library(blog.root).matching([]))
        assert [hit.memory.title for hit in projects.search("webhook", among=of_blog).hits] == [
            "Comments"
        ]


def test_a_hit_in_another_project_has_its_own_snippet_and_passages(three):
    with AllProjects(three[0].root) as projects:
        (hit,) = projects.search("walrus", passages=True).hits
    assert (hit.snippet.text, list(hit.passages.values())) == (
        "A walrus keeps its own hours.",
        [1.0],
    )


def test_a_project_without_vectors_is_not_buried(make, real_model):
    shop = make("shop", NOTES["shop"] | {"bounces": "# Bounces\n\nA bounce of mail is logged."})
    too_many_to_embed_at_once = {
        f"n{number}": f"# Stamp {number}\n\nIt costs {number}." for number in range(12)
    }
    make(
        "post",
        too_many_to_embed_at_once
        | {
            "bounce": "# Mail bounce handling\n\nBounce handling for mail: a hard bounce ends all mail."
        },
    )
    shop.open().embeddings.run()
    result = shop.run("search", "--all", "mail bounce handling", "--json", "--explain")
    assert (result.json["mode"], result.json["results"][0]["title"]) == (
        "hybrid",
        "Mail bounce handling",
    )
    assert "1 of the projects had no vectors" in result.err


def test_a_new_note_in_another_project_is_found_by_meaning(three, real_model):
    blog = three[1]
    blog.open().embeddings.run()
    blog.write("memory/new.md", "# Physician\n\nThe doctor sees patients at the clinic.\n")
    with AllProjects(blog.root) as projects:
        assert projects.search("medical appointment").hits[0].memory.title == "Physician"


def test_one_projects_word_is_no_typo_in_another(make):
    first, _second = (
        make("a", {"a": "# Cache\n\nThe caching layer."}),
        make("b", {"b": "# Sport\n\nCoaching is slow."}),
    )
    assert found(first, "coaching") == [("b", "Sport")]
    assert found(first, "coachnig") == found(first, "coac") == [("b", "Sport")]


def test_filters_pages_and_batches_work_across_projects(three):
    shop = three[0]
    everything = found(shop, "sort:title")
    assert [title for _name, title in everything] == sorted(title for _name, title in everything)
    assert (
        found(shop, "sort:title", "--limit", 4, "--page", 2) == everything[4:]
        and len(everything) == 6
    )
    assert shop.run("search", "--all", "date:>soon").code == 2
    lines = shop.run("search", "--all", "--batch", stdin="walrus\ncomments\n").out.splitlines()
    assert "Saves" in lines[0] and "Comments" in lines[1]


def test_pages_beyond_the_shortlist_neither_overlap_nor_miss_a_match(three):
    shop, query = three[0], "webhook backoff deploy"
    everything = found(shop, query, "--mode", "keyword")
    shop.write("memtui.yaml", "search: {shortlist: 1}")
    pages = [
        found(shop, query, "--mode", "keyword", "--limit", 1, "--page", page)
        for page in range(1, 7)
    ]
    assert (
        sorted(hit for page in pages for hit in page) == sorted(everything) and len(everything) == 5
    )
    assert pages[0] == everything[:1]
    assert shop.run("search", "--all", query, "--limit", 1, "--json").json["total"] == 5


def test_a_file_that_changed_in_another_project_is_found_as_it_is_now(three):
    shop, blog, game = three
    blog.write("memory/new.md", "# Otter\n\nThe otter is shy.\n")
    (game.root / "memory/saves.md").unlink()
    assert found(shop, "otter walrus") == [("blog", "Otter")]


def test_worktrees_of_one_repository_appear_once(make, tmp_path):
    shop, game = make("shop"), make("game")
    commit_all(shop)
    git(shop, "worktree", "add", str(tmp_path / "branch"))
    branch = make("branch", {})
    assert found(game, "invoices") == [("shop", "Invoices")]
    assert found(branch, "invoices") == [("branch", "Invoices")]
    assert listed(game).keys() == {"shop", "game"} and listed(game)["shop"]["worktrees"] == [
        str(branch.root)
    ]


def test_a_store_that_projects_share_appears_once(make, home):
    (home / "notes").mkdir()
    (home / "notes/otter.md").write_text("# Otter\n\nThe otter is shy.\n")
    write_user_config("sources: [~/notes]")
    shop, blog = make("shop"), make("blog")
    assert found(blog, "otter") == [("blog", "Otter")]
    assert shop.run("search", "--all", "--json").json["total"] == 6


def test_a_shared_note_that_other_processes_have_indexed_appears_once(make, home):
    (home / "notes").mkdir()
    write_user_config("sources: [~/notes]")
    shop, blog = make("shop"), make("blog")
    with AllProjects(shop.root) as projects:
        assert projects.search("otter").total == 0
        (home / "notes/otter.md").write_text("# Otter\n\nThe otter is shy.\n")
        shop.run("recent")
        blog.run("recent")
        assert projects.search("otter").total == 1


def test_a_project_inside_another_keeps_its_own_notes(make):
    outer = make("shop")
    make("shop/specs/api", {"otter": "# Otter\n\nThe otter is shy."})
    assert outer.run("search", "otter").code == 0
    assert found(outer, "otter") == [("api", "Otter")]


def overwrite(project, name):
    for file in (project.root / ".memtui").glob(f"{name}.sqlite*"):
        file.write_bytes(b"not a database" * 500)


def break_a_table(project):
    with closing(sqlite3.connect(project.root / ".memtui/index.sqlite")) as index:
        index.execute("DROP TABLE details")


FAULTS = {
    "gone": lambda project: shutil.rmtree(project.root),
    "state": lambda project: overwrite(project, "state"),
    "index": lambda project: overwrite(project, "index"),
    "table": break_a_table,
    "config": lambda project: project.write("memtui.yaml", "search: [unclosed"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_project_with_a_fault_is_named_and_skipped(three, fault):
    shop, blog, _game = three
    FAULTS[fault](blog)
    result = shop.run("search", "--all", "webhook", "--json")
    assert (result.code, [each["title"] for each in result.json["results"]]) == (
        0,
        ["Webhook retries"],
    )
    assert [each["root"] for each in result.json["skipped"]] == [str(blog.root)] and str(
        blog.root
    ) in result.err
    assert blog.root.exists() == (fault != "gone")


def test_a_project_that_is_gone_is_listed_until_it_is_dropped(three):
    shop, blog, _game = three
    shutil.rmtree(blog.root)
    assert listed(shop)["blog"]["state"] == "gone"
    shop.run("projects", "--drop", blog.root)
    assert listed(shop).keys() == {"shop", "game"}


def test_a_locked_project_is_skipped_and_tried_again(three):
    shop, blog, _game = three
    with AllProjects(shop.root) as projects:
        with blog.open().store.lock():
            blog.write("memory/new.md", "# Otter\n\nThe otter is shy.\n")
            projects.refresh()
            assert [(each.root, "locked" in each.reason) for each in projects.skipped] == [
                (blog.root, True)
            ]
            assert projects.search("webhook").total == 1
        projects.refresh()
        assert (projects.skipped, projects.search("otter").total) == ([], 1)


def test_a_search_makes_no_store_in_another_project(three):
    shop, blog, _game = three
    shutil.rmtree(blog.root / ".memtui")
    assert found(shop, "comments") == [("blog", "Comments")]
    assert not (blog.root / ".memtui").exists()


def test_the_model_is_loaded_once_and_reads_the_query_once(three, real_model, monkeypatch):
    from memtui.engine.index.vectors import model

    for project in three:
        project.open().embeddings.run()
    calls = []
    for name in ("_load", "encode"):
        method = getattr(model.FastEmbedder, name)

        def spy(*args, name=name, method=method, **more):
            calls.append(name)
            return method(*args, **more)

        monkeypatch.setattr(model.FastEmbedder, name, spy)
    monkeypatch.setattr(model, "_loaded", {})
    assert found(three[2], "customers got billed two times")[0] == ("shop", "Invoices")
    assert calls == ["_load", "encode"]


def test_a_project_whose_store_is_in_git_is_searched_from_its_files(three):
    shop, blog, _game = three
    commit_all(blog)
    git(blog, "add", "-f", ".memtui")
    commit_all(blog)
    assert found(shop, "comments") == [("blog", "Comments")]
    assert (listed(shop)["blog"]["memories"], git(blog, "status", "--short")) == (2, "")
    assert shop.run("search", "--all", "comments").err.count("git rm -r --cached .memtui") == 1
