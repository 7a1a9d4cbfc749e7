import asyncio
import os
import string
import sys
from operator import attrgetter

import pytest

from memtui.engine import Library
from tests.system import IS_WINDOWS
from tests.tui.driver import app_test, running

IDEMPOTENT = "Make payment webhooks idempotent"


@app_test
async def test_typing_searches_and_the_preview_follows_the_arrows(demo):
    async with running(demo) as user:
        await user.sees("42 memories in 10 folders · page 1/2")
        await user.type("idempotent webhooks", "ctrl+l")
        await user.sees("Keep ids for 90 days")
        assert user.selected.title == IDEMPOTENT
        await user.press("down")
        await user.until(lambda: user.app.screen.pane.memory.id == user.selected.id)
        assert user.selected.title != IDEMPOTENT
        assert user.app.screen.is_typing


@pytest.mark.parametrize(("keys", "box"), [((), "box.input"), (("f9", "/"), "filter")])
@app_test
async def test_every_character_can_be_typed_and_none_acts(demo, keys, box):
    typed = string.ascii_letters + string.digits + string.punctuation + " é缓🦉"
    async with running(demo) as user:
        await user.press(*keys)
        await user.type(typed)
        assert attrgetter(box)(user.app.screen).value == typed
    assert demo.open().history.operations() == []


@app_test
async def test_a_query_longer_than_its_box_scrolls_with_the_cursor(demo):
    async with running(demo, size=(80, 24)) as user:
        await user.type("opening " + "webhook " * 12 + "closing")
        await user.sees("closing")
        await user.no_longer_sees("❯ opening")
        await user.press("home")
        await user.sees("❯ opening")


@app_test
async def test_editing_keys_keep_their_order_in_a_burst(demo):
    async with running(demo) as user:
        await user.press(
            *"abc", "ctrl+u", *"hex", "backspace", *"ro", "home", *"a ", "end", *" video"
        )
        assert user.app.screen.box.input.value == "a hero video"
        await user.press("alt+v")  # what Esc and v look like when they arrive together
        await user.sees("b back")


@app_test
async def test_the_basket_follows_its_files(project):
    path = project.write("memory/a.md", "Old text\n")
    async with running(project) as user:
        await user.press("enter", "l")
        path.write_text("New text\n")
        await user.until(lambda: "New text" in user.app.basket.text)
        await user.press("v", "t")
        path.unlink()
        await user.until(lambda: not user.app.basket.excerpts)
        await user.press("escape")
        await user.is_told("That memory is gone")
        await user.sees("No memories here yet")


@app_test
async def test_moving_in_a_huge_note_does_not_wait_for_all_of_it(project):
    project.note(
        "huge",
        "\n".join(f"## Part {n}\n\n" + "Some *words* here.\n\n" * 8 for n in range(3000))
        + "\nThe quokka.",
    )
    async with running(project, size=(80, 24)) as user:
        await user.press("enter", "v", "G")
        await user.sees("The quokka.")
        await user.press("g", ".", "ctrl+f")
        await user.type("part 1500", "enter")
        await user.until(lambda: "│ Part 1500 " in user.text and "Part 1499" in user.text)
        assert len(user.app.screen.pane.view.strips) < 1000


@app_test
async def test_a_typed_row_number_wins_over_marks(demo):
    async with running(demo, query="webhooks") as user:
        await user.press("enter", "space", "space")
        fourth = user.app.screen.browser.results.hits[3].memory.id
        await user.command("l4")
        assert user.app.basket.entries == [(fourth, "")]


@app_test
async def test_a_bug_in_an_action_does_not_cost_the_basket(demo, monkeypatch):
    monkeypatch.setattr("memtui.engine.search.neighbours.related", lambda *_: 1 / 0)
    async with running(demo, expect_bugs=True) as user:
        await user.press("enter", "l", "r")
        await user.is_told("ZeroDivisionError")
        await user.press("q")
    assert "Source: " in user.app.return_value
    assert "Traceback" in (demo.root / ".memtui/app.log").read_text()


@app_test
async def test_keys_typed_ahead_act_on_the_finished_query(demo):
    async with running(demo) as user:
        await user.type("invoices twice", "enter", "l", "q")
    assert user.app.return_value.startswith(
        "# Invoices were sent twice\n\nSource: specs/012-billing/003-mail/"
    )


