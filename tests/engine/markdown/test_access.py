import pytest
from hypothesis import given, settings, strategies as st

from memtui.engine import InvalidInput, read_document
from memtui.engine.markdown.metadata import read_metadata
from memtui.engine.recalling.gate import Gate


def conflict(ours, theirs):
    return f"<<<<<<< HEAD\n{ours}\n=======\n{theirs}\n>>>>>>> topic"


def top(lines):
    return f"---\n{lines}\n---"


def generated(lines):
    return f"## MEMORY METADATA\n\n```yaml\n{lines}\n```"


def table(rows):
    return f"# SESSION SUMMARY\n\n| Session ID | 1 |\n{rows}"


def read(head):
    return read_metadata(read_document(f"{head}\n\nThe vault code."), "note.md", 0)


UNCERTAIN = [
    top(conflict("sensitivity: secret", "sensitivity: public")),
    top(conflict("title: a", "title: b") + "\nscope: acme"),
    top("scope: acme\n" + conflict("title: a\n---\nOurs", "title: b")),
    conflict(top("scope: acme"), top("title: b")),
    conflict("Ours", top("sensitivity: private")),
    "+++\n" + conflict('scope = "a"', 'scope = "b"') + "\n+++",
    top("sensitivity: secret\nsensitivity: public"),
    top("Sensitivity: secret\n'sensitivity': public"),
    top('"\\x73cope": acme\nscope:'),
    top("scope: acme\nscope: ''"),
    top('{"scope": "a", "scope": "b"}'),
    top("sensitivity: public\nmetadata:\n  sensitivity: secret"),
    top("metadata:\n  scope: a\nmetadata: none"),
    top("scope: {team: hr}"),
    top("Metadata:\n  scope: a\nscope: b"),
    top("metadata.scope: acme"),
    top("tags:\n  sensitivity: private"),
    '+++\n[extra]\nscope = "acme"\n+++',
    top('title: "Open\nscope: acme\ndescription: quote"'),
    top("description: Rule: small\nscope: acme"),
    top("title: a\n  scope: acme"),
    top("title: a\nscope = acme"),
    top("title: a\nscope：acme"),
    top("Some prose\nscope: acme"),
    top("title: a\n" + "x: y\n" * 2100 + "scope: acme"),
    top("title: a") + "\n" + top("scope: acme"),
    top("sensitivity: public") + "\n" + top("sensitivity: secret"),
    top("title: a") + "\nscope: acme\n---",
    "---\ntitle: a\n\nscope: acme",
    "# Title\n\n" + top("scope: acme"),
    "----\nscope: acme\n----",
    "ï»¿" + top("scope: acme"),
    '+++\nscope = "a"\nscope = "b"\n+++',
    '+++\nscope = "a"\nScope = ""\n+++',
    '+++\nscope = "a"',
    generated("sensitivity: secret\nsensitivity: public"),
    top("sensitivity:") + "\n" + generated("sensitivity: secret\nsensitivity: public"),
    generated("title: a: b\nsensitivity: public"),
    generated(conflict("sensitivity: public", "sensitivity: secret")),
    generated("sensitivity: public") + "\n\n" + table("| Sensitivity | secret |"),
    table("| Sensitivity | public |\n| **sensitivity** | secret |"),
    table(conflict("| Sensitivity | public |", "| Sensitivity | secret |")),
]


@pytest.mark.parametrize("head", UNCERTAIN, ids=lambda head: head[:60])
def test_what_cannot_be_read_for_certain_is_withheld_with_its_line(head):
    metadata, warnings = read(head)
    assert metadata.withheld.startswith("line ")
    assert (metadata.sensitivity, warnings) == (
        "secret",
        [f"withheld from agents, {metadata.withheld}"],
    )


@pytest.mark.parametrize(
    ("head", "scope", "sensitivity"),
    [
        (top("scope: acme #a client\nsensitivity: private"), "acme", "private"),
        ('+++\nscope = "acme"\nsensitivity = "private"\n+++', "acme", "private"),
        (top("metadata:\n  scope: acme"), "acme", "public"),
        (top("description: Rule: mind the scope: it grows"), "", "public"),
        (top("description: Rule: mind cost, scope: both grow"), "", "public"),
        (top("description: |\n  scope: all of it\nreview:\n  scope: [a, b]"), "", "public"),
        (
            top("scope: acme") + "\n" + conflict("Ours", "Theirs") + "\n\n**Scope**: billing",
            "acme",
            "public",
        ),
        ("# Log\n\n" + top("Scope: billing\nOwner: platform"), "", "public"),
        ("```\n" + top(conflict("scope: a", "scope: b")) + "\n```", "", "public"),
        (top("sensitivity: public") + "\n" + generated("sensitivity: secret"), "", "public"),
    ],
)
def test_what_is_certain_is_obeyed(head, scope, sensitivity):
    metadata, warnings = read(head)
    assert (metadata.scope, metadata.sensitivity, metadata.withheld, warnings) == (
        scope,
        sensitivity,
        "",
        [],
    )


