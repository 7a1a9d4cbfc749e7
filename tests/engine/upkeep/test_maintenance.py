import json
import random
import time
from datetime import datetime, timedelta

import pytest

from memtui.engine import Filter, InvalidInput, Review
from memtui.engine.upkeep import Facts, Maintenance
from tests.engine.history.traces import traces

TOPICS = {
    "webhook": "Payment webhook delivery timed out because the provider retries queue stalled behind invoice rendering",
    "login": "Session cookie refresh failed after token rotation since browser cached stale signing keys",
    "build": "Docker image layer cache misses whenever lockfile timestamps change during dependency installation",
}


def capture(project, topic, detail, days_old=10, **fields):
    """A file as auto-capture leaves it."""
    moment = datetime.fromtimestamp(project.clock()) - timedelta(days=days_old)
    fields = {
        "title": f"{topic} {detail}",
        "origin": "capture",
        "trust": 0.3,
        "type": "bugfix",
    } | fields
    keys = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
    path = f".memtui/memory/captured/{moment:%d-%m-%y_%H-%M}__{topic}-{detail}.md"
    project.write(path, f"---\n{keys}---\n{TOPICS[topic]}.\n\nSeen in {detail}.\n")
    return path


def three(project, topic="webhook", **fields):
    return [
        capture(project, topic, detail, 10 + n, **fields)
        for n, detail in enumerate(("alpha", "beta", "gamma"))
    ]


def paths(library):
    return {memory.path for memory in library.memories()}


def yesterday(project):
    return str(project.clock.today - timedelta(days=1))


class TestConsolidation:
    def test_loads_raise_and_disuse_lowers_in_state_only(self, project):
        used, unused, fresh = (
            project.note(n, f"Note {n}", days_old=age)
            for n, age in (("a", 210), ("b", 210), ("c", 5))
        )
        decision = project.note("d", "Note d", days_old=210, type="decision")
        critical = project.note("e", "Note e", days_old=210, tier="critical")
        library, before = project.open(), project.files()
        library.load(used)
        Maintenance(library).run()
        importance = [
            library.get(path).importance for path in (used, unused, fresh, decision, critical)
        ]
        assert importance == pytest.approx([0.521, 0.25, 0.5, 0.36, 0.5])
        assert project.files() == before

    def test_nothing_fades_to_zero_and_one_load_restores_it(self, project):
        old = project.note("old", "Rotate the keys", days_old=3000)
        library = project.open()
        Maintenance(library).run()
        assert library.get(old).importance == pytest.approx(0.2)
        library.load(old)
        assert [change.importance for change in Maintenance(library).run().raised] == [0.521]

    def test_an_importance_that_someone_set_stands(self, project):
        old = project.note("old", "Rotate the keys", days_old=210)
        library = project.open()
        Maintenance(library).run()
        library.editor.set([old], importance=0.25)  # the faded value, which must now be written
        Maintenance(library).run()
        assert library.get(old).importance == 0.25
        assert b"importance: 0.25" in project.files()[old]

    def test_nothing_fades_while_loads_are_not_counted(self, project):
        project.note("old", "Rotate the keys", days_old=300)
        project.write("memtui.yaml", "load: {count: false}\n")
        assert not Maintenance(project.open()).run().adjusted


def test_a_second_run_changes_nothing(project):
    captured = three(project)
    project.note("old", "Rotate the keys", days_old=300)
    project.note("gone", "Freeze until Friday", expires=yesterday(project))
    library = project.open()
    library.load(captured[0])
    project.clock.advance(days=100)
    first = Maintenance(library).run()
    assert first.lowered and first.expired and first.merged
    memories = library.memories()
    second = Maintenance(library).run()
    assert (second.summary, second.operations, library.memories()) == ("", [], memories)


def test_a_dry_run_tells_the_same_and_changes_nothing(project):
    three(project)
    project.note("gone", "Freeze until Friday", days_old=99, expires=yesterday(project))
    library = project.open()
    before = library.memories()
    rehearsal = Maintenance(library).run(dry_run=True)
    assert (library.memories(), library.history.operations()) == (before, [])
    assert (
        rehearsal.summary
        == Maintenance(library).run().summary
        == "lowered the importance of 1 memory, removed 1 expired, merged 3 memories into 1"
    )