@app_test
async def test_a_load_counts_and_teaches_but_a_preview_does_not(demo):
    async with running(demo, query="idempotnet") as user:
        await user.press("enter", "v", "b")
        memory = user.selected
        assert demo.open().get(memory.id).loads == 0
        await user.press("l", "l")
        await user.sees("Loaded 1 ·", "loaded 1 time")
    library = demo.open()
    assert library.get(memory.id).loads == 1
    assert [
        p.phrase for p in library.triggers.phrases(ref=memory.id) if "learned" in p.origins
    ] == ["idempotent"]


@app_test
async def test_paging_by_key_by_arrow_and_by_command(demo):
    async with running(demo, page_size=10) as user:
        await user.press("enter", "n")
        await user.sees("page 2/5")
        await user.press("up")
        await user.sees("page 1/5")
        assert user.app.screen.rows.index == 9
        await user.command("page 5")
        await user.press("n", "2")
        await user.sees("page 5/5")
        assert user.selected.id == demo.open().search(limit=50, notes_first=True).hits[-1].memory.id


@app_test
async def test_reloads_in_the_background_never_take_a_key_back(demo):
    async def keep_reloading():
        while True:
            await asyncio.gather(screen.reload(), asyncio.sleep(0.001))

    async with running(demo, page_size=10) as user:
        screen = user.app.screen
        reloading = asyncio.create_task(keep_reloading())
        await user.press("enter", "down", "n", "n", "down", "down", "n", "down")
        reloading.cancel()
        assert (screen.browser.results.page, screen.rows.index) == (4, 1)


@app_test
async def test_extract_by_command_by_picker_and_a_miss(demo):
    async with running(demo, query="idempotent") as user:
        await user.press("enter")
        await user.command("e decisions")
        await user.type("echan", "enter")
        await user.command("e budget")
        await user.is_told("There is no section 'budget'. Sections:")
        await user.press("q")
    basket = user.app.return_value
    assert f"# {IDEMPOTENT}: Decisions" in basket and f"# {IDEMPOTENT}: Changes" in basket
    assert "Overview" not in basket


@app_test
async def test_the_basket_goes_to_the_clipboard_and_to_a_new_file(demo, tmp_path, monkeypatch):
    copy = "import sys; open(sys.argv[1], 'wb').write(sys.stdin.buffer.read())"
    monkeypatch.setenv(
        "MEMTUI_CLIPBOARD", f'"{sys.executable}" -c "{copy}" "{tmp_path / "clipboard"}"'
    )
    async with running(demo, query="webhooks") as user:
        await user.press("enter", "space", "space", "l")
        assert (tmp_path / "clipboard").read_text().count("\nSource: ") == 2
        await user.press("B", "d", "w", "ctrl+u")
        await user.type(str(tmp_path / "out.md"), "enter", "w", "ctrl+u")
        await user.type(str(tmp_path / "clipboard"), "enter")
        await user.sees("File exists")
        assert (tmp_path / "out.md").read_text() == user.app.basket.text
        assert len(user.app.basket.excerpts) == 1


@app_test
async def test_cancelling_prints_no_basket(demo):
    async with running(demo) as user:
        await user.press("enter", "l")
        await user.press("ctrl+c")
    assert (user.app.return_value, user.app.return_code) == (None, 130)


@app_test
async def test_completion_of_a_filter_name_and_its_value(demo):
    async with running(demo) as user:
        await user.type("tie", "tab")
        await user.sees("constitutional", "deprecated")
        await user.type("crit", "tab")
        assert user.app.screen.box.input.value == "tier:critical "
        await user.sees("3 memories in")


@app_test
async def test_a_filter_from_the_picker_and_a_bad_value(demo):
    async with running(demo, query="webhooks") as user:
        await user.press("enter")
        await user.command("f folder:003-mail")
        await user.sees("in 1 folder")
        await user.type("fdate", "enter")
        await user.type(">soon")
        await user.sees("'>soon' is not a date. Try date:>2025-12-01")


