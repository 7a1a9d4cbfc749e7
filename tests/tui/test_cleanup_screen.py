import errno
import threading

import pytest

from memtui.engine.findings.code.checks import Checks
from memtui.tui.rendering.text import short_path
from tests.engine.findings.code.repository import Repo, code
from tests.terminal import PATIENCE
from tests.tui.driver import app_test, running


@pytest.fixture
def drifted(project):
    repo = Repo(project)
    notes = {
        "memory/invoices.md": "# Invoices were sent twice\n\nSee `src/hooks/send.py` for the retry.\n",
        "memory/mail.md": "# Mail backs off\n\nThe delay is set in `src/hooks/wait.py`.\n",
        "memory/slots.md": "# Hold the slot\n\nLocks live in `lib/slots.py` now.\n",
        "memory/tiers.md": "# Default tier is dev\n\nSuperseded by [the mail note](mail.md).\n",
        "AGENTS.md": "# House rules\n\nRun `tools/lint.sh` first.\n",
    }
    files = (
        "src/hooks/send.py",
        "src/hooks/wait.py",
        "src/app.py",
        "lib/slots.py",
        "lib/b.py",
        "tools/lint.sh",
    )
    repo.commit(notes | {path: code(path) for path in files})
    repo.commit(move={"src/hooks": "src/billing"}, remove=["lib/slots.py"], message="Split billing")
    repo.commit(move={"tools/lint.sh": "bin/lint.sh"})
    project.open().checks.run()
    return project


def contents(project):
    return {
        path: path.read_bytes()
        for path in project.root.rglob("*.md")
        if ".memtui" not in path.parts
    }


KILN = """# Kiln

## Firing

- Preheat for an hour, then call `lib/slots.py` to book it for the whole afternoon.
- Wear gloves.

## Cooling

Leave the door shut overnight, and let `lib/slots.py` or `lib/c.py` tell the next potter.

Sweep the floor.
"""


@pytest.fixture
def kiln(project):
    """One commit has deleted two files, which one note cites in three places."""
    repo = Repo(project)
    files = {path: code(path) for path in ("lib/slots.py", "lib/b.py", "lib/c.py")}
    repo.commit(files | {"memory/kiln.md": KILN, "memory/glaze.md": "# Glaze\n\nDip once.\n"})
    repo.commit(remove=["lib/slots.py", "lib/c.py"], message="Drop booking")
    project.open().checks.run()
    return project


def text_of(project, name):
    return (project.root / "memory" / name).read_text()


@app_test
async def test_ticks_are_applied_as_one_operation_and_one_undo_takes_it_back(drifted):
    before = contents(drifted)
    async with running(drifted, size=(80, 24), screen="cleanup") as user:
        await user.sees(
            "5 findings", "▌[ ] tools/ has moved", "- Run `tools/lint.sh`", "+ Run `bin/lint.sh`"
        )
        await user.press("j")
        await user.sees("▌[ ] 2 paths moved or gone", "Split billing")
        await user.press("*", "right", "j", "j", "x", "space", "a")
        await user.sees(
            "Apply 4 changes?", "fix 2  dismiss 1  deprecate 1", "+See `src/billing/send.py`"
        )
        assert contents(drifted) == before
        await user.press("y")
        await user.sees("1 finding")
        changed = {path.name for path, data in contents(drifted).items() if data != before[path]}
        assert (
            changed == {"invoices.md", "mail.md", "tiers.md"}
            and len(drifted.open().history.operations()) == 1
        )
        await user.press("u")
    assert contents(drifted) == before


@app_test
async def test_a_file_that_was_ported_is_proposed_and_the_typed_fix_waits_like_any_tick(project):
    repo = Repo(project)
    text = "# Users\n\nRun `tools/{0}` or {0}; see [it](../tools/{0}).\n"
    repo.commit({"memory/users.md": text.format("Get-User.ps1"), "tools/Get-User.ps1": code("ps")})
    repo.commit(
        {"tools/get_user.py": code("python"), "docs/get-user.md": "Text"},
        remove=["tools/Get-User.ps1"],
    )
    project.open().checks.run()
    async with running(project, screen="cleanup") as user:
        await user.press("f")
        await user.sees("What has taken its place?", "tools/get_user.py")
        await user.press("end", "x", "enter")
        await user.sees("There is no tools/get_user.pyx")
        await user.press("backspace", "enter")
        await user.sees("[x] Get-User.ps1", "+ Run `tools/get_user.py`")
    async with running(project, screen="cleanup") as user:
        await user.press("a", "y")
        await user.sees("No findings")
    assert project.files()["memory/users.md"].decode() == text.format("get_user.py")


