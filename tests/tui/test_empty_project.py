from tests.tui.driver import app_test, running


@app_test
async def test_it_offers_the_folders_of_markdown_and_adds_one_with_a_key(project):
    project.write("docs/adr/kiln.md", "# Fire slowly\n\nLet it cool overnight.\n")
    async with running(project, size=(80, 24)) as user:
        await user.sees("No memories here yet", "docs/solutions/", "docs/adr", "1 memory")
        await user.press("enter")
        await user.sees("Fire slowly", "Let it cool overnight.")
    assert "docs/adr" in (project.root / "memtui.yaml").read_text()


@app_test
async def test_one_with_only_instructions_shows_them_and_names_the_folders(project):
    project.write("CLAUDE.md", "# House rules\n")
    project.write("notes/kiln.md", "# Fire slowly\n")
    async with running(project, size=(80, 24)) as user:
        await user.sees("House rules")
        await user.is_told("can add notes (1)")
