import json
import re
from datetime import datetime

import pytest

from memtui.engine import InvalidInput, save_arguments

REVIEW = "Deploys need a review"
SECURITY_REVIEW = "Deploys need a security review from the platform team"
CONFLICTS = [
    ("Queue listens on 7010", "Queue listens on 7020"),
    ("Always squash", "Never squash"),
    ("Alert when x > 5", "Alert when x < 5"),
    ("The parser is written in C", "The parser is written in C++"),
    ("The cache is shared between workers", "The cache is not shared between workers"),
    ("The cache is shared between workers", "The cache is **not** shared between workers"),
    ("Workers retry failed jobs", "Workers don’t retry failed jobs"),
    ("Workers retry failed jobs", "Workers used to retry failed jobs"),
    ("Uploads retry 3 times", "Uploads retry 3 or 5 times"),
    ("Wir nutzen Redis für Sitzungen", "Wir nutzen Redis nicht für Sitzungen"),
    ("Lint before tagging", "Tagging before lint"),
]


@pytest.fixture
def saver(project):
    return project.open().saver


@pytest.fixture(params=["words", "model"])
def any_saver(request, project):
    if request.param == "model":
        request.getfixturevalue("real_model")
    yield project.open().saver


def test_a_saved_memory_is_compact_and_found_at_once(project):
    library = project.open()
    saved = library.saver.save(
        "Webhook retries hit the queue.\n\n## Decisions\n\nStore each event id.", tags=["billing"]
    )
    assert re.fullmatch(
        r"specs/general/memory/\d\d-\d\d-\d\d_\d\d-\d\d__webhook-retries-hit-the-queue\.md",
        saved.memory.path,
    )
    assert "<!-- ANCHOR:decisions -->" in library.document(1).text
    assert library.excerpt(1, "decisions").text == "## Decisions\n\nStore each event id."
    assert "webhook retries" in saved.memory.extracted_triggers
    assert library.search("event tag:billing").total == 1


@pytest.mark.parametrize(
    "text",
    [
        "```\nunclosed fence",
        "<!-- unclosed comment",
        "---\n\nrule first\n\n---",
        "Windows\r\nlines",
        "🦉",
        "a: [b",
        "\x1b[2J x",
    ],
)
def test_any_text_comes_back_and_is_known_again(project, text):
    library = project.open()
    library.saver.save(text)
    assert text.replace("\r", "") in library.document(1).text
    assert (library.saver.save(text).status, library.store.take_notices()) == ("exists", [])


def test_the_same_title_never_overwrites(project, saver):
    paths = [
        saver.save(text, title="Deploy log").memory.path
        for text in ("Monday went well", "Friday broke")
    ]
    saver.editor.forget([paths[1]])
    assert saver.save("Sunday was quiet", title="Deploy log").memory.path not in paths
    assert len(project.files()) == 2


def test_the_folder_is_the_active_one_else_the_latest_else_general(project):
    def proposed():
        return project.open().saver.propose_folder()

    assert proposed() == "general"
    for folder, days_old in {"001-old": 9, "002-new": 3, "z_archive/003": 1}.items():
        project.note("a", folder, folder=folder, days_old=days_old)
    for hint in ("specs/gone", "../..", ".", ""):
        project.write(".spec-active", hint)
        assert proposed() == "002-new"
    project.write(".spec-active", "\ufeffspecs/001-old/\r\n")
    assert proposed() == "001-old"


@pytest.mark.parametrize(
    "folder", ["../out", "/etc", "a/../../b", "~", ".git", "..\\b", "a\nb", "x" * 300]
)
def test_a_folder_cannot_lead_out(project, saver, folder):
    with pytest.raises(InvalidInput, match="cannot be a folder"):
        saver.save("Text", folder=folder)
    assert project.files() == {}


@pytest.mark.parametrize("title", ["../../etc/passwd", "-n", "🦉", "缓" * 200, "a: b # c", "null"])
def test_a_title_is_only_text(saver, title):
    memory = saver.save("Text", title=title).memory
    assert (memory.title, memory.path.rpartition("/")[0]) == (title, "specs/general/memory")


@pytest.mark.parametrize(
    ("text", "fields", "message"),
    [
        (" \n", {}, "no text"),
        ("a\0b", {}, "NUL"),
        ("---\ntitle: a: b\nscope: c\n---\nText", {}, "line 2"),
        ("Text", {"tier": "importent"}, "Did you mean important"),
        ("Text", {"importance": "nan"}, "from 0 to 1"),
        ("Text", {"ttl_days": 0}, "above 0"),
        ("Text", {"tag": "x"}, "Did you mean tags"),
    ],
)
def test_bad_input_names_its_cause(project, saver, text, fields, message):
    with pytest.raises(InvalidInput, match=message):
        saver.save(text, **fields)
    assert project.files() == {}


def test_what_is_private_stays_out_of_git(project, saver):
    saver.save("One", sensitivity="private")
    saver.save("---\nsensitivity: secret\n---\nTwo")
    assert (project.files(), saver.catalog.count()) == ({}, 2)


def test_what_is_tagged_private_stays_out_of_git(project, saver):
    saved = [saver.save("One", tags=["private"]), saver.save("---\ntags: [private]\n---\nTwo")]
    assert [each.memory.sensitivity for each in saved] == ["private", "private"]
    assert project.files() == {}


def test_equal_text_exists_and_is_refreshed(project, saver, clock):
    first = saver.save("Lint before tagging", tier="critical", tags=["ci"])
    clock.advance(days=3)
    again = saver.save("  lint before\ntagging. ", tier="temporary", tags=["release"], type="rule")
    memory = again.memory
    assert (again.status, memory.id, memory.refreshed) == ("exists", first.memory.id, clock())
    assert (memory.tier, memory.tags, memory.type) == ("critical", ("ci", "release"), "rule")