@pytest.fixture
def moved(project):
    repo = Repo(project)
    files = {path: code(path) for path in ("src/hooks/send.py", "src/hooks/wait.py", "src/app.py")}
    repo.commit(
        files
        | {"memory/mail.md": "# Mail\n\nSee `src/hooks/send.py`.\n\nThen `src/hooks/wait.py`.\n"}
    )
    repo.commit(move={"src/hooks": "src/billing"})
    project.open().checks.run()
    return project


@app_test
async def test_the_tab_the_row_the_headline_the_keys_and_the_outcome_count_alike(moved):
    async with running(moved, screen="cleanup") as user:
        await user.press("space")
        await user.sees(
            "Cleanup 2", "2 findings", "fix  2 │", "2 changes ticked: fix 2", "apply 2 changes"
        )
        await user.press("a")
        await user.sees("Apply 2 changes?")
        await user.press("y")
        await user.is_told("Fixed 2 findings")


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
@app_test
async def test_a_row_opens_into_its_changes_and_only_the_ticked_one_is_shown_and_written(
    moved, size
):
    async with running(moved, screen="cleanup", size=size) as user:
        await user.press("space", "right", "space")
        await user.sees(" [ ] memory/mail.md:3", "▌[x] memory/mail.md:5")
        await user.press("left")
        await user.sees("[-] src/hooks/ has moved", "1/2")
        await user.press("a")
        await user.sees("+Then `src/billing/wait.py`.")
        shown = [
            row for row in user.app.screen.view.text.plain.split("\n") if row.startswith(("-", "+"))
        ]
        await user.press("y")
    library = moved.open()
    written = library.history.diff(library.store.last_operation()).split("\n")[2:]
    assert shown == [row for row in written if row.startswith(("-", "+"))]
    assert (
        text_of(moved, "mail.md")
        == "# Mail\n\nSee `src/hooks/send.py`.\n\nThen `src/billing/wait.py`.\n"
    )


@app_test
async def test_one_key_goes_to_the_next_finding_that_has_no_tick(drifted):
    async with running(drifted, screen="cleanup") as user:
        await user.press("*", ">")
        await user.sees("▌[ ] AGENTS.md:3")
        await user.press(">")
        await user.sees("▌[ ] memory/slots.md:3")
        await user.press("<", "<")
        await user.is_told("All the others that way are ticked.")
        await user.sees("▌[ ] AGENTS.md:3")


@app_test
async def test_only_the_stale_words_are_coloured(moved):
    async with running(moved, screen="cleanup") as user:
        await user.sees("- See `src/hooks/send.py`.")
        (strip,) = [strip for strip in user.app.screen.findings.strips if "- See" in strip.text]
        red = user.app.palette.error.color
        assert [part.text for part in strip if part.style and part.style.color == red] == [
            "- ",
            "`src/hooks/send.py`.",
        ]


@pytest.mark.parametrize("mode", [[], ["right"], ["r"]])
@pytest.mark.parametrize(
    ("key", "action"), [("x", "dismiss"), ("f", "fix"), ("space", "fix"), ("d", "cut")]
)
@app_test
async def test_a_key_has_one_meaning_and_one_motion_on_a_row_in_it_and_one_by_one(
    drifted, mode, key, action
):
    async with running(drifted, screen="cleanup") as user:
        await user.press(*mode, key)
        assert (user.app.screen.review.counts(), user.app.screen.rows.index) == ({action: 1}, 1)