class TestExpiry:
    def test_only_a_time_to_live_that_its_author_set_counts(self, project):
        expired = project.note("freeze", "Freeze until Friday", expires=yesterday(project))
        by_days = project.note("flag", "The flag is on", days_old=10, ttl_days=7)
        project.note("later", "Audit next year", ttl_days=400)
        project.note("scratch", "Scratch", days_old=400, tier="temporary")
        project.note(
            "stamped",
            "Text\n\n## MEMORY METADATA\n\n```yaml\nexpires_at_epoch: 1000000000\n```",
            days_old=400,
        )
        library, before = project.open(), project.files()
        assert {memory.path for memory in Maintenance(library).purge_expired().expired} == {
            expired,
            by_days,
        }
        assert len(project.files()) == 3
        library.history.undo()
        assert project.files() == before

    def test_protected_and_foreign_memories_are_only_proposed(self, project):
        project.note("rule", "Freeze until Friday", tier="important", expires=yesterday(project))
        project.write(
            "memory-bank/progress.md", f"---\nexpires: {yesterday(project)}\n---\nHalf done\n"
        )
        library = project.open()
        report = Maintenance(library).run()
        proposed = {entry.memories[0].id for entry in report.proposed}
        assert not report.expired and len(proposed) == 2
        assert proposed == {
            candidate.memory.id for candidate in library.cleanup.propose().select(["expired"])
        }

    def test_an_undo_is_not_taken_back_by_the_next_run(self, project):
        kept = {
            project.note("freeze", "Freeze until Friday", expires=yesterday(project)),
            *three(project),
        }
        library = project.open()
        Maintenance(library).run()
        library.history.undo()
        assert "brought back" in Maintenance(library).run().proposed[0].evidence
        assert paths(library) == kept

    def test_later_fading_does_not_stand_in_the_way_of_an_undo(self, project):
        expired = project.note("freeze", "Freeze until Friday", expires=yesterday(project))
        project.note("old", "Rotate the keys", days_old=60)
        library = project.open()
        removal = Maintenance(library).run().operations[-1]
        project.clock.advance(days=60)
        assert Maintenance(library).run().lowered
        library.history.undo(removal)
        assert expired in paths(library)


