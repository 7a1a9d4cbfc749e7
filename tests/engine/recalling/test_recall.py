import textwrap
from datetime import datetime, timedelta

import pytest

from memtui.engine import Settings
from memtui.engine.base.words import estimate_tokens
from memtui.engine.recalling import Gate, Recall
from memtui.engine.recalling.timescales import age_in_words, timescale_of
from memtui.engine.search.prompt_words import prompt_words
from tests.agents.harness import hook

NOW = datetime(2026, 3, 31, 0, 30)


def recall(project):
    return Recall(Gate(project.open()))


def titles(briefing):
    return [recalled.memory.title for recalled in briefing.memories]


@pytest.mark.parametrize(
    ("hours", "words"),
    [
        (-48, "today"),
        (0, "today"),
        (1, "yesterday"),
        (72, "3 days ago"),
        (24 * 15, "2 weeks ago"),
        (24 * 45, "1 month ago"),
    ],
)
def test_age_is_in_calendar_days(hours, words):
    assert age_in_words(NOW - timedelta(hours=hours), NOW) == words


def test_timescales_change_at_5_30_and_120_minutes():
    scales = [
        timescale_of(NOW - timedelta(minutes=m), NOW, Settings().agents)
        for m in (4, 5, 29, 30, 119, 120)
    ]
    assert scales == ["immediate", "task", "task", "session", "session", "project"]


def test_the_users_memories_take_up_to_half_and_then_come_the_relevant_ones(project):
    for name, importance, days in (("old", 0.9, 9), ("new", 0.9, 3), ("minor", 0.2, 0)):
        project.note(
            name,
            f"Ann's {name} habit",
            title=name,
            user="ann",
            importance=importance,
            days_old=days,
        )
    project.note("both", "Ann glazes the kiln shelves", title="both", user="ann", importance=1)
    project.note("topic", "Kiln shelves crack when wet", title="topic")
    project.note("other", "Bob's habit", title="other", user="bob", importance=1)
    briefing = recall(project).for_prompt("kiln shelves", user="ann", limit=6)
    assert titles(briefing) == ["both", "new", "old", "topic"]
    assert (
        f"- [#{briefing.ids[1]}, importance 0.9, 3 days ago] new: Ann's new habit" in briefing.text
    )


def test_the_limit_is_15_and_rules_come_first(project):
    for number in range(20):
        project.note(f"n{number}", f"Kiln firing log number {number}")
    project.note(
        "rule", "Money is integer pence.", tier="constitutional", title="rule", days_old=400
    )
    result = project.run("recall", "kiln firing log", "--json").json
    assert result["count"] == 15
    assert result["results"][0]["reason"] == "constitutional"
    assert result["context"] + "\n" == project.run("recall", "kiln firing log").out


def test_rules_keep_to_their_budget_and_short_ones_stay_whole(project):
    project.note(
        "long", "Review every migration with care. " * 400, tier="constitutional", importance=1
    )
    project.note("short", "Money is integer pence.", tier="constitutional")
    briefing = recall(project).constitutional()
    assert "Money is integer pence." in briefing.text and "Review every migration" in briefing.text
    assert 400 < sum(estimate_tokens(recalled.line) for recalled in briefing.memories) <= 500
    for number in range(40):
        project.note(f"r{number}", f"Rule {number} is about this long. " * 6, tier="constitutional")
    briefing = recall(project).constitutional()
    assert briefing.tokens < 600
    assert f"No room for {42 - len(briefing.ids)} more" in briefing.text


def test_expired_and_deprecated_memories_are_not_volunteered(project):
    project.note("expired", "Kiln glaze is blue", expires="2020-01-01", triggers=["kiln glaze"])
    project.note("deprecated", "Kiln glaze is red", tier="deprecated", triggers=["kiln glaze"])
    project.note("current", "Kiln glaze is green", title="current")
    assert (
        titles(recall(project).for_prompt("kiln glaze"))
        == titles(recall(project).on_prompt("kiln glaze"))
        == ["current"]
    )


