import os
from datetime import timedelta

import pytest

from memtui.engine import Conflict, InvalidInput, Offer, Review
from memtui.engine.base.progress import Watcher, watched_by
from memtui.engine.findings.finding import by_memory

NO_GAP = "No significant gaps identified at session start"
GENERATED = """# SESSION SUMMARY

| Session ID | session-{number} |

## PREFLIGHT BASELINE

**Initial Gaps Identified:**
- {gap}

## PROJECT STATE SNAPSHOT

| Phase | RESEARCH |

## 1. OVERVIEW

{overview}

**Key Outcomes**:
- Session in progress

## 2. DECISIONS

{decisions}

## 3. CONVERSATION

##### Conversation Phases

- **Research** - 5 min

> **User** | 2026-01-02 @ 08:03:{number:02}
"""


def generated(
    number,
    overview="Session focused on implementing and testing features.",
    decisions="decision_count: 0",
):
    return GENERATED.format(number=number, overview=overview, decisions=decisions, gap=NO_GAP)


def reasons(library):
    found = by_memory(library.cleanup.propose().findings).values()
    return {own[0].memory.path: sorted(finding.reason for finding in own) for own in found}


def remove_all(library, *chosen):
    return library.cleanup.apply(
        Review.deciding_all(library.cleanup.propose().removable_in_bulk(chosen), "remove")
    )


def test_each_reason_and_its_threshold(project):
    yesterday = str(project.clock.today - timedelta(days=1))
    expected = {
        project.note("stale", "Kafka sizing", days_old=91): ["stale"],
        project.note("deprecated", "Grunt builds", tier="deprecated"): ["deprecated"],
        project.note("temporary", "Debug flag", days_old=8, tier="temporary"): ["temporary"],
        project.note("expired", "Release freeze", expires=yesterday): ["expired"],
        project.note("empty", generated(1)): ["empty"],
        (disliked := project.note("disliked", "Tabs win")): ["low-confidence"],
    }
    project.note("young", "Redis eviction", days_old=89)
    project.note("brief", "Scratch branch", days_old=6, tier="temporary")
    loaded, doubted = (
        project.note("loaded", "Nginx limits", days_old=200),
        project.note("doubted", "Spaces lose"),
    )
    library = project.open()
    for path in [disliked] * 3 + [doubted] * 2:
        library.editor.vote(path, useful=False)
    for _ in range(3):
        library.load(loaded)
    assert reasons(library) == expected


def test_stale_joins_everything_only_after_loads_were_counted_for_long_enough(project):
    project.note("old", "Kafka sizing", days_old=400)
    library = project.open()
    proposal = library.cleanup.propose()
    assert not proposal.select() and "0 loads since" in proposal.select(["stale"])[0].evidence
    project.clock.advance(days=91)
    assert len(library.cleanup.propose().removable_in_bulk()) == 1
    library.settings.load.count = False
    assert not library.cleanup.propose().select()


def test_paths_that_cannot_be_checked_do_not_make_a_memory_outdated(project):
    project.note(
        "kiln", "See `~/.config/kiln/rc` and `../sibling/build.sh`.", files=["../sibling/build.sh"]
    )
    assert reasons(project.open()) == {}


def test_protected_memories_are_not_offered_for_age_or_confidence_nor_removed_in_bulk(project):
    for tier in ("important", "critical", "constitutional"):
        project.note(tier, f"Rule {tier}", days_old=400, tier=tier, folder=tier)
    project.write("memory-bank/2020-01-01.md", "Old plans\n")
    library = project.open()
    for memory in library.memories() * 3:
        library.editor.vote(memory.id, useful=False)
    assert reasons(library) == {}

    project.note("blank", generated(1), tier="critical")
    project.write("memory-bank/blank.md", "\n")
    library.refresh()
    proposal = library.cleanup.propose()
    assert len(proposal.select(["empty"])) == 2 and not proposal.removable_in_bulk()
    assert library.cleanup.apply(Review.deciding_all(proposal.findings, "remove")).operation is None


