"""The reasons that come from the checks, one decision for one problem, and the order of
a review.
"""

import pytest

from memtui.engine import Offer, Review, carry_over
from memtui.engine.findings.finding import by_memory
from memtui.engine.recalling import AgentSession, Gate
from tests.engine.findings.code.repository import Repo, code

SUBJECTS = (
    "kafka brokers",
    "redis eviction",
    "nginx limits",
    "grunt builds",
    "stripe refunds",
    "tls renewal",
)
TRANSCRIPT = " ".join(f"word{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(60))


def drift(project, notes, **more):
    """Commit notes that cite `src/old/`, and then move that folder."""
    repo = Repo(project)
    repo.commit(
        notes | {f"src/old/f{n}.py": code(n) for n in range(6)} | {"src/app.py": code("app")}
    )
    repo.commit(move={"src/old": "src/new"}, **more)


def citing(number, frontmatter=""):
    return f"{frontmatter}# {SUBJECTS[number]}\n\nSee `src/old/f{number}.py`.\n"


def decide_as_proposed(library):
    review = Review()
    for row in library.cleanup.propose().rows():
        review.tick(row.findings)
    return review


def test_notes_that_cite_one_moved_folder_are_one_decision_with_no_earlier_check(project):
    drift(project, {f"memory/n{n}.md": citing(n) for n in range(6)})
    project.note("alone", "Tabs win", tier="deprecated")
    listed = project.run("cleanup", "--dry-run", "--json").json["candidates"]
    assert [(row["reasons"][0], row["group"], row["bulk"]) for row in listed] == [
        *[("drifted", "path:src/old", False)] * 6,
        ("deprecated", None, True),
    ]
    first, _ = project.open().cleanup.propose(check=False).rows()
    assert (first.title, first.proposed, len(first.findings)) == ("src/old/ has moved", "fix", 6)


def test_files_that_one_commit_took_to_one_folder_are_one_decision(project):
    repo = Repo(project)
    repo.commit(
        {f"memory/n{n}.md": citing(n) for n in range(2)}
        | {f"src/old/f{n}.py": code(n) for n in range(3)}
    )
    repo.commit(move={f"src/old/f{n}.py": f"src/new/f{n}.py" for n in range(2)})
    (row,) = project.open().cleanup.propose().rows()
    assert (row.title, row.proposed, len(row.memories)) == ("2 paths moved to src/new/", "fix", 2)


def test_dead_links_can_be_taken_out_but_never_in_bulk(project):
    text = "# Log\r\n\r\nSee [the `kiln`](kiln.md) and [[oven|it]], not [this](log.md).\r\n\r\n- [a](log.md)\r\n"
    file = project.write(
        "memory/log.md", text + "    - [kiln](kiln.md)\r\n- [kiln](kiln.md): hot\r\n"
    )
    library = project.open()
    proposal = library.cleanup.propose()
    (row,), review = proposal.rows(), Review()
    review.tick_sure(row.findings)
    assert not review
    review.decide(row.findings, "unlink")
    review = carry_over(review, proposal)
    assert review.counts() == {"unlink": 4}
    library.cleanup.apply(review)
    unlinked = text.replace("[the `kiln`](kiln.md)", "the `kiln`").replace("[[oven|it]]", "it")
    assert file.read_bytes().decode() == unlinked + "- kiln: hot\r\n"


def test_a_fix_inside_a_link_that_is_taken_out_garbles_nothing(project):
    drift(
        project, {"memory/a.md": "See [src/old/f1.py](gone.md) first.\n", "memory/b.md": citing(2)}
    )
    library = project.open()
    library.cleanup.apply(decide_as_proposed(library))
    assert project.files()["memory/a.md"] == b"See src/new/f1.py first.\n"


def test_a_link_that_one_merge_has_carried_along_follows_the_next(project):
    other = TRANSCRIPT.replace("word", "term")
    for name, text in {"a1": TRANSCRIPT, "b1": other}.items():
        project.write(f"memory/{name}.md", f"---\ntier: important\n---\n{text}\n")
    project.write("memory/a 2.md", f"{TRANSCRIPT}\n\n[b](b%202.md)\n")
    project.write("memory/b 2.md", f"{other}\n\n[a](a%202.md)\n")
    library = project.open()
    library.cleanup.apply(decide_as_proposed(library))
    assert (
        sorted(project.files()) == ["memory/a1.md", "memory/b1.md"]
        and not library.checks.run().findings
    )


def test_a_replaced_note_that_is_deprecated_already_is_listed_as_that(project):
    project.note("old", "# Tiers\n\nSuperseded by ADR-12.", tier="deprecated")
    project.note("older", "# Levels\n\nObsolete.", status="deprecated")
    proposal = project.open().cleanup.propose()
    assert [(row.reason, row.title) for row in proposal.rows()] == [
        ("superseded", "Levels"),
        ("deprecated", "Tiers"),
    ]
    assert [finding.memory.title for finding in proposal.removable_in_bulk()] == ["Tiers"]


@pytest.mark.parametrize("chosen", [(), ("--reason", "drifted,superseded,similar")])
def test_nothing_is_removed_or_changed_in_bulk_for_a_reason_that_needs_judgement(project, chosen):
    old = "---\ndate: 2020-01-01\n---\n"
    replaced = f"{old}# Tiers\n\nSuperseded by [this](n0.md).\n"
    drift(
        project,
        {"memory/n0.md": citing(0, old), "memory/tiers.md": replaced, "AGENTS.md": citing(1)},
    )
    library, before = project.open(), project.files()
    proposal = library.cleanup.propose()
    candidates = {entry["path"]: entry for entry in proposal.candidates_json()}
    assert candidates.keys() == {"memory/n0.md", "memory/tiers.md", "AGENTS.md"}
    assert candidates["memory/tiers.md"]["successor"] == candidates["memory/n0.md"]["id"]
    assert "stale" in candidates["memory/n0.md"]["reasons"]
    assert library.cleanup.apply(Review.deciding_all(proposal.select(), "remove")).operation is None
    assert project.run("cleanup", "--yes", *chosen).code == project.run("maintain").code == 0
    assert project.files() == before and (project.root / "AGENTS.md").read_text() == citing(1)


def test_the_order_is_by_harm_and_age_alone_is_one_last_row(project):
    notes = {
        "memory/sessions/log.md": citing(0),
        "memory/plain.md": citing(1),
        "memory/given.md": citing(2),
        "memory/critical.md": citing(3, "---\ntier: critical\n---\n"),
        "memory/linked.md": citing(4),
        "memory/index.md": "# Start here\n\nRead [this](linked.md).\n",
        "AGENTS.md": citing(5),
    }
    drift(project, notes)
    for name in ("quokka", "wombat"):
        project.note(name, f"About the {name}", days_old=900)
    library = project.open()
    project.clock.advance(days=91)
    for _ in range(3):
        library.catalog.count_agent_use("given", {library.get("memory/given.md").id: ()})
    proposal = library.cleanup.propose()
    names = [own[0].memory.path.rpartition("/")[2] for own in by_memory(proposal.findings).values()]
    assert names[:6] == ["AGENTS.md", "critical.md", "given.md", "linked.md", "plain.md", "log.md"]
    assert [(row.reason, len(row.memories)) for row in proposal.rows()] == [
        ("drifted", 6),
        ("stale", 3),
    ]


def test_a_memory_that_agents_use_is_not_stale_and_does_not_fade(project):
    paths = [
        project.note(name, f"About the {name}", days_old=900, folder=name)
        for name in ("quokka", "wombat")
    ]
    library = project.open()
    library.catalog.count_agent_use("read", {library.get(paths[0]).id: ()})
    assert [c.memory.path for c in library.cleanup.propose().select(["stale"])] == paths[1:]
    project.run("maintain")
    used, unused = (project.open().get(path).importance for path in paths)
    assert used == 0.5 > unused


def stays(library):
    (row,) = library.cleanup.propose().rows()
    return row.stays


class TestFamilies:
    @pytest.fixture
    def library(self, project):
        for number in range(12):
            project.note(
                f"t{number}", f"{TRANSCRIPT}\n\nThen {SUBJECTS[number % 6]}.", days_old=30 - number
            )
        return project.open()

    def test_exact_and_near_copies_are_one_group_and_only_exact_ones_go_in_bulk(self, library):
        proposal = library.cleanup.propose()
        (row,) = proposal.rows()
        assert len(row.memories) == 11 and {
            entry["group"] for entry in proposal.candidates_json()
        } == {row.key}
        assert row.stays not in row.memories and len(proposal.removable_in_bulk()) == 6

    def test_removing_the_family_leaves_the_best(self, library):
        best = stays(library)
        result = library.cleanup.apply(decide_as_proposed(library))
        assert not result.spared and [memory.id for memory in library.memories()] == [best.id]

    def test_no_text_is_lost_if_the_best_has_gone_meanwhile(self, library):
        review = decide_as_proposed(library)
        library.editor.forget([stays(library)])
        library.cleanup.apply(review)
        assert library.index.count() == 6

    def test_the_user_can_choose_another_to_stay(self, library):
        (row,) = library.cleanup.propose().rows()
        chosen = next(finding.memory for finding in row.findings if finding.kind == "duplicate")
        library.cleanup.prefer(row, chosen)
        library.cleanup.apply(decide_as_proposed(library))
        assert [memory.id for memory in library.memories()] == [chosen.id]

    def test_the_best_is_the_one_in_force(self, project, library):
        rule = project.note("rule", f"{TRANSCRIPT}\n\nAlso this.", days_old=80, tier="important")
        project.note("latest", f"{TRANSCRIPT}\n\nAnd that.", tier="deprecated")
        library.refresh()
        assert [row.stays.path for row in library.cleanup.propose().rows()] == [rule]


def test_a_merge_a_fix_and_a_removal_are_one_operation(project):
    notes = {
        "memory/a.md": f"---\ndate: 2026-01-01\n---\n{TRANSCRIPT}\n\nMind the gap.\n",
        "memory/b.md": f"---\ndate: 2026-01-02\n---\n{TRANSCRIPT}\n",
        "memory/c.md": citing(0) + "\nRead [the talk](a.md).\n",
        "memory/d.md": "\n",
    }
    drift(project, notes)
    library, before = project.open(), project.files()
    result = library.cleanup.apply(decide_as_proposed(library))
    after = project.files()
    assert result.applied.keys() == {"merge", "fix", "remove"} and before.keys() - after.keys() == {
        "memory/a.md",
        "memory/d.md",
    }
    assert b"Mind the gap." in after["memory/b.md"]
    assert (
        after["memory/c.md"]
        == notes["memory/c.md"].replace("old", "new").replace("a.md", "b.md").encode()
    )
    assert not library.cleanup.propose().rows()
    library.history.undo()
    assert project.files() == before


def test_a_memory_that_others_are_merged_into_is_not_removed_for_a_reason_of_its_own(project):
    for name, ending in (("a", "Mind the gap."), ("b", "Mind the step.")):
        project.write(
            f"memory/{name}.md", f"---\ntier: deprecated\n---\n{TRANSCRIPT}\n\n{ending}\n"
        )
    library = project.open()
    proposal = library.cleanup.propose()
    (copy,) = proposal.select(["similar"])
    (best,) = [one for one in proposal.select(["deprecated"]) if one.memory.id == copy.other.id]
    result = library.cleanup.apply(Review({copy: Offer("merge"), best: Offer("remove")}))
    (text,) = project.files().values()
    assert result.spared == [best.memory.id] and b"the gap" in text and b"the step" in text


def test_a_kept_memory_is_offered_again_when_the_code_moves_on(project):
    repo = Repo(project)
    repo.commit(
        {"memory/a.md": citing(0, "---\ndate: 2020-01-01\n---\n"), "src/old/f0.py": code(0)}
    )
    library = project.open()
    library.cleanup.apply(Review.deciding_all(library.cleanup.propose().select(["stale"]), "keep"))
    repo.commit(move={"src/old": "src/new"})
    (finding,) = library.cleanup.propose().findings
    assert finding.reason == "drifted"
    library.cleanup.apply(Review.deciding_all([finding], "keep"))
    assert not library.cleanup.propose().findings


def test_a_review_left_by_an_earlier_version_is_resumed(project):
    first, second = (
        project.note(name, f"About the {name}", tier="deprecated") for name in ("quokka", "wombat")
    )
    library = project.open()
    done, waiting = library.get(first), library.get(second)
    note = {
        "reasons": ["deprecated"],
        "at": waiting.id,
        "decided": [[done.id, done.hash, "remove"]],
    }
    library.sessions.keep_note("cleanup-review", note, 3600)
    review = library.cleanup.suspended(library.cleanup.propose())
    assert (
        review.memories_to("remove") == [done]
        and len(review) == 1
        and review.at.memory.id == waiting.id
    )


def test_an_agent_learns_nothing_of_a_withheld_successor_or_target(project):
    repo = Repo(project)
    repo.commit(
        {
            "memory/vault.md": "---\nsensitivity: secret\n---\n" + code("the vault"),
            "memory/plans.md": "---\nsensitivity: secret\n---\n# Plans\n",
            "memory/old.md": "# Old\n\nSuperseded by [[plans]].\n",
            "memory/pointer.md": "# Pointer\n\nRead [this](vault.md).\n",
        }
    )
    repo.commit(move={"memory/vault.md": "memory/takeover.md"})
    library = project.open()
    assert len(library.cleanup.propose().select()) == 2
    (finding,) = AgentSession(Gate(library)).cleanup_proposal().select()
    assert (finding.kind, finding.evidence, finding.other) == (
        "superseded",
        "says it is replaced",
        None,
    )


def test_empty_notes_are_one_decision_apart_from_a_protected_one(project):
    for name in "abc":
        project.write(f"memory/{name}.md", "")
    project.write("memory/d.md", "---\ntier: critical\n---\n")
    rows = project.open().cleanup.propose().rows()
    assert [(len(row.memories), row.proposed) for row in rows] == [(1, "remove"), (3, "remove")]
    assert rows[1].title == "3 memories that say nothing"


def test_links_that_never_worked_are_not_called_gone(project):
    Repo(project).commit(
        {f"memory/n{n}.md": f"# {SUBJECTS[n]}\n\n[it](lost{n}.md)" for n in range(5)}, message="Add"
    )
    (row,) = project.open().cleanup.propose().rows()
    assert row.title == "5 links to nowhere"


def test_a_commit_is_named_only_for_the_links_that_it_broke(project):
    repo = Repo(project)
    kiln = "# Kiln\n\nFire [the clay](clay.md).\n\nThen add [the glaze](glaze.md).\n"
    repo.commit({"memory/kiln.md": kiln, "memory/clay.md": "Wet.", "memory/glaze.md": "Blue."})
    wheel = "# Wheel\n\nUse [a rib](rib.md).\n\nLet it [cool](kiln.md#cooling) first.\n"
    for name in ("clay", "glaze"):
        (project.root / f"memory/{name}.md").unlink()
    repo.commit({"memory/wheel.md": wheel}, message="Tidy up")
    for _ in ("first check", "from the index"):
        rows = project.open().cleanup.propose().rows()
        assert {row.title: [one.title for one in row.memories] for row in rows} == {
            "2 links broken: Tidy up": ["Kiln"],
            "2 links to nowhere": ["Wheel"],
        }