class TestCompression:
    def test_a_summary_quotes_and_names_its_sources_and_keeps_the_strictest_sensitivity(
        self, project
    ):
        sources = [
            capture(
                project,
                "webhook",
                "alpha",
                30,
                tags=["queue"],
                files=["src/hooks.py"],
                importance=0.8,
            ),
            capture(project, "webhook", "beta", 20, sensitivity="secret", concepts=["gotcha"]),
            capture(project, "webhook", "gamma", 10, sensitivity="private"),
        ]
        other = capture(project, "login", "alpha")
        library = project.open()
        fact = Facts(library).add("queue", "stalls-on", "invoices", source=sources[0])
        (merge,) = Maintenance(library).run().merged
        summary = library.get(merge.id)
        text = library.document(summary.id).text
        assert paths(library) == {other, summary.path} and summary.path.startswith(
            ".memtui/memory/"
        )
        assert (summary.sensitivity, summary.origin, summary.importance, summary.trust) == (
            "secret",
            "summary",
            0.8,
            0.3,
        )
        assert (summary.tags, summary.files, summary.concepts) == (
            ("queue",),
            ("src/hooks.py",),
            ("gotcha",),
        )
        assert "extractive" in text and text.count(TOPICS["webhook"]) == 3
        assert all(
            part in text for part in (*sources, "Seen in alpha.", "Seen in beta.", "Seen in gamma.")
        )
        assert Facts(library).get(fact.id).memory_id == summary.id

        library.history.undo()
        assert paths(library) == {other, *sources} and Facts(library).get(fact.id) == fact

    @pytest.mark.parametrize(
        ("titles", "times"), [(["pg"] * 3, 1), (["primary", "replica", "backup"], 3)]
    )
    def test_a_summary_leaves_out_only_what_is_said_again_of_the_same_subject(
        self, project, titles, times
    ):
        for detail, title in zip(("alpha", "beta", "gamma"), titles, strict=True):
            capture(project, "webhook", detail, title=title)
        library = project.open()
        (merge,) = Maintenance(library).run().merged
        assert library.document(merge.id).body.count(TOPICS["webhook"]) == times

    def test_long_output_is_cut_before_the_fix_that_follows_it(self, project):
        for path in three(project):
            with open(project.root / path, "a") as file:
                file.write(
                    f"\n## Error\n\n```\n{path}\n"
                    + "1 2 3\n\n" * 900
                    + f"```\n\nFixed by {path}.\n"
                )
        library = project.open()
        (merge,) = Maintenance(library).run().merged
        text = library.document(merge.id).text
        assert text.count("Fixed by") == text.count("[…]") == text.count("### Error") == 3
        assert text.count("```") == 6 and len(text) < 8000

    @pytest.mark.parametrize(
        "differences",
        [
            {"scope": "other"},
            {"user": "other"},
            {"tier": "important"},
            {"origin": "RFC 9110"},
            {"ttl_days": 99},
        ],
    )
    def test_what_stands_apart_is_not_merged(self, project, differences):
        capture(project, "webhook", "alpha")
        capture(project, "webhook", "beta")
        capture(project, "webhook", "gamma", **differences)
        assert not Maintenance(project.open()).run().merged

    @pytest.mark.parametrize("care", ["set", "vote", "load", "keep", "edit by hand"])
    def test_a_capture_that_someone_took_up_is_left_alone(self, project, care):
        hook = project.open(actor="hook")
        options = {"origin": "capture", "local": True, "dedup": False, "use_model": False}
        saved = [
            hook.saver.save(f"{TOPICS['webhook']}, run {n}.", **options).memory for n in range(4)
        ]
        project.clock.advance(days=8)
        library, chosen = project.open(actor="cli"), saved[0]
        if care == "set":
            library.editor.set([chosen], tags=["mine"])
        elif care == "vote":
            library.editor.vote(chosen, useful=True)
        elif care == "keep":
            library.editor.set([chosen.id], tier="deprecated")
            library.cleanup.apply(
                Review.deciding_all(library.cleanup.propose().select(["deprecated"]), "keep")
            )
        elif care == "edit by hand":
            project.write(
                chosen.path, (project.root / chosen.path).read_text() + "\nMy own words.\n"
            )
        project.clock.advance(days=8)
        if care == "load":
            library.load(chosen.id)
        (merge,) = Maintenance(hook).run().merged
        assert [memory.id for memory in merge.sources] == [memory.id for memory in saved[1:]]

    def test_authored_memories_are_proposed_among_the_cleanup_candidates(self, project):
        endings = (
            "monday morning under heavy load",
            "staging while mail was down",
            "canary region after failover drill",
        )
        for n, ending in enumerate(endings):  # a promoted capture may still say where it came from
            project.note(
                f"n{n}", f"{TOPICS['webhook']}. {ending}.", days_old=30 - n, origin="capture"
            )
        library, before = project.open(), project.files()
        report = Maintenance(library).run()
        assert project.files() == before and [len(entry.memories) for entry in report.proposed] == [
            3
        ]
        proposal = library.cleanup.propose()
        assert all("memtui merge" in finding.evidence for finding in proposal.findings)
        assert len(proposal.findings) == 2 and not proposal.removable_in_bulk()

    def test_filters_confine_it(self, project):
        hidden = {
            *three(project, sensitivity="private"),
            project.note("x", "Old", scope="b", expires=yesterday(project)),
        }
        three(project, "login")
        library = project.open()
        report = Maintenance(
            library, [Filter("sensitivity", ("public",)), Filter("scope", ("b",), negated=True)]
        ).run()
        assert len(report.merged) == 1 and hidden < paths(library)
        assert not any(path in json.dumps(report.to_json()) for path in hidden)


@pytest.mark.parametrize("purged", ["summary", "source"])
def test_a_purge_follows_a_summary_to_its_sources_and_back(project, home, purged):
    sources = three(project)
    with open(project.root / sources[0], "a") as file:
        file.write("\nZebrafinch. " + "".join(f"Step {n} failed. " for n in range(900)))
    library = project.open()
    (merge,) = Maintenance(library).run().merged
    if purged == "source":
        library.editor.forget([merge.id])
    library.purge(merge.id if purged == "summary" else sources[0])
    assert traces("zebrafinch", project.root, home) == []