class TestEmpty:
    @pytest.mark.parametrize(
        "content", ["", " \n\n", "---\ntier: normal\n---\n<!-- ANCHOR:a -->\n<!-- /ANCHOR:a -->\n"]
    )
    def test_blank_files(self, project, content):
        project.write("memory/blank.md", content)
        assert reasons(project.open()) == {"memory/blank.md": ["empty"]}

    @pytest.mark.parametrize(
        "content",
        [
            "---\ntitle: Use pnpm\n---\n",
            "---\ndecision: use pnpm\n---\n",
            "<!-- The staging password is with the on-call. -->\n",
            "# Use pnpm\n",
            generated(1, decisions="### Decision 1: Use pnpm"),
            generated(1, overview="Moved to pnpm."),
            generated(1).replace(NO_GAP, "Nobody knows why npm hangs"),
        ],
    )
    def test_a_few_words_anywhere_are_something(self, project, content):
        project.write("memory/short.md", content)
        assert reasons(project.open()) == {}

    def test_a_line_that_many_files_share_is_not_nothing(self, project):
        for number in range(25):
            project.note(
                f"n{number}",
                generated(number, decisions=f"- Shard {number % 5} moves to the new cluster"),
            )
        library = project.open()
        remove_all(library)
        assert library.index.count() == 5


class TestDuplicates:
    @pytest.fixture
    def library(self, project):
        for name in "abc":
            project.write(f"memory/{name}.md", "Lint before tagging\n")
        return project.open()

    def test_accepting_every_proposal_leaves_one(self, project, library):
        remove_all(library)
        assert list(project.files()) == ["memory/a.md"]
        assert reasons(library) == {}

    def test_the_survivor_is_checked_again_when_applying(self, project, library):
        review = Review.deciding_all(library.cleanup.propose().removable_in_bulk(), "remove")
        project.write("memory/a.md", "Something else now\n")
        result = library.cleanup.apply(review)
        assert (
            len(result.spared) == 1
            and list(project.files().values()).count(b"Lint before tagging\n") == 1
        )

    def test_the_survivor_is_not_removed_for_another_reason(self, project, library):
        library.editor.set(library.memories(), tier="deprecated")
        remove_all(library)
        assert library.index.count() == 1

    def test_the_survivor_is_the_projects_own_and_shared_copy(self, project):
        project.write("memory-bank/2020-01-01-lint.md", "Lint before tagging\n")
        project.write(".memtui/memory/2020-01-01-lint.md", "Lint before tagging\n")
        shared = project.note("lint", "Lint before tagging")
        library = project.open()
        remove_all(library)
        assert {memory.path for memory in library.memories()} == {
            shared,
            "memory-bank/2020-01-01-lint.md",
        }

    def test_template_is_ignored_but_owner_is_not(self, project):
        project.note("first", generated(1, "Moved to pnpm."), days_old=2, title="First")
        copy = project.note("second", generated(2, "Moved to pnpm."), title="Second")
        project.note("scoped", generated(3, "Moved to pnpm."), scope="web")
        assert reasons(project.open()) == {copy: ["duplicate"]}

    def test_notes_inside_the_template_tell_two_memories_apart(self, project):
        for number, gap in enumerate(("Why npm hangs", "Where the cache is")):
            project.note(
                f"n{number}", generated(number, "Looked at the build.").replace(NO_GAP, gap)
            )
        assert list(reasons(project.open()).values()) == [["similar"]]

    @pytest.mark.parametrize(
        ("first", "second"),
        [
            ("date: 2026-01-05", "date: 2026-02-05"),
            ("updated: 2026-01-05", ""),
            ("tier: temporary", "tier: normal"),
            ("importance: 0.2", "importance: 0.9"),
        ],
    )
    def test_a_date_or_a_rating_tells_two_memories_apart(self, project, first, second):
        for name, field in (("a", first), ("b", second)):
            project.write(f"memory/{name}.md", f"---\n{field}\n---\nThe backup was verified\n")
        library = project.open()
        (finding,) = library.cleanup.propose().select(["duplicate", "similar"])
        assert "other frontmatter" in finding.evidence and finding.kind == "similar"
        remove_all(library, "duplicate")
        assert library.index.count() == 2

    @pytest.mark.parametrize("text", ["Port 5432\n", "# Database\n\nPort 5432\n"])
    @pytest.mark.parametrize(
        "names",
        [
            ("pg-primary", "pg-replica"),
            ("pg", "pg-replica"),
            ("node 1", "node 2"),
            ("node-one", "node-two"),
            ("staging/db", "production/db"),
            ("2026-01-05-redis", "2026-01-05-nginx"),
            ("2026-01-05", "2026-01-06"),
            ("主库", "从库"),
        ],
    )
    def test_equal_text_under_a_name_of_another_subject_stays(self, project, names, text):
        for name in names:
            project.write(f"memory/{name}.md", text)
        before = project.files()
        assert project.run("cleanup", "--yes").code == project.run("maintain").code == 0
        assert project.files() == before
        (row,) = project.open().cleanup.propose().rows()
        assert (row.reason, row.proposed) == ("similar", None)

    def test_nothing_is_proposed_for_a_near_copy_of_another_subject(self, project):
        text = "Listens on the usual port behind the pooler, restarts nightly, and keeps thirty days of logs"
        project.write("memory/pg-primary.md", f"{text}.\n")
        project.write("memory/pg-replica.md", f"{text} at most, compressed.\n")
        (row,) = project.open().cleanup.propose().rows()
        assert row.proposed is None
        assert "“primary” here, “replica” there" in row.findings[0].evidence

    @pytest.mark.parametrize("name", ["pg copy", "pg (1)", "pg-copy-2", "pg-port", "z_archive/pg"])
    def test_a_name_that_adds_nothing_is_a_copy(self, project, name):
        for path in ("pg", name):
            project.write(f"memory/{path}.md", "Port 5432\n")
        assert len(project.open().cleanup.propose().removable_in_bulk()) == 1

    def test_the_moment_of_saving_does_not(self, project):
        for day in (5, 6):
            project.write(
                f"memory/{day}.md",
                f"---\ncreated: 2026-01-0{day}\nimportance_tier: normal\n---\nLint\n",
            )
        assert [c.memory.path for c in project.open().cleanup.propose().select(["duplicate"])] == [
            "memory/6.md"
        ]

    def test_one_file_under_two_paths_is_no_copy(self, project):
        project.write("memory/rules.md", "Lint before tagging\n")
        os.symlink("rules.md", project.root / "memory/link.md")
        os.symlink("memory", project.root / "notes")
        project.write("memtui.yaml", "sources: [notes]\n")
        library = project.open()
        assert library.index.count() == 1 and reasons(library) == {}


