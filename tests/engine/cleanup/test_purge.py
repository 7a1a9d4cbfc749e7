import pytest

from memtui.engine import NotFound, Session
from memtui.engine.journal.plan import FileWrite, Plan
from tests.engine.cleanup.traces import traces
from tests.support import FakeEmbedder

SECRET = "zq" + "xleakedtoken"


@pytest.fixture
def library(project):
    project.write("memory/bystander.md", "The otter sleeps late.")
    return project.open(embedder=FakeEmbedder())


@pytest.mark.parametrize("local", [False, True])
@pytest.mark.parametrize("forgotten", [False, True])
def test_the_secret_is_left_in_no_byte(project, library, home, local, forgotten):
    other_process = project.open()
    leak = library.saver.save(f"The key is {SECRET}.", local=local).memory.id
    library.editor.set([1, leak], tags="keys")
    library.checkpoints.create("named")
    library.editor.set([leak], text=f"The key is still {SECRET}.", triggers=[SECRET])
    library.checkpoints.create("deleted")
    library.checkpoints.delete("deleted")
    library.editor.check_out(leak)
    library.embeddings.catch_up()
    for result in (1, leak):
        library.load(result, query=f"{SECRET} password")
    library.sessions.save(Session(query=SECRET))
    assert other_process.search(SECRET).total >= 1
    if forgotten:
        library.editor.forget([leak])
    assert traces(SECRET, project.root) and traces(SECRET, home)

    assert library.purge(leak).remaining == []

    assert traces(SECRET, project.root, home) == []
    assert (other_process.search(SECRET).total, library.verify()) == (0, [])
    with pytest.raises(NotFound):
        library.identify(leak)


def test_the_history_of_other_memories_still_works(project, library):
    before = project.files()
    leak = library.saver.save(SECRET).memory.id
    library.checkpoints.create("first")
    library.editor.forget([1, leak])
    library.purge(leak)
    library.history.undo()
    assert project.files() == before
    assert (library.checkpoints.get("first").memories, library.checkpoints.diff("first")) == (1, [])


def test_an_undo_that_changed_nothing_does_not_keep_the_title(project, library, home):
    memory = library.saver.save(SECRET).memory
    (project.root / memory.path).unlink()
    library.history.undo()
    library.purge(memory.id)
    assert traces(SECRET, project.root, home) == []


def test_a_damaged_checkpoint_does_not_keep_a_secret_from_going(project, library, home):
    leak = library.saver.save(SECRET).memory.id
    manifest = library.checkpoints.create("first").manifest
    for objects in (library.store.objects, library.store.objects.spare):
        objects.path(manifest).write_bytes(b"damaged")
    library.purge(leak)
    assert traces(SECRET, project.root, home) == []


def test_a_summary_that_took_the_text_in_is_named(project, library):
    leak = library.saver.save(SECRET).memory
    summary = FileWrite("memory/summary.md", f"Earlier: {SECRET}".encode(), None, "Summary")
    library.journal.commit(Plan("maintain", "Merged", [FileWrite.replacing(leak, None), summary]))
    assert library.purge(leak.id).remaining == ["memory 3 (memory/summary.md), which it may have been merged into"]


def test_what_remains_elsewhere_is_named(project, library):
    project.write("memory/leak.md", SECRET)
    project.write("memory/twin.md", SECRET)
    project.write(".git/HEAD", "ref: refs/heads/main")
    library.checkpoints.create("first")
    remaining = " ".join(library.purge("memory/leak.md").remaining)
    for place in ("(memory/twin.md), which has the same content", "git's history", "in the checkpoint 'first'"):
        assert place in remaining
