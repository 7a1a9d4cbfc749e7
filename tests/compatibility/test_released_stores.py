"""A store that a release wrote opens whole in every later one, on any system."""

import shutil
from pathlib import Path

import pytest

from memtui.engine.exchange import import_from
from memtui.engine.upkeep import Facts
from tests.compatibility.make_store import MADE_AT
from tests.engine.storage.places import sql
from tests.support import Project

WINDOWS_NOTE = b"\xef\xbb\xbf---\r\ntitle: Caf\xc3\xa9 hours\r\n---\r\nOpen at eight.\r\n"
TITLES = {
    1: "Progress",
    2: "Café hours",
    3: "Make webhooks idempotent",
    5: "The staging door code changes monthly",
}


#: The formats of the state that a release has written. `make_store.py` makes the archive for a new
#: one.
RELEASED_FORMATS = sorted(int(file.stem[-1]) for file in Path(__file__).parent.glob("store-?.zip"))


# All but the last were written on Linux, so each system opens a store and an export of the other.
@pytest.fixture(params=[*RELEASED_FORMATS, "windows-3"])
def released(request, project):
    shutil.unpack_archive(Path(__file__).with_name(f"store-{request.param}.zip"), project.root)
    project.clock.now = MADE_AT.timestamp()
    return project


def test_memories_keep_their_ids_counts_and_settings(released):
    library = released.open()
    assert library.store.take_notices() == [] and library.verify() == []
    assert {memory.id: memory.title for memory in library.memories()} == TITLES
    assert (library.get(3).loads, library.get(3).confidence) == (1, 0.6)
    assert (library.get(1).tier, library.get(5).sensitivity) == ("important", "private")
    assert [match.memory.id for match in library.match_triggers("late deliveries")] == [3]
    assert [(fact.text, fact.memory_id) for fact in Facts(library).query()] == [
        ("api listens-on 8080", 3)
    ]
    assert library.search("event id").hits[0].memory.id == 3


def test_its_index_is_made_anew_and_keeps_its_vectors(released):
    index = released.root / ".memtui/index.sqlite"
    sql(index, "INSERT INTO vectors VALUES (7, 'model', x'01', x'02')")
    assert released.open().search("idempotent").total == 1
    assert sql(index, "SELECT id FROM vectors") == [(7,)]


def test_its_journal_can_be_undone(released):
    library = released.open()
    library.history.undo()
    library.history.undo()
    assert library.get(4).title == "Keep the cart in a cookie"
    assert (released.root / "memory/windows.md").read_bytes() == WINDOWS_NOTE


def test_its_checkpoint_can_be_restored(released):
    library = released.open()
    library.checkpoints.restore(library.checkpoints.plan_restore("first"))
    assert library.index.count() == 5
    assert (released.root / "memory/windows.md").read_bytes() == WINDOWS_NOTE


def test_its_session_can_be_resumed(released):
    released.clock.advance(days=-1)  # whatever the time zone
    session = released.open().sessions.get("abc123")
    assert (session.query, session.basket) == ("webhooks", [(3, "")])


def test_its_archive_can_be_imported(released, tmp_path):
    elsewhere = Project(tmp_path / "elsewhere", released.clock)
    library = elsewhere.open()
    import_from(library, released.root / "archive.zip")
    assert {memory.title for memory in library.memories()} == set(TITLES.values())
    elsewhere.close()


@pytest.fixture(params=RELEASED_FORMATS)
def mid_review(request, project):
    shutil.unpack_archive(Path(__file__).with_name(f"review-{request.param}.zip"), project.root)
    project.clock.now = MADE_AT.timestamp()
    return project


def test_its_open_review_goes_on(mid_review):
    library = mid_review.open()
    proposal = library.cleanup.propose()
    review = library.cleanup.suspended(proposal)
    decided = {finding.memory.title: offer.action for finding, offer in review.chosen.items()}
    assert decided == {"The banner is up": "remove", "The pool is up": "keep"}
    assert len(proposal.select(review.reasons)) == 3
    library.cleanup.apply(review)
    assert "The banner is up" not in {memory.title for memory in library.memories()}


def test_its_cleanup_and_merge_undo_to_the_original_bytes(mid_review):
    library = mid_review.open()
    assert library.index.count() == 6
    library.history.undo()
    library.history.undo()
    files = {path.rpartition("__")[2]: content for path, content in mid_review.files().items()}
    assert (
        files["copy.md"]
        == files["second-copy.md"]
        == b"# Deploy on weekdays\n\nNever on a Friday afternoon.\n"
    )
    assert files["retries.md"] == b"# Retry mail\n\nUse backoff with jitter.\n"
    assert files["bounces.md"] == b"# Hard bounces\n\nNever retry them.\n"
    assert library.checkpoints.plan_restore("untidy").differences == []


@pytest.mark.parametrize("version", RELEASED_FORMATS[1:])
def test_its_outside_changes_can_be_reverted(project, version):
    shutil.unpack_archive(Path(__file__).with_name(f"changes-{version}.zip"), project.root)
    project.clock.now = MADE_AT.timestamp()
    library = project.open()
    assert library.checks.run().findings == []
    assert library.catalog.agent_use()[library.get("memory/glaze.md").id].given == 1
    library.changes.revert(library.changes.inbox())
    assert project.files()["memory/kiln.md"] == b"# Kiln\n\nFire slowly.\n"
    assert project.files()["memory/wheel.md"] == b"# Wheel\n\nCentre it first.\n"
