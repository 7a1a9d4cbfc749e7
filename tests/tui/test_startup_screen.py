from memtui.engine import startup_of, text_diff
from memtui.engine.base.project import Project
from memtui.tui.core.keys import ACTIONS, share_a_screen
from memtui.tui.rendering.diffs import brief_diff
from memtui.tui.rendering.themes import load_themes
from tests.engine.editing.test_fitting import RULES, sections
from tests.engine.sources.test_sources import adding, claude_store, write
from tests.tui.driver import app_test, running

INDEX = sections(Stack=30, Lessons=100, Figma=72, People=35)


def is_loaded(project, index):
    return startup_of(Project(project.root), "claude").loads(index.as_posix())


@app_test
async def test_a_first_start_takes_the_store_and_fits_its_index_in_three_keys(project, home):
    project.write("CLAUDE.md", RULES)
    index = claude_store(home, project.root, {"MEMORY.md": INDEX}) / "MEMORY.md"
    async with running(project, size=(80, 24)) as user:
        await user.sees("▌Claude Code auto memory", "Startup !")
        await user.press("enter")
        await user.sees("250/200 lines", "not loaded from line 201", "F fit")
        await user.press("F")
        await user.sees("will have 179 of 200 lines")
        await user.press("y")
        await user.sees("179/200 lines")
        await user.no_longer_sees("Startup !")
        assert is_loaded(project, index)
        await user.press("u")
        await user.sees("250/200 lines")
    assert index.read_text() == INDEX


@app_test
async def test_marks_count_down_to_what_a_deletion_leaves(project, home):
    folder = claude_store(home, project.root, {"MEMORY.md": INDEX})
    adding(project, folder)
    async with running(project, screen="startup") as user:
        await user.sees("not loaded from line 201")
        await user.press("g", "down", "space")
        await user.sees("250 → 217 of 200 lines")
        await user.press("down", "space")
        await user.sees("250 → 142 of 200 lines")
        promised = user.text.partition("→ ")[2].partition(" tokens")[0]
        await user.press("d")
        await user.sees("Delete 2 sections?")
        await user.press("y")
        await user.sees("142/200 lines", f"Claude Code · {promised} tokens")
    assert (folder / "MEMORY.md").read_text() == sections(Lessons=100, People=35)


@app_test
async def test_a_section_moves_to_a_rule_for_its_paths(project):
    write(project.root, {"CLAUDE.md": RULES, "api/ledger.py": "", "api/tests/a.py": ""})
    async with running(project, screen="startup") as user:
        await user.sees("The ledger")
        await user.press("down", "M")
        await user.sees("a rule for api/ledger.py, api/tests/**", "api/CLAUDE.md", "Another note")
        await user.press("enter", "y")
        await user.sees(".claude/rules/the-ledger.md", "not loaded")
    assert "pence" not in (project.root / "CLAUDE.md").read_text()


@app_test
async def test_it_asks_before_it_changes_a_store_that_is_no_source(project, home):
    project.note("glaze", "# Glaze thinly")
    index = claude_store(home, project.root, {"MEMORY.md": INDEX}) / "MEMORY.md"
    async with running(project, screen="startup") as user:
        await user.sees("250/200 lines")
        await user.press("F")
        await user.sees("Use this store?")
        await user.press("escape")
        assert not is_loaded(project, index)
        await user.press("F", "y")
        await user.sees("will have 179")
        await user.press("y")
        await user.sees("179/200 lines")


@app_test
async def test_clients_folders_and_reasons(project, home):
    files = {
        "CLAUDE.md": "Be [/bold] brief.\n",
        "AGENTS.md": "Tabs.\n",
        "api/AGENTS.md": "Pence.\n",
    }
    write(project.root, files)
    write(home, {".claude/CLAUDE.md": "## Mine\n\nBe kind.\n"})
    async with running(project, screen="startup") as user:
        await user.sees("~/.claude/CLAUDE.md", "! not loaded")
        assert set(user.app.screen.available_actions()) == {
            name for name in ACTIONS if share_a_screen(name, "next_client")
        }
        await user.press("down", "d")
        await user.is_told("is in no source of this project")
        await user.press("down")
        await user.sees("Be [/bold] brief.")
        await user.press("down")
        await user.sees("CLAUDE.md hides it")
        await user.press("tab")
        await user.sees("Codex · 2 tokens")
        await user.press("f", "down", "enter")
        await user.sees("from ./api", "api/AGENTS.md")
        await user.click_on("Gemini CLI")
        await user.sees("finds no file to load")
        await user.press("d", "F", "M", "space", "o", "enter")
        await user.is_told("Nothing is selected")


@app_test
async def test_cleanup_fits_an_index_too(project, home):
    index = claude_store(home, project.root, {"MEMORY.md": INDEX}) / "MEMORY.md"
    adding(project, index.parent)
    async with running(project, screen="cleanup") as user:
        await user.sees("MEMORY.md: not all is loaded", "from line 201 on", "- - Figma fact 0.")
        await user.press("F", "a", "y")
        await user.until(lambda: is_loaded(project, index))


def test_a_folder_that_starts_with_a_dash_is_no_removed_line():
    path = "/home/ann/.claude/projects/-home-ann-shop/memory/MEMORY.md"
    diff = text_diff(path, "old\n", "new\n")
    palette = next(iter(load_themes()[0].values())).palette()
    assert [row.plain for row in brief_diff(diff, path, palette, 5)] == ["- old", "+ new"]