@pytest.mark.parametrize(
    ("older", "newer", "evidence"),
    [
        (
            "Queue listens on 7010",
            "Queue listens on 7020",
            "may conflict with #2, “New”: “7010” here, “7020” there",
        ),
        (
            "Build with Python 3.12",
            "Build with Python 3.13",
            "may conflict with #2, “New”: “3.12” here, “3.13” there",
        ),
        (
            "Always squash",
            "Never squash",
            "may conflict with #2, “New”: “always” here, “never” there",
        ),
        ("Squash merges", "Don't squash merges", "may conflict with #2, “New”: “don't” only there"),
        ("Ports 1, 2 and 3", "Ports 4, 5 and 6", "the wording of #2, “New”, with other figures"),
        ("Lint, then tag", "Tag, then lint", "nearly the same words as #2, “New”"),
        (
            "Lint test build tag push",
            "Lint test build tag",
            "shares 80% of its words with #2, “New”",
        ),
        (
            "队列监听端口7010",
            "队列监听端口7020",
            "may conflict with #2, “New”: “7010” here, “7020” there",
        ),
    ],
)
def test_similar_memories_are_explained_and_never_removed_in_bulk(project, older, newer, evidence):
    project.write("memory/2026-01-01-steps.md", older)
    project.write("memory/2026-01-02-steps.md", f"---\ntitle: New\n---\n{newer}")
    proposal = project.open().cleanup.propose()
    (finding,) = proposal.select()
    assert (finding.kind, finding.evidence, finding.other.title) == ("similar", evidence, "New")
    assert not proposal.removable_in_bulk() and not proposal.removable_in_bulk(["similar"])


