"""The switcher, and the search of all projects."""

import shlex
import shutil

import pytest

from memtui.engine.sources.programs.claude_code.folders import encoded
from tests.support import MEMTUI, Project
from tests.system import IS_WINDOWS
from tests.terminal import Terminal
from tests.tui.driver import app_test, running


@pytest.fixture
def shop(project):
    project.write("memory/retries.md", "# Webhook retries\n\nEach webhook is retried five times.\n")
    return project


@pytest.fixture
def blog(tmp_path, clock):
    """Its first memory has the same id as the shop's."""
    blog = Project(tmp_path / "blog", clock)
    blog.write(
        "memory/hooks.md",
        "# Webhook for comments\n\nA webhook tells the editor.\n\n## Why\n\nShe asked.\n",
    )
    blog.run("recent")
    yield blog
    blog.close()


@app_test
async def test_one_key_searches_all_projects_with_a_preview(shop, blog):
    async with running(shop) as user:
        await user.type("editor", "ctrl+x")
        await user.sees(
            "1 memory in 2 projects",
            "Webhook for comments",
            "─ blog · ",
            "A webhook tells the editor.",
        )
        await user.press(*["backspace"] * 6, *"five")
        await user.sees("Each webhook is retried five times.")
        await user.press("ctrl+x")
        await user.sees("1 memory in 1 folder")
        assert user.app.session.query == "five"


@app_test
async def test_keys_typed_ahead_act_on_the_results_of_the_whole_query(shop, blog):
    async with running(shop) as user:
        await user.press("ctrl+x", *"tells the editor", "enter", "l", "G", "g", "W")
        assert [excerpt.memory.project for excerpt in user.app.basket.excerpts] == [blog.root]


@app_test
async def test_the_basket_mixes_projects_and_a_session_keeps_it(shop, blog):
    async with running(shop) as user:
        await user.type("webhook", "ctrl+x", "enter", "l", "down", "l", "l")
        await user.sees("Loaded 2")
        text, session = user.app.basket.text, user.app.session.id
        assert (
            "Source: memory/retries.md" in text
            and f"Source: {blog.root / 'memory/hooks.md'}" in text
        )
        await user.press("B", "c", "c")
        await user.sees("blog: Webhook for comments")
        assert user.app.basket.text == text
    assert (shop.open().get(1).loads, blog.open().get(1).loads) == (1, 1)
    async with running(shop, session=shop.open().sessions.get(session)) as user:
        await user.sees("Loaded 2")
        assert "She asked." in user.app.basket.text


@app_test
async def test_no_key_changes_a_memory_by_another_projects_id(shop, blog):
    before = shop.files(), blog.files()
    async with running(shop) as user:
        await user.type("editor", "ctrl+x", "enter", "d", "plus", "v")
        await user.sees("She asked.")
        await user.press("d", "plus", "t", "E", "Z")
        await user.is_told("This memory is in blog.")
        await user.command("e why")
        assert "She asked." in user.app.basket.text
    assert (shop.files(), blog.files()) == before and shop.open().get(1).votes == blog.open().get(
        1
    ).votes == 0


@app_test
async def test_the_results_follow_another_project_as_it_changes_and_goes(shop, blog):
    async with running(shop) as user:
        await user.type("otter", "ctrl+x")
        await user.sees("Nothing matches in any project.")
        blog.write("memory/otter.md", "# The shy otter\n\nIt hides.\n")
        await user.sees("The shy otter")
        if not IS_WINDOWS:  # which removes no store that is open
            shutil.rmtree(blog.root)
            await user.sees("Skipped blog (gone)", "0 memories in 1 project")


@app_test
async def test_switching_takes_the_basket_along(shop, blog):
    async with running(shop) as user:
        await user.type("webhook", "enter", "l", "O")
        await user.sees("Projects", "blog", "1 memory")
        await user.type("blog", "enter")
        root, start = user.app.switched_to
    assert root == blog.root
    async with running(blog, basket=start.basket) as user:
        await user.press("enter", "l")
        await user.sees("Loaded 2")
        assert f"Source: {shop.root / 'memory/retries.md'}" in user.app.basket.text


@app_test
async def test_the_switcher_drops_a_project_that_is_gone(shop, blog):
    shutil.rmtree(blog.root)
    async with running(shop) as user:
        await user.press("f12")
        await user.sees("gone")
        await user.type("blog", "enter", "y")
        await user.sees("All projects")
        assert "blog" not in user.text


@app_test
async def test_the_switcher_adds_what_claude_code_has_after_asking(shop, tmp_path, home):
    (tool := tmp_path / "tool").mkdir()
    (folder := home / ".claude/projects" / encoded(tool) / "memory").mkdir(parents=True)
    (folder / "otter.md").write_text("# Otter\n\nIt is shy.\n")
    async with running(shop) as user:
        await user.press("f12", *"tool", "enter")
        await user.sees("Add tool?")
        assert not (tool / ".memtui").exists()
        await user.press("y")
        assert user.app.switched_to[0] == tool
    assert shop.run("search", "--all", "otter").code == 0


@pytest.fixture
def outside(shop, blog, home, monkeypatch, tmp_path):
    """The app, started in the home folder on a real terminal.

    What it prints goes to the file `out`.
    """
    monkeypatch.setenv("MEMTUI_SEARCH_HYBRID", "off")
    shop.run("recent")
    command = f'{shlex.join(MEMTUI)} > {tmp_path}/out; echo "code $?"; read'
    with Terminal(["bash", "-c", command], home) as terminal:
        terminal.sees("Projects", "blog", "All projects")
        yield terminal


def test_outside_any_project_the_app_opens_on_the_switcher(outside, shop, blog, home, tmp_path):
    outside.send("blog\rwebhook\rl")
    outside.sees("Loaded 1")
    outside.send("Oproject\rwebhook\rlq")
    outside.sees("code 0")
    printed = (tmp_path / "out").read_text()
    assert (
        f"Source: {blog.root / 'memory/hooks.md'}" in printed
        and "Source: memory/retries.md" in printed
    )
    assert outside.is_restored and not (home / ".memtui").exists()


def test_a_project_that_cannot_be_opened_leaves_the_user_where_they_were(outside, blog):
    (blog.root / ".memtui/state.sqlite").write_bytes(b"not a database" * 500)
    outside.send("blog\r")
    outside.sees("damaged", "No memories here yet")


@app_test
async def test_all_projects_have_the_tree_and_the_rankings_of_any_search(shop, blog):
    async with running(shop) as user:
        await user.type("webhook", "ctrl+x", "enter", "ctrl+r")
        await user.until(lambda: user.app.screen.browser.results.profile != "balanced")
        await user.press("c")
        await user.walk_to("blog")
        await user.sees("1 memory in blog", "Webhook for comments")
        await user.no_longer_sees("Webhook retries")
        await user.press("d")
        await user.is_told("only in the open project")


@app_test
async def test_among_all_projects_only_the_open_one_s_memories_are_marked_and_changed(shop, blog):
    before = blog.files()
    async with running(shop) as user:
        await user.type("webhook", "ctrl+x", "enter", "*")
        await user.sees("1 marked")
        assert user.text.count("●") == 1
        await user.press("d", "y")
        await user.sees("1 memory in 2 projects")
    assert (shop.files(), blog.files()) == ({}, before)