def test_summarize_old_condenses_captures_by_category(project):
    for n in range(6):
        capture(project, list(TOPICS)[n % 3], f"ops{n}", 40, category="ops")
        project.note(f"n{n}", f"Authored note {n}", days_old=40, category="ops")
    untouched = {
        capture(project, "login", "recent", 3, category="ops"),
        capture(project, "login", "x", 40, category="ui"),
    }
    library, authored = project.open(), project.files()
    (merge,) = Maintenance(library).summarize_old().merged
    assert (len(merge.sources), library.get(merge.id).category) == (6, "ops")
    assert project.files() == authored and untouched < paths(library)
    with pytest.raises(InvalidInput, match="number of days"):
        Maintenance(library).summarize_old(-1)


class TestDeadline:
    def test_nothing_starts_after_it(self, project):
        captured = three(project)
        library = project.open()
        assert not Maintenance(library).run(deadline=time.monotonic() - 1).complete
        assert paths(library) == set(captured)

    def test_it_does_not_wait_for_another_writer(self, project):
        three(project)
        library, other = project.open(), project.open()
        with other.store.lock():
            report = Maintenance(library).run(deadline=time.monotonic() + 0.05)
        assert (report.complete, report.operations) == (False, [])

    def test_a_backlog_is_worked_off_in_small_operations(self, project):
        for n in range(30):
            project.note(f"n{n}", f"Note {n}", expires=yesterday(project))
        library = project.open()
        rounds = [Maintenance(library).run(deadline=time.monotonic() + 600) for _ in range(2)]
        assert [(len(report.expired), report.complete) for report in rounds] == [
            (25, False),
            (5, True),
        ]


def test_command(project):
    three(project)
    assert "would have merged 3 memories into 1" in project.run("maintain", "--dry-run").out
    assert (
        project.run("maintain", "--purge-expired").out
        == project.run("maintain", "--summarize-old").out
    )
    assert len(project.run("maintain", "--json").json["merged"]) == 1
    assert project.run("maintain").out == "Nothing to change.\n"


def test_a_year_of_maintenance_loses_no_authored_memory(demo):
    chance, topics = random.Random(5), list(TOPICS)
    demo.write("memory-bank/progress.md", TOPICS["build"])
    person, hook = demo.open(actor="cli"), demo.open(actor="hook")
    quiet = {"dedup": False, "use_model": False}
    authored = {
        m.path: demo.files()[m.path] for m in person.memories() if not (m.expires or m.origin)
    }
    clues, short_lived = [], []
    for day in range(0, 365, 7):
        demo.clock.advance(days=7)
        text = f"{TOPICS[chance.choice(topics)]}.\n\nClue{day}x."
        hook.saver.save(text, origin="capture", local=True, type="bugfix", **quiet)
        clues.append(f"clue{day}x")
        if day % 21 == 0:  # the very same words, but a person's
            fields = chance.choice(
                [
                    {},
                    {"local": True},
                    {"tier": "temporary"},
                    {"importance": 0},
                    {"tier": "deprecated"},
                ]
            )
            path = person.saver.save(text.replace("Clue", "Mine"), **fields, **quiet).memory.path
            authored[path] = (demo.root / path).read_bytes()
        if day % 91 == 0 and day < 300:
            short_lived.append(
                person.saver.save(f"Freeze number {day}", ttl_days=14, **quiet).memory.path
            )
        person.load(chance.choice(sorted(authored)))
        Maintenance(hook).run(deadline=time.monotonic() + 600)
        if day % 28 == 0:
            Maintenance(person).summarize_old()

    assert {path: (demo.root / path).read_bytes() for path in authored} == authored
    assert not paths(person) & set(short_lived)
    assert sum(bool(memory.origin) for memory in person.memories()) < len(clues) / 2
    assert [clue for clue in clues if not person.search(f'"{clue}"', mode="keyword").hits] == []
    assert all(
        m.importance >= 0.4 * person.catalog.rank_fields()[m.id].importance - 1e-9
        for m in person.memories()
    )
    assert person.verify() == []