@app_test
async def test_cleanup_s_keys_are_remapped_and_its_menu_shows_and_takes_them(drifted):
    drifted.write("memtui.yaml", "keys:\n  dismiss: e\n")
    async with running(drifted, screen="cleanup") as user:
        await user.press("x", "enter")
        await user.sees("e      dismiss")
        await user.press("e")
        await user.sees("1 change ticked: dismiss 1")
        assert "keys:" not in user.messages


@app_test
async def test_deleting_a_statement_settles_every_finding_in_it(kiln):
    async with running(kiln, screen="cleanup") as user:
        await user.press("right", "j", "d")
        await user.sees("2 changes ticked: cut 2", "It goes with the change above.")
        await user.press("a", "y")
    assert text_of(kiln, "kiln.md") == KILN.replace(KILN.split("\n")[9] + "\n\n", "")


@app_test
async def test_a_finding_s_section_is_deleted_or_moved(kiln):
    async with running(kiln, screen="cleanup") as user:
        await user.press("right", "S", "M", "down", "enter", *"glaze", "enter", "a")
        await user.sees("cut 1  move 2")
        await user.press("y")
    assert text_of(kiln, "kiln.md").strip() == "# Kiln"
    assert (
        text_of(kiln, "glaze.md") == "# Glaze\n\nDip once.\n\n" + KILN[KILN.index("## Cooling") :]
    )


@app_test
async def test_a_statement_is_reworded_in_place_starting_from_its_stale_words(kiln):
    async with running(kiln, screen="cleanup") as user:
        await user.press("right", "E", *"lib/b.py", "ctrl+s")
        await user.sees("ticked: reword 1", "+ - Preheat for an hour, then call `lib/b.py`")
        await user.press("a", "y")
    assert text_of(kiln, "kiln.md") == KILN.replace("lib/slots.py", "lib/b.py", 1)


@app_test
async def test_the_editor_opens_at_the_finding_s_line(kiln, monkeypatch):
    async with running(kiln, screen="cleanup") as user:
        opened = []
        monkeypatch.setattr(
            user.app, "open_in_editor", lambda path, line: opened.append((path.name, line))
        )
        await user.press("right", "j", "o")
        assert opened == [("kiln.md", 10)]


@app_test
async def test_while_it_checks_it_does_not_say_that_there_is_nothing(project, monkeypatch):
    project.note("kiln", "# Kiln\n\nFire slowly.")
    run, may_end = Checks.run, threading.Event()
    monkeypatch.setattr(
        Checks, "run", lambda *given, **more: may_end.wait(PATIENCE) and run(*given, **more)
    )
    async with running(project, screen="cleanup") as user:
        await user.sees("Still checking", "being checked against the code")
        assert "No findings" not in user.text
        may_end.set()
        await user.sees("No findings in what could be checked")
        assert "being checked" not in user.text


@app_test
async def test_with_no_findings_it_says_how_many_statements_could_be_checked(project):
    note = "# Kiln\n\nThe timer is in `lib/timer.py`.\n\nFire slowly.\n\nWear gloves.\n"
    Repo(project).commit({"memory/kiln.md": note, "lib/timer.py": code("timer")})
    async with running(project, screen="cleanup", size=(200, 24)) as user:
        await user.sees(
            "No findings in what could be checked",
            "1 of 3 statements could be checked",
            "`memtui audit`",
        )


@app_test
async def test_the_cursor_stays_on_its_row_when_worse_ones_arrive(project):
    repo = Repo(project)
    repo.commit(
        {"memory/a.md": "# A\n\nSee `lib/a.py`.\n", "lib/a.py": code("a"), "lib/b.py": code("b")}
    )
    project.note("old", "# Kafka sizing", tier="deprecated")
    async with running(project, screen="cleanup") as user:
        await user.sees("▌[ ] Kafka sizing")
        repo.commit(remove=["lib/a.py"])
        await user.sees(" [ ] a.py is gone", "▌[ ] Kafka sizing")


@app_test
async def test_a_first_read_that_fails_says_why_and_is_tried_again_at_the_next_visit(
    drifted, monkeypatch
):
    def fail(*_arguments, **_options):
        raise OSError(errno.EIO, "Input/output error")

    async with running(drifted) as user:
        with monkeypatch.context() as patch:
            patch.setattr(type(drifted.open().cleanup), "propose", fail)
            await user.press("f3")
            await user.sees("This could not be read.", "Input/output error")
        await user.press("escape", "f3")
        await user.sees("5 findings")