def test_balance_draws_on_all_four_timescales(project):
    for number in range(8):
        project.note(
            f"old{number}", f"Kiln firing, kiln firing {number}", title="Kiln firing", days_old=9
        )
    for minutes in (1, 10, 12, 60):
        project.note(
            f"m{minutes}",
            f"A remark on the kiln and its firing, one of {minutes}",
            days_old=minutes / 1440,
        )

    def scales(**options):
        return sorted(
            r.timescale
            for r in recall(project).for_prompt("kiln firing", limit=5, **options).memories
        )

    assert scales() == ["project"] * 5
    assert scales(balance=True) == ["immediate", "project", "session", "task", "task"]


def test_recall_finds_by_meaning_but_leaves_out_the_weak_matches_that_search_shows(
    project, real_model
):
    project.note("cat", "The office cat is fed at nine every morning.", title="cat")
    project.note("db", "Database backups run nightly and are kept for a month.", title="db")
    library = project.open()
    library.embeddings.run()
    assert titles(recall(project).for_prompt("who gives the kitten its breakfast?")) == ["cat"]
    weak = "is the morning train to Leeds cancelled"
    assert library.search(weak).hits
    assert project.run("recall", weak)[:2] == (1, "")
    library.settings.agents.recall_floor = 0.0
    assert "cat" in titles(Recall(Gate(library)).for_prompt(weak))


@pytest.mark.parametrize(
    "prompt", ["kiln -glaze tier:bogus", '"kiln & glaze', "date:>soon kiln glaze " + "x" * 20_000]
)
def test_a_prompt_is_words_and_never_a_query(project, prompt):
    project.note("kiln", "Kiln glaze: the bogus tier and its date come soon", title="Kiln glaze")
    assert titles(recall(project).for_prompt(prompt)) == ["Kiln glaze"]


def test_a_prompts_words_are_spelled_as_in_the_index():
    assert prompt_words("U\u0308berpru\u0308fung ＡＰＩ") == ["Überprüfung", "API"]


def test_a_prompt_without_spaces_finds_its_memory(project):
    project.note("cache", "部署之前清空缓存目录", title="cache")
    assert titles(recall(project).on_prompt("部署之前清空缓存吗")) == ["cache"]


def test_the_preview_is_exactly_what_the_agent_gets_and_changes_nothing(demo, agent):
    prompt = "why are payment webhooks delivered twice?"
    source = recall(demo)
    assert source.for_prompt(prompt).text == agent("memory_recall", query=prompt)["context"] != ""
    assert source.constitutional().text == hook(demo, "SessionStart") != ""
    assert (
        demo.run("recall", "--hook", prompt).out
        == hook(demo, "UserPromptSubmit", prompt=prompt) + "\n"
    )
    assert not any(memory.loads for memory in demo.open().memories())


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("exit code standard", ["Exit code standard"]),
        ("why does the deploy job set KILN_MAX_HEAT on the staging runner?", ["Firing"]),
        ("is the C++ binding built?", ["Bindings"]),
        ("undo that last bit", []),
        ("swap the order of those two arguments", []),
    ],
)
def test_the_hook_answers_to_titles_and_names_but_not_to_everyday_words(project, prompt, expected):
    for number in range(60):
        project.note(
            f"n{number}",
            f"Job {number} has a standard exit, a plan C and a deploy.",
            description="A job",
        )
    project.note("exit", "Zero means done.", title="Exit code standard")
    project.note("firing", "Raise `KILN_MAX_HEAT` slowly.", title="Firing")
    project.note("bindings", "The C++ ones are built by hand.", title="Bindings")
    project.note(
        "aside", "To undo the last bit, swap the order of the two arguments.", title="Aside"
    )
    assert titles(recall(project).on_prompt(prompt)) == expected


