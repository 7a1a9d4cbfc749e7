"""Which passage of a note the hook quotes."""

import pytest

from tests.engine.recalling.test_recall import recall
from tests.support import Project


def test_the_hook_quotes_a_notes_own_words_as_context_does_and_not_a_bare_link(project):
    project.run("demo", "--into", project.root / "demo")
    demo = Project(project.root / "demo", project.clock)
    prompt = "why are payment webhooks idempotent"
    overview = "Four refunded orders were showing as paid."
    assert overview in demo.run("context", prompt).out
    assert (
        f"Webhooks do not arrive in order: {overview}" in demo.run("recall", "--hook", prompt).out
    )


@pytest.mark.parametrize(
    "link", ["- [[kiln-firing-schedule]]", "See also: [Kiln firing schedule](kiln.md)"]
)
def test_a_match_in_a_link_alone_gives_the_opening(project, link):
    filler = "The shelves are wiped with a damp cloth.\n\n" * 20
    project.note(
        "glaze", f"# Glazes\n\n## Overview\n\nCobalt runs when it is thick.\n\n{filler}{link}"
    )
    (recalled,) = recall(project).on_prompt("kiln firing schedule").memories
    assert recalled.text.startswith("Glazes: Cobalt runs")


@pytest.mark.parametrize(
    ("frontmatter", "body", "expected"),
    [
        (
            "name: kiln-firing\ntype: feedback\ntags: [kiln]",
            "Fire it slowly.",
            "Kiln firing: Fire it slowly.",
        ),
        (
            "name: kiln-firing\ndescription: Never open a hot kiln\nmetadata:\n  type: feedback",
            "The glaze cracks.",
            "Kiln firing: Never open a hot kiln — The glaze cracks.",
        ),
        (
            "description: Fire it slowly",
            "# Kiln firing\n\nFire it slowly, or it cracks.",
            "Kiln firing: Fire it slowly, or it cracks.",
        ),
        ("description: Fire it slowly\nstatus: draft", "", "Kiln firing: Fire it slowly"),
        ("cone: 6", "# Kiln firing", "Kiln firing: cone: 6"),
    ],
)
def test_a_short_note_is_given_in_its_own_words(project, frontmatter, body, expected):
    project.write("memory/kiln-firing.md", f"---\n{frontmatter}\n---\n{body}\n")
    (recalled,) = recall(project).on_prompt("kiln firing").memories
    assert recalled.text == expected