@app_test
async def test_unticking_all_spares_what_was_decided_by_hand(drifted):
    async with running(drifted, screen="cleanup") as user:
        await user.press("space", "*", "*")
        await user.sees("[x] tools/", "[ ] 2 paths")


@app_test
async def test_tick_all_leaves_instruction_files_and_suggestions_to_the_user(drifted):
    async with running(drifted, screen="cleanup") as user:
        await user.press("*")
        await user.sees("[ ] tools/", "[-] 2 paths", "[ ] Default tier", "ticked: fix 2")
        await user.is_told("They are suggestions, or in instruction files")
        await user.press("*", "a")
        await user.is_told("Nothing is ticked")
        await user.press("space", "a")
        await user.sees("Instruction files change: AGENTS.md")
        await user.press("y")
    assert "bin/lint.sh" in (drifted.root / "AGENTS.md").read_text()


@app_test
async def test_the_confirmation_names_the_instruction_file_that_changes(project):
    (project.root / ".claude").mkdir()
    project.write("CLAUDE.md", "Be brief.\n")
    project.write("AGENTS.md", "Run the migrations before the seed script.\n")
    async with running(project, screen="cleanup") as user:
        await user.sees("AGENTS.md: not all is loaded")
        await user.press("space", "a")
        await user.sees("Instruction files change: CLAUDE.md.", "+@AGENTS.md")


@app_test
async def test_ticks_outlast_a_filter_another_reason_and_the_app(drifted):
    async with running(drifted, screen="cleanup") as user:
        await user.type("/slots", "enter")
        await user.sees("1 of 5", "Locks live in `lib/slots.py`", "Split billing")
        await user.press("enter", "x", "escape", "tab", "tab")
        await user.sees("Successor  Mail backs off")
        await user.press("&")
        await user.is_told("The choices here are")
        await user.press("space")
    async with running(drifted, screen="cleanup") as user:
        await user.sees("[x] Default tier", "ticked: dismiss 1  deprecate 1")
        await user.press("shift+tab")
        await user.sees("[-] 2 paths")


@app_test
async def test_removing_everything_then_one_undo(demo):
    before = demo.files()
    doomed = demo.open().cleanup.propose().removable_in_bulk()
    async with running(demo, size=(80, 24), screen="cleanup") as user:
        await user.sees("findings", "Copies")
        await user.press("*", "a", "enter", "n")
        assert demo.files() == before
        await user.press("a")
        await user.sees(f"forget {len(doomed)}")
        await user.press("y")
        assert before.keys() - demo.files().keys() == {finding.memory.path for finding in doomed}
        assert len(demo.open().checkpoints.all()) == 1
        await user.press("u")
        assert demo.files() == before


@app_test
async def test_a_review_is_left_resumed_and_applied_only_at_the_end(project):
    for age, name in enumerate(("apple", "brick", "cloud", "delta", "ember")):
        project.note(name, f"# {name}\n\nAll about {name}.", days_old=300 - age)
    before = project.files()
    async with running(project, screen="cleanup", cleanup_reasons=["stale"]) as user:
        await user.press("r", "x", "k", "y", "x")
        await user.sees("3/5", "forget 1  keep 1", "298 days old, 0 loads since", "All about cloud")
        await user.press("escape")
    assert project.files() == before
    async with running(project, screen="cleanup") as user:
        await user.sees("ticked: forget 1  keep 1", "[x] apple", "▌[ ] cloud")
        await user.press("r", "-", "v", "b", "+", "y", "y", "y", "space")  # as if a key were held
        await user.sees("5/5")
        assert project.files() == before
        await user.press("a")
        await user.sees("forget 1  keep 1  deprecate 1  raise 1")
        await user.press("y")
    tiers = {memory.title: memory.tier for memory in project.open().memories()}
    assert tiers == {
        "brick": "normal",
        "cloud": "deprecated",
        "delta": "important",
        "ember": "normal",
    }
    assert {one.memory.title for one in project.open().cleanup.propose().select(["stale"])} == {
        "cloud",
        "ember",
    }