class TestReview:
    @pytest.fixture
    def library(self, project):
        for number, text in enumerate(
            ("Kafka sizing", "Redis eviction", "Nginx limits", "Grunt builds")
        ):
            project.note(f"n{number}", text, days_old=200 - number)
        return project.open()

    def review(self, library, *decisions):
        findings = library.cleanup.propose().select(["stale"])
        chosen = {
            finding: Offer(action) for finding, action in zip(findings, decisions, strict=False)
        }
        return Review(chosen, ["stale"], at=findings[len(chosen) % len(findings)])

    def test_all_decisions_are_one_operation_after_a_checkpoint(self, project, library):
        before, offered = project.files(), reasons(library)
        result = library.cleanup.apply(
            self.review(library, "remove", "keep", "deprecate", "promote")
        )
        assert [m.tier for m in sorted(library.memories(), key=lambda m: m.date)] == [
            "normal",
            "deprecated",
            "important",
        ]
        assert result.checkpoint.memories == 4 and len(library.history.operations()) == 1
        library.history.undo()
        assert (project.files(), reasons(library)) == (before, offered)

    def test_a_kept_memory_is_not_offered_for_90_days(self, project, library):
        assert library.cleanup.apply(self.review(library, "keep")).checkpoint is None
        project.clock.advance(days=89)
        assert len(reasons(library)) == 3
        project.clock.advance(days=2)
        assert len(reasons(library)) == 4

    def test_a_file_that_changed_since_it_was_shown_stops_everything(self, project, library):
        review = self.review(library, "remove", "remove")
        project.write(list(review.chosen)[1].memory.path, "An agent has just added this.\n")
        before = project.files()
        with pytest.raises(Conflict, match="has changed"):
            library.cleanup.apply(review)
        assert project.files() == before

    def test_it_is_resumed_without_the_decisions_about_what_has_changed(self, project, library):
        review = self.review(library, "remove", "keep")
        library.cleanup.suspend(review)
        project.write(next(iter(review.chosen)).memory.path, "Kafka sizing, revised\n")
        cleanup = project.open().cleanup
        resumed = cleanup.suspended(cleanup.propose())
        assert (resumed.at.memory.id, resumed.counts()) == (review.at.memory.id, {"keep": 1})
        cleanup.suspend(None)
        assert cleanup.suspended(cleanup.propose()) is None

    def test_an_unknown_reason_gets_a_suggestion(self, library):
        with pytest.raises(InvalidInput, match="Did you mean stale"):
            library.cleanup.propose().select(["stael"])

    def test_command(self, project, library):
        before = project.files()
        listed = project.run("cleanup", "--dry-run", "--json")
        assert listed.json["candidates"] == [] and "--reason stale" in listed.err
        candidates = project.run("cleanup", "--dry-run", "--reason", "stale", "--json").json[
            "candidates"
        ]
        assert {entry["path"]: entry["reasons"] for entry in candidates} == {
            path: ["stale"] for path in before
        }
        assert (project.run("cleanup", "--reason", "stale").code, project.files()) == (2, before)
        assert (project.run("cleanup", "--reason", "stale", "--yes").code, project.files()) == (
            0,
            {},
        )
        project.run("undo")
        assert project.files() == before


def test_a_proposal_can_be_stopped_before_it_has_read_the_memories(project):
    """Esc acts only where progress is reported, and a large store takes seconds to read."""

    class StopAtFirstStep(Watcher):
        def progressed(self):
            if self.stage and self.stage.steps:
                raise InterruptedError(self.stage.steps)

    for name in ("kiln", "glaze", "wheel"):
        project.write(f"memory/{name}.md", f"Clean the {name}.\n")
    library = project.open()
    with watched_by(StopAtFirstStep()), pytest.raises(InterruptedError) as stopped:
        library.cleanup.propose(check=False)
    assert stopped.value.args == ((0, 3),)


def test_many_memories_come_in_the_order_asked_for(project):
    for name in ("kiln", "glaze", "wheel"):
        project.write(f"memory/{name}.md", f"Clean the {name}.\n")
    memories = project.open().catalog.memories([3, 99, 1, 3, 2] * 250)
    assert [memory.id for memory in memories] == [3, 1, 3, 2] * 250