def test_an_extension_updates_in_place_and_can_be_undone(project, any_saver):
    first, before = any_saver.save(REVIEW), project.files()
    second = any_saver.save(SECURITY_REVIEW)
    assert (second.status, second.memory.id, second.memory.title) == (
        "updated",
        first.memory.id,
        SECURITY_REVIEW,
    )
    project.open().history.undo()
    assert project.files() == before


def test_conflicting_facts_are_both_kept(any_saver):
    for number, pair in enumerate([*CONFLICTS, *(pair[::-1] for pair in CONFLICTS)]):
        assert [any_saver.save(text, scope=f"pair-{number}").status for text in pair] == [
            "saved",
            "saved",
        ], pair


def test_a_restatement_is_saved_and_its_neighbour_listed(real_model, saver):
    first = saver.save("Invoices are sent on the first of the month")
    second = saver.save("We send invoices on the first day of each month")
    assert (second.status, [near.memory.id for near in second.similar]) == (
        "saved",
        [first.memory.id],
    )


@pytest.mark.parametrize(
    "apart", [{"scope": "other"}, {"user": "other"}, {"sensitivity": "private"}]
)
def test_dedup_stays_within_one_owner(saver, apart):
    assert [saver.save(REVIEW, **fields).status for fields in (apart, {}, apart, {})] == [
        "saved"
    ] * 2 + ["exists"] * 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"local": True}),
        ({"local": True}, {}),
        ({}, {"origin": "capture"}),
        ({"tier": "constitutional"}, {}),
    ],
)
def test_an_extension_never_crosses_a_boundary(saver, first, second):
    saver.save(REVIEW, **first)
    assert saver.save(SECURITY_REVIEW, **second).status == "saved"


def test_a_merge_never_drops_comments_or_frontmatter(saver):
    saver.save(REVIEW + " <!-- ask first -->", scope="a")
    saver.save(REVIEW, scope="b")
    assert saver.save(SECURITY_REVIEW, scope="a").status == "saved"
    assert saver.save(f"---\nticket: 7\n---\n{SECURITY_REVIEW}", scope="b").status == "saved"


def test_exists_is_never_said_of_what_is_gone_or_going(project, saver, clock):
    (project.root / saver.save("Deleted by hand").memory.path).unlink()
    assert saver.save("Deleted by hand").status == "saved"

    saver.save("Only captured", origin="capture", local=True)
    assert saver.save("Only captured").status == "saved"

    saver.save("Short-lived", ttl_days=1)
    assert (
        saver.save("Short-lived", ttl_days=10).memory.expires - datetime.fromtimestamp(clock())
    ).days == 9
    assert saver.save("Short-lived").memory.expires is None


def test_the_plain_rule_lets_the_longer_text_win_and_zero_turns_it_off(project, saver):
    short, long = "Red green blue cyan pink teal grey", "Grey teal pink cyan blue green red gold"
    settings = saver.store.settings.save
    settings.dedup = "plain"
    assert [saver.save(text).status for text in (short, long, short)] == [
        "saved",
        "updated",
        "exists",
    ]
    settings.plain_threshold = 0
    assert saver.save(long).status == "saved"


def test_the_manual_json_shape(project):
    data = {
        "specFolder": "specs/004-shop",
        "sessionSummary": "Cart totals were off. We fixed it.",
        "keyDecisions": [
            "Use pence",
            {"title": "Rounding", "chosen": "once", "reason": "drift", "alternatives": ["never"]},
        ],
        "filesModified": ["src/cart.py"],
        "trigger_phrases": ["cart totals"],
        "technicalContext": {"runtime": "3.11"},
        "nextSteps": ["Tell finance"],
    }
    library = project.open()
    memory = library.saver.save(**save_arguments(json.dumps(data))).memory
    assert (memory.folder, memory.title) == ("004-shop", "Cart totals were off")
    assert (memory.triggers, memory.files) == (("cart totals",), ("src/cart.py",))
    assert library.excerpt(1, "decisions").text.endswith(
        "- Use pence\n- Rounding\n  - Chosen: once\n  - Why: drift\n  - Alternatives: never"
    )
    assert "nextSteps: Tell finance" in library.document(1).text


def test_json_as_agents_write_it():
    assert save_arguments('```json\n{"sessionSummary": "Fenced"}\n```\n')["title"] == "Fenced"
    for text, cause in {
        '{"a": 1,\n}': "comma",
        '// note\n{"a": 1}': "comment",
        " ": "empty",
    }.items():
        with pytest.raises(InvalidInput, match=cause):
            save_arguments(text)


def test_the_captured_json_shape():
    data = {
        "user_prompts": [{"prompt": "Why is it off?", "timestamp": "2026-01-01"}],
        "observations": [
            {
                "type": "decision",
                "title": "Pence",
                "narrative": "No floats",
                "facts": ["a"],
                "files": ["x.py"],
            }
        ],
        "recent_context": [{"request": "Fix totals", "learning": "Floats drift"}],
    }
    arguments = save_arguments(json.dumps(data))
    assert (arguments["title"], arguments["files"]) == ("Fix totals", ["x.py"])
    assert "## Decisions\n\n- Pence: No floats\n  - a" in arguments["text"]
    assert arguments["text"].endswith("## Conversation\n\n- Why is it off?")


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[]",
        '{"other": 1}',
        '{"sessionSummary": ' + "[" * 9000 + "]" * 9000 + "}",
        '{"a": ' + "9" * 9000 + "}",
    ],
    ids=range(5),
)
def test_bad_json_is_refused(text):
    with pytest.raises(InvalidInput, match="JSON"):
        save_arguments(text)