@app_test
async def test_ranking_explain_mode_and_related(demo):
    async with running(demo, query="idempotent") as user:
        await user.press("ctrl+r", "enter", "x")
        await user.sees("keyword · classic", "/ (60 + rank 1)")
        await user.command("mode anchor")
        await user.sees("anchor · classic", "nearness")
        await user.press("r")
        await user.sees(f"Related to “{IDEMPOTENT}”")
        await user.press("enter")
        assert user.app.screen.hit.memory.title != IDEMPOTENT


@app_test
async def test_the_preview_opens_at_the_match_and_folds_the_template(project):
    filler = "\n\n".join(f"## Part {n}\n\n" + "Plain words.\n\n" * 12 for n in range(12))
    stock = (
        "## RECOVERY HINTS\n\nStock advice.\n\n## MEMORY METADATA\n\n```yaml\nsession_id: one\n```"
    )
    project.note("long", f"{stock}\n\n{filler}\n\n## End\n\nThe quokka is here.\n\n{filler}")
    async with running(project, query="quokka") as user:
        view = user.app.screen.pane.view
        await user.press("enter", "T", "tab")
        await user.until(lambda: user.text.count("The quokka is here.") == 2)
        await view.wait_until_complete()
        assert user.text.count("The quokka is here.") == 2
        assert (
            "▸ Template: Recovery hints" in view.plain_text
            and "Stock advice" not in view.plain_text
        )
        await user.press("enter", "v", "g", "z")
        await user.sees("Stock advice.")
        await user.press("w")
        await user.sees("1 ## RECOVERY HINTS")
        await user.press("w", "ctrl+f")
        await user.type("part 7", "enter")
        await user.is_told("Found on 2 lines")
        await user.press(".", ".")
        pane = user.app.screen.pane
        assert pane.sections()[pane.current_section()].title == "Part 9"


@app_test
async def test_a_narrow_terminal_has_the_preview_as_its_own_view(demo):
    async with running(demo, size=(70, 24), query="idempotent") as user:
        await user.sees(IDEMPOTENT)
        assert "Decisions" not in user.text
        await user.press("enter", "enter")
        await user.sees("Overview  Decisions  Changes", "Save the event id first")
        await user.press("escape")
        await user.pilot.resize_terminal(140, 40)
        await user.sees("page 1/1", "Save the event id first")


@app_test
async def test_files_that_change_appear_in_place(demo):
    async with running(demo, query="quokka") as user:
        await user.press("enter", "T")
        await user.sees("Nothing matches")
        path = demo.note("new", "# Zoo visit\n\nA quokka smiled.", folder="brand-new")
        await user.sees("Zoo visit", "43 memories")
        demo.write(path, "# Zoo visit\n\nA quokka frowned.")
        await user.until(lambda: user.text.count("frowned") == 2)
        (demo.root / path).unlink()
        await user.sees("Nothing matches")


@app_test
async def test_an_empty_project_says_where_it_looked(project):
    async with running(project, size=(80, 24)) as user:
        await user.sees("No memories here yet", "specs/**/memory/", "memtui demo")
        await user.press("enter", "l", "v", "e", "c", "n", "space", "r", "d", "b")
        await user.is_told("No memory is selected.")
        project.note("first", "# The first one")
        await user.sees("The first one")


@pytest.mark.parametrize("tab", ["f2", "f3", "f4", "f5", "f6", "f7", "f8", "f9"])
@app_test
async def test_hostile_text_stays_text(project, tab):
    nasty = "Routes [/admin] [@click=app.quit]x[/] \x1b[2J"
    body = f"## {nasty}\n\nList<String> &#27;[31m {nasty}"
    name = "\x9b2J[bold]" if IS_WINDOWS else "\x1b[2J[bold]"  # Windows allows no ESC in a name
    project.note(
        name, body, folder="[red]", title=nasty, tags=[nasty], triggers=[nasty], tier="deprecated"
    )
    project.run("fact", "add", nasty, "is", "[/x]")
    project.run("checkpoint", "create", "[/x]", "--description", nasty)
    project.run("set", 1, "--importance", "0.9")
    async with running(project, toasts=True) as user:
        await user.sees("List<String>")
        await user.press("enter", "l", tab)
        await user.sees({"f5": "[/x]", "f7": "[red]"}.get(tab, "Routes [/admin] [@click"))
        assert "\x1b" not in user.text + user.messages + user.app.basket.text