SLIPS = [
    "a: b: c",
    'b: "open',
    'c: shut"',
    "d: [",
    "]",
    "\te: f",
    "",
    "prose",
    "<<<<<<< HEAD",
    "=======",
    "g: |",
    "h:",
]


@settings(max_examples=400, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from(SLIPS), max_size=4),
    st.lists(st.sampled_from(SLIPS), max_size=4),
    st.booleans(),
)
def test_no_slip_around_them_loses_a_scope_or_a_sensitivity(above, below, is_scope):
    metadata = read(
        top("\n".join([*above, "scope: acme" if is_scope else "sensitivity: secret", *below]))
    )[0]
    assert metadata.sensitivity == "secret" or (is_scope and metadata.scope == "acme")


@pytest.mark.parametrize("folder", ["memory", ".serena/memories"])
@pytest.mark.parametrize("scope", ["", "acme"])
def test_no_setting_gives_it_to_an_agent_and_no_edit_is_made(project, folder, scope):
    project.write(f"{folder}/vault.md", UNCERTAIN[1] + "\nThe vault code.")
    library = project.open()
    library.settings.agents.allow_private = library.settings.agents.allow_secret = True
    gate = Gate(library, scope)

    assert library.search("vault").total == 1
    assert (gate.search("vault").total, gate.ids(), gate.view(library.get(1))) == (0, set(), None)
    assert (
        library.status().warnings[f"{folder}/vault.md"]
        == "withheld from agents, line 2: it has a merge conflict"
    )
    with pytest.raises(InvalidInput, match="merge conflict"):
        library.editor.set([1], sensitivity="public")

    project.write(f"{folder}/vault.md", top(f"scope: {scope}") + "\nThe vault code.")
    library.refresh()
    assert Gate(library, scope).ids() == {1}


@pytest.mark.parametrize(
    ("head", "sensitivity"),
    [
        (top("private: true"), "private"),
        (top("Private: 'Yes'  # for now"), "private"),
        (top("sensitivity: public\nis_private: true"), "private"),
        (top("metadata: {type: user, private: true}"), "private"),
        (top("title: [broken\nprivate: true"), "private"),
        (top("visibility: private"), "private"),
        (top("public: false"), "private"),
        (top("private: true\nconfidential: true"), "secret"),
        (top("classification: confidential"), "secret"),
        ("+++\nsecret = true\n+++", "secret"),
        ("# Vault\n" + top("private: true"), "private"),
        ("**Private:** yes", "private"),
        ("# Vault\n\n**Sensitivity:** private", "private"),
        ("- **Sensitivity**: `secret` (ask Ana)", "secret"),
        ("> _Sensitivity:_ Confidential", "secret"),
        ("**Date:** today | **Sensitivity:** private", "private"),
        ("| Owner | Ana |\n|---|---|\n| Sensitivity | private |", "private"),
        ("<!-- sensitivity: private -->", "private"),
        ("1. **Sensitivity:** private", "private"),
        ("# Vault\n\n## Sensitivity\n\nSecret", "secret"),
        ("# Vault\n\n**Visibility:** private", "private"),
        ("- **Privacy**: confidential", "secret"),
        ("Visibility: private", "private"),
        ("Visibility: private\nSensitivity: secret", "secret"),
        (top("tags: [bank, private]"), "private"),
        (top("tags:\n  - '#Confidential'"), "secret"),
        ("# Vault\n\n#bank #private", "private"),
        ("**Tags:** bank, `secret`", "secret"),
        (top("tags: [private]\nsensitivity: public"), "public"),
        (top("tags: [private-keys, secrets]"), "public"),
        ("# Private\n\nTags: private keys\n\n**Visibility:** private by default", "public"),
        ("## Sensitivity\n\nPrivate keys are never logged.", "public"),
        (
            top("private: false\ndescription: private: true is read\naccess: private methods"),
            "public",
        ),
        ('Set `"private": true` in package.json.\n\n```yaml\nprivate: true\n```', "public"),
        ("- `sensitivity: private` hides a note.\n- Visibility: private", "public"),
        ("Classification: private methods come last.", "public"),
    ],
)
def test_the_usual_ways_to_mark_a_note_as_private_are_obeyed(head, sensitivity):
    assert read(head)[0].sensitivity == sensitivity


def test_a_flag_that_would_overrule_a_new_sensitivity_is_named(project):
    project.write("memory/a.md", top("private: true") + "\nThe vault code.\n")
    with pytest.raises(InvalidInput, match="private: true"):
        project.open().editor.set(["memory/a.md"], sensitivity="public")
