"""What a query says beside its words: abbreviations and times."""

from datetime import date

import pytest

from memtui.engine.search.periods import named_period
from tests.engine.search.helpers import found, names, worked_out


def test_a_phrase_finds_the_abbreviation_that_the_memories_define(project):
    project.note("short", "Every PR needs two approvals.")
    library = project.open()
    assert found(library, "pull request", repair=False) == set()
    project.note("defined", "Open a pull request (PR) early.")
    library.refresh()
    assert found(library, "pull request") == {"short", "defined"}


def test_initials_that_only_happen_to_stand_nearby_are_no_abbreviation(project):
    for number in range(5):
        project.note(f"file{number}", f"Edit tool-schemas.ts for case {number}.")
    project.note("other", "The TS compiler is slow.")
    assert "other" not in found(project.open(), "tool schemas")


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("what broke last December?", date(2025, 12, 24), date(2025, 11, 30)),
        ("on 3 July, 2023", date(2023, 7, 3), date(2024, 7, 3)),
        ("the outage in May", date(2026, 5, 1), date(2026, 6, 1)),
        ("what did we do yesterday", date(2026, 6, 9), date(2026, 6, 10)),
        ("decided last week", date(2026, 6, 2), date(2026, 5, 1)),
    ],
)
def test_a_named_time_is_understood(text, inside, outside):
    is_within = named_period(text, date(2026, 6, 10).toordinal() + 0.5)
    assert (is_within(inside.toordinal() + 0.9), is_within(outside.toordinal()), is_within(-1)) == (True, False, False)


@pytest.mark.parametrize("text", ["it may fail", "the long march of tests", "the last weekend", "augustus"])
def test_other_words_name_no_time(text):
    assert named_period(text, 739_000) is None


def test_a_memory_from_the_named_time_wins_a_near_tie(project):
    for name, day in (("march", "05-03-25"), ("august", "05-08-25")):
        project.write(f"specs/a/memory/{day}_10-00__n{len(name)}.md", "The queue stalled.")
    library = project.open()
    assert names(library.search("why did the queue stall")) == ["n6", "n5"]
    results = library.search("why did the queue stall in March", explain=True)
    assert names(results) == ["n5", "n6"]
    assert worked_out(results.hits[0])[0] == pytest.approx(worked_out(results.hits[0])[1])