@app_test
async def test_similar_memories_are_side_by_side_and_never_removed_in_bulk(project):
    project.note("a", "The job queue listens on port 7010 in staging", days_old=2)
    project.note("b", "The job queue listens on port 7020 in staging")
    async with running(project, screen="cleanup") as user:
        await user.press("*")
        await user.is_told("Each of these needs a look")
        await user.press("r")
        await user.until(
            lambda: any("port 7010" in row and "port 7020" in row for row in user.text.split("\n"))
        )
        lines = user.app.screen.comparison.strips
        assert [s.text for line in lines for s in line if s.style and s.style.reverse] == [
            "7010",
            "7020",
        ]
        await user.press("escape", "X", "a", "y")
        await user.sees("No findings")


@app_test
async def test_the_choices_open_at_the_proposal_and_a_choice_s_key_acts(drifted):
    async with running(drifted, screen="cleanup") as user:
        await user.press("enter", "x")
        await user.sees("ticked: dismiss 1")
        await user.press("G", "enter")
        await user.sees("▌space  tick       do what is proposed: deprecate 1")
        await user.press("x")
        await user.sees("ticked: dismiss 1  keep 1")


@pytest.mark.parametrize("name", ["cleanup", "history"])
@app_test
async def test_a_move_made_while_the_list_is_read_again_stands(drifted, monkeypatch, name):
    library = drifted.open()
    for path in ("memory/invoices.md", "memory/mail.md"):
        library.editor.forget([path])
    async with running(drifted, screen=name) as user:
        screen, began, moved = user.app.screen, threading.Event(), threading.Event()
        await user.until(lambda: len(screen.rows.items) > 1)
        fetch = screen.fetch

        def slow_fetch(*arguments):
            began.set()
            moved.wait(PATIENCE)
            return fetch(*arguments)

        monkeypatch.setattr(screen, "fetch", slow_fetch)
        reading = user.app.run_worker(screen.reload())
        await user.until(began.is_set)
        await user.press("j")
        moved.set()
        await reading.wait()
        assert screen.rows.index == 1


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("specs/012-billing/memory/a.md", "012-billing/a.md"),
        (".claude/memory/MEMORY.md", ".claude/memory/MEMORY.md"),
        ("memory/a.md", "memory/a.md"),
        ("CLAUDE.md", "CLAUDE.md"),
    ],
)
def test_a_shortened_path_does_not_pass_for_another_file(path, shown):
    assert short_path(path) == shown


async def hold_back_the_background_check(user, monkeypatch):
    await user.until(lambda: user.app.store_status.checks_ended)
    monkeypatch.setattr(Checks, "inputs", lambda _checks: None)


def cited(user):
    return sorted(finding.cited for finding in user.app.screen.listed())


@app_test
async def test_the_other_findings_of_a_note_are_listed_at_once_after_an_apply_and_an_undo(
    kiln, monkeypatch
):
    async with running(kiln, screen="cleanup") as user:
        await hold_back_the_background_check(user, monkeypatch)
        await user.press("right", "d", "a", "y")
        assert "Preheat" not in text_of(kiln, "kiln.md")
        assert cited(user) == ["lib/c.py", "lib/slots.py"]
        await user.press("u")
        assert cited(user) == ["lib/c.py", "lib/slots.py", "lib/slots.py"]


@app_test
async def test_findings_stay_listed_while_an_edit_by_another_waits_for_its_check(kiln, monkeypatch):
    async with running(kiln, screen="cleanup") as user:
        with monkeypatch.context() as meanwhile:
            await hold_back_the_background_check(user, meanwhile)
            (kiln.root / "memory/kiln.md").write_text(KILN.replace(" or `lib/c.py`", ""))
            kiln.open().refresh()
            await user.app.store_changed()
            assert cited(user) == ["lib/c.py", "lib/slots.py", "lib/slots.py"]
        await user.until(lambda: cited(user) == ["lib/slots.py", "lib/slots.py"])