@app_test
async def test_the_mouse_selects_opens_and_switches_screens(demo):
    async with running(demo, query="webhooks") as user:
        await user.sees_the_first_check_end()
        await user.click_on("Invoices were sent twice")
        assert user.selected.title == "Invoices were sent twice"
        await user.click_on("l load")
        await user.sees("Loaded 1")
        await user.click_on("% Invoices were sent twice", times=2)
        await user.sees("b back")
        await user.click_on("? help", times=2)
        await user.press("escape")
        await user.click_on("History")
        await user.sees("Nothing has been changed yet")


@app_test
async def test_help_palette_and_mistyped_commands(demo):
    async with running(demo) as user:
        await user.press("f1")
        await user.sees("Next page", "a phrase; without a word")
        await user.press("escape", "ctrl+p")
        await user.type("cluster", "enter")
        await user.sees("▾ ", "space fold")
        await user.press("enter")
        await user.command("veiw 1")
        await user.is_told("Did you mean view?")
        await user.command("l99")
        await user.is_told("There is no row 99")


@app_test
async def test_hybrid_search_joins_in_when_the_vectors_arrive(project, real_model):
    project.note(
        "video",
        "# Hero video flickered on mobile\n\nCSS transitions restarted during momentum scrolling.",
    )
    project.note("money", "# Prices are whole pence\n\nFloats are never used for money.")
    async with running(project, hybrid=True, query="banner clip blinking, phones") as user:
        await user.sees("hybrid · balanced", "Hero video flickered")
        assert user.selected.title == "Hero video flickered on mobile"


@app_test
async def test_offline_it_says_so_and_searches_by_keyword(demo):
    async with running(demo, hybrid=True, query="idempotent") as user:
        await user.is_told("offline")
        await user.sees("keyword · 42 memories", IDEMPOTENT)


@app_test
async def test_browsing_leaves_every_file_alone(demo):
    def stamps():
        return {path: os.stat(demo.root / path).st_mtime_ns for path in demo.files()}

    before = demo.files(), stamps()
    async with running(demo, query="webhooks") as user:
        await user.press("enter", "l", "c", "b", "v", "w", "z", "b", *"]]]]]]]]")
    assert (demo.files(), stamps()) == before


@app_test
async def test_esc_closes_the_score_and_the_keys_stay_in_the_list(demo):
    async with running(demo, query="webhooks") as user:
        await user.press("enter", "x")
        await user.sees("Score")
        await user.press("escape", "j")
        await user.no_longer_sees("Score")
        assert (user.app.screen.rows.index, user.app.session.query) == (1, "webhooks")


@pytest.mark.parametrize(("keys", "load"), [(["enter"], "l"), ([], "ctrl+y")])
@app_test
async def test_a_key_acts_on_what_was_shown_when_the_vectors_change_the_order(
    project, monkeypatch, keys, load
):
    for name in ("kiln", "glaze", "clay"):
        project.note(name, f"# {name}\n\nThe {name} needs heat.")
    search = Library.search

    def reversed_search(*arguments, **options):
        results = search(*arguments, **options)
        results.hits.reverse()
        return results

    async with running(project, query="heat") as user:
        await user.sees_the_first_check_end()
        await user.press(*keys)
        shown = user.selected
        monkeypatch.setattr(Library, "search", reversed_search)
        await user.app.run_worker(user.app.store_changed(vectors_only=True)).wait()
        # Only while typing is it ranked anew.
        assert user.app.screen.rows.index == (0 if keys else 2)
        await user.press(load)
        assert user.app.basket.entries == [(shown.id, "")]


@app_test
async def test_a_tree_with_little_in_it_gives_way_and_a_row_has_one_number_and_its_description(
    project,
):
    title = "The kiln is fired slowly and cooled overnight"
    project.write(
        "memory/kiln.md", f"---\ndescription: How not to crack pots\n---\n# {title}\n\nSlowly.\n"
    )
    async with running(project) as user:
        await user.sees(f" 1 {title}", "How not to crack pots", "Slowly.")
        assert "by folder" not in user.text and "#1" not in user.text
        await user.press("enter", "c")
        await user.sees("by folder")
        await user.press("enter", "v")
        await user.sees("#1")