def test_in_a_large_store_two_of_a_prompts_words_are_enough_only_in_a_title(project):
    for number in range(110):
        project.note(f"n{number}", f"Job {number} has a chart.")
    project.note(
        "aside",
        "We weighed the pros and cons of a cheaper glaze.",
        title="Aside",
        description="Costs",
    )
    project.note("shelves", "They warp.", title="Kiln shelves")
    asked = recall(project)
    assert titles(asked.on_prompt("chart the pros and cons")) == []
    assert titles(asked.on_prompt("chart the pros and cons of the glaze")) == ["Aside"]
    assert titles(asked.on_prompt("chart the kiln shelves")) == ["Kiln shelves"]


def test_in_a_large_store_everyday_words_do_not_make_a_match_of_one_or_two_others(project):
    for number in range(110):
        project.note(f"n{number}", f"Job {number} has a chart.")
    project.note("cones", "The last part is to repeat it.", title="Repeat firings", description="A")
    project.note("tubes", "Reverse the list of linked ones.", title="Linked tubes", description="B")
    project.note("order", "Bisque comes first.", title="Firing order", description="C")
    asked = recall(project)
    assert titles(asked.on_prompt("repeat the last part")) == []
    assert titles(asked.on_prompt("reverse a linked list in Scala")) == []
    assert titles(asked.on_prompt("firing order"))[0] == "Firing order"


def test_the_hook_gives_the_passage_that_matched(project):
    filler = "".join(
        f"## Day {number}\n\nNothing of note happened on day {number}.\n\n" for number in range(40)
    )
    project.note(
        "log",
        f"{filler}The kiln thermostat drifts.\nRecalibrate it monthly.\n\n{filler}",
        title="Diary",
    )
    (line,) = (
        recalled.line for recalled in recall(project).on_prompt("kiln thermostat drifts").memories
    )
    assert (
        line.startswith("- [#1, ")
        and "Diary: The kiln thermostat drifts. Recalibrate it monthly." in line
    )


@pytest.mark.parametrize("width", [72, 100, 5000])
def test_the_passage_starts_a_sentence_near_the_match_however_the_note_is_wrapped(project, width):
    filler = (
        "The morning went on glazing the cups and saucers that the hotel by the harbour had ordered in May. "
        * 9
    )
    sentence = (
        "Whenever the workshop has been left cold for a week or more, the kiln thermostat drifts."
    )
    project.note("log", textwrap.fill(f"{filler}{sentence} {filler}", width), title="Diary")
    (recalled,) = recall(project).on_prompt("kiln thermostat drifts").memories
    assert recalled.text.startswith(f"Diary: {sentence}")


def test_the_passage_is_found_below_a_comment_mark_in_backticks(project):
    filler = "".join(f"## Day {number}\n\nNothing of note happened.\n\n" for number in range(40))
    text = f"A comment opens with `<!--`.\n\n{filler}The kiln thermostat drifts.\n\n{filler}"
    project.note("log", text, title="Diary")
    (recalled,) = recall(project).on_prompt("kiln thermostat drifts").memories
    assert recalled.text.startswith("Diary: The kiln thermostat drifts.")


@pytest.mark.parametrize(
    ("above", "closing"), [("", "---"), ("", "..."), ("<!-- draft -->\n", "---")]
)
def test_a_view_has_no_line_of_the_frontmatter(project, above, closing):
    project.write("memory/kiln.md", f"{above}---\ntitle: Kiln\n{closing}\nIt drifts.\n")
    library = project.open()
    (view,) = Gate(library).views(library.memories())
    assert [line for line in view.lines if line] == ["It drifts."]
    assert view.lines.index("It drifts.") == view.document.lines.index("It drifts.")


def test_one_learned_word_does_not_bring_a_memory(project):
    project.note("hero", "The hero video flickers when the poster is swapped.", title="hero")
    library = project.open()
    library.load(1, query="hero video flicker")
    prompt = "add a video upload page"
    assert [list(match.phrases) for match in library.match_triggers(prompt)] == [["video"]]
    assert recall(project).on_prompt(prompt).ids == recall(project).for_prompt(prompt).ids == []
