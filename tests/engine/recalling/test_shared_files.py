"""What is withheld of another program's files stays withheld: in other stores, and
in `MEMORY.md`.
"""

import json
from unittest import mock

import pytest

from memtui.engine.index import indexer
from tests.agents.harness import event, in_process
from tests.engine.sources.test_sources import adding, claude_store
from tests.engine.storage.places import beside, found, prompt_hook, renamed
from tests.git import commit_all, git

VAULT = "# Vault\n\nThe harbour vault opens with quokka.\n"
INSIDE = "docs/solutions/vault.md"


def is_given(project):
    """The hook goes first, so that no other command has brought the index up to date."""
    event = prompt_hook(project, "how the harbour vault opens").out
    return "quokka" in event + project.run("recall", "harbour vault").out


def worktree_of(project):
    git(project, "worktree", "add", str(project.root.with_name("worktree")))
    return beside(project, "worktree")


@pytest.fixture
def marked(project):
    project.write(INSIDE, VAULT)
    commit_all(project)
    return lambda value="secret": project.run("set", INSIDE, "--sensitivity", value)


class TestOtherStores:
    @pytest.mark.parametrize("used_before", [False, True])
    def test_a_worktree_withholds_it_until_that_is_undone(self, project, marked, used_before):
        worktree = worktree_of(project)
        assert not used_before or found(worktree, "sensitivity:public") == 1
        marked()
        assert (is_given(worktree), found(worktree, "sensitivity:secret")) == (False, 1)
        project.run("undo", "--yes")
        assert is_given(worktree)

    def test_a_running_server_follows(self, project, marked):
        with in_process(worktree_of(project)) as agent:
            assert agent("memory_search", query="vault")["total"] == 1
            marked("private")
            assert agent("memory_search", query="vault")["total"] == 0

    def test_the_hooks_of_a_running_server_follow(self, project, marked):
        def prompt(agent, session):
            values = json.loads(event("UserPromptSubmit", session, prompt="vault harbour quokka"))
            return agent.raw("memtui_on_UserPromptSubmit", client="claude", **values)

        worktree = worktree_of(project)
        with mock.patch.object(indexer, "_RACY_SECONDS", 0), in_process(worktree) as agent:
            assert "quokka" in prompt(agent, "s1")
            marked("private")
            assert "quokka" not in prompt(agent, "s2")

    def test_it_outlasts_the_worktree_that_set_it_and_can_be_lifted(self, project, marked):
        worktree = worktree_of(project)
        worktree.run("set", INSIDE, "--sensitivity", "secret")
        git(project, "worktree", "remove", "--force", str(worktree.root))
        assert not is_given(project)
        marked("public")
        assert is_given(project)

    @pytest.mark.parametrize("command", ["forget", "purge"])
    def test_removing_the_file_does_not_open_up_its_twin(self, project, marked, command):
        worktree = worktree_of(project)
        marked()
        assert project.run(command, INSIDE, "--yes").code == 0
        assert not is_given(worktree)

    def test_another_repository_keeps_its_file_of_that_name(self, project, marked):
        other = beside(project, "other")
        other.write(INSIDE, VAULT)
        commit_all(other)
        marked()
        assert is_given(other)

    def test_any_project_that_adds_the_same_outside_store_withholds_it(self, project, home):
        store = claude_store(home, project.root, {"vault.md": VAULT})
        adding(project, store).editor.set([str(store / "vault.md")], sensitivity="secret")
        project.close()
        moved, successor = renamed(project, "moved"), beside(project, "project")
        successor.run("sources", "add", store)
        assert (is_given(successor), found(successor, "sensitivity:secret")) == (False, 1)
        moved.run("undo", "--yes")
        assert is_given(successor)


@pytest.mark.parametrize(
    "entry",
    [
        "- [Quokka vault](vault.md) — the harbour code is quokka",
        "- vault.md: the harbour code\n  is quokka",
        "* [[vault|Quokka]] the harbour code",
        "| [Quokka](<./vault.md#code>) | the harbour code |",
    ],
)
@pytest.mark.parametrize("heading", ["", "# Index\n\n"])
def test_an_index_is_given_without_the_line_of_a_withheld_file(project, home, entry, heading):
    index = f"{heading}{entry}\n- [Kiln](kiln-vault.md) — fire the kiln slowly\n"
    store = claude_store(
        home, project.root, {"MEMORY.md": index, "vault.md": VAULT, "kiln-vault.md": "# Pots\n"}
    )
    library = adding(project, store)
    key = library.get(str(store / "MEMORY.md")).id
    library.editor.set([str(store / "vault.md")], sensitivity="private")
    with in_process(project) as agent:
        wanted = [
            agent.raw("memory_load", memoryId=key),
            agent.raw("memory_load", memoryId=key, condensed=True),
            agent.raw("memory_search", query="fire slowly"),
            agent.raw("memory_search", query="fire slowly", budget=500),
            agent.raw("memory_recall", query="fire the kiln slowly"),
            prompt_hook(project, "fire the kiln slowly").out,
        ]
        others = [agent.raw("memory_list"), agent.raw("memory_search", query="source:claude-code")]
        assert [text for text in wanted if "fire the kiln slowly" not in text] == []
        assert [
            text for text in wanted + others if "quokka" in text.lower() or "harbour" in text
        ] == []
        result = agent("memory_search", query="quokka")
        assert (result["total"], result["results"]) == (0, [])
        assert "ask the user" in agent.error(
            "memory_update", id=key, content="- [Kiln](kiln-vault.md)"
        )
    assert (store / "MEMORY.md").read_text() == index
