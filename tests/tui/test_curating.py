from tests.tui.driver import app_test, running


@app_test
async def test_the_save_form_keeps_what_was_typed_until_it_is_valid(demo):
    async with running(demo) as user:
        await user.press("enter", "s")
        await user.type("Quokkas need shade", "ctrl+o")
        await user.type("zoo", "enter", "tab", "tab", "tab")
        await user.type("urgent", "ctrl+s")
        await user.sees("'urgent' is not a tier", "Quokkas need shade")
        await user.press("escape", "enter", "ctrl+q")
        await user.sees("Quokkas need shade")
        await user.press("ctrl+u")
        await user.type("critical", "ctrl+s")
        await user.is_told("Saved #43 “Quokkas need shade” in zoo")
    assert demo.open().get(43).tier == "critical"


@app_test
async def test_marked_rows_change_as_one_and_undo_as_one(demo):
    before = demo.files()
    async with running(demo, query="folder:003-mail") as user:
        await user.press("enter", "space", "space", "t")
        ids = list(user.app.session.marked)
        await user.type("temp", "enter", "g", "space", "space", "#")
        await user.type("new, -email", "enter", "g", "space", "space", "i")
        await user.type("0.9", "enter")
        for memory in demo.open().memories(ids):
            assert (memory.tier, memory.importance, memory.tags[-1]) == ("temporary", 0.9, "new")
            assert "email" not in memory.tags
        await user.press("u", "u", "u")
        assert len(ids) == 2 and demo.files() == before
        await user.press("U")
        assert demo.open().get(ids[0]).tier == "temporary"


@app_test
async def test_the_edit_form_writes_only_what_was_touched(project):
    path = project.write(
        "memory/a.md", b"---\r\ntitle: Old  # keep\r\n---\r\nBody\twith \x1b in it\r\n"
    )
    async with running(project) as user:
        await user.press("enter", "E", "tab", "ctrl+u")
        await user.type("New", "ctrl+s", "+")
        await user.sees("confidence 0.60")
    assert path.read_bytes() == b"---\r\ntitle: New  # keep\r\n---\r\nBody\twith \x1b in it\r\n"


@app_test
async def test_an_edit_asks_when_the_file_changed_under_the_form(project):
    path = project.write("memory/a.md", "First\n")
    async with running(project) as user:
        await user.press("enter", "E")
        path.write_text("An agent's version\n")
        await user.type("Mine ", "ctrl+s")
        await user.sees("has changed since")
        await user.press("enter")
        await user.sees("Mine First")
        assert path.read_text() == "An agent's version\n"
        await user.press("ctrl+s", "y")
        assert path.read_text() == "Mine First\n"
        await user.press("u")
    assert path.read_text() == "An agent's version\n"


@app_test
async def test_lines_left_alone_in_the_form_keep_their_control_characters(project):
    path = project.write("memory/a.md", "Log:\n\x1b[31mred\x0c\n")
    async with running(project) as user:
        await user.press("enter", *"EA ", "ctrl+s")
    assert path.read_text() == "A Log:\n\x1b[31mred\x0c\n"


@app_test
async def test_forgetting_defaults_to_cancel_and_history_brings_it_back(demo):
    before = demo.files()
    async with running(demo, query="idempotent") as user:
        memory = user.selected
        await user.press("enter", "d", "enter")
        assert demo.files() == before
        await user.press("d", "y", "f6")
        await user.sees(f"Forgot “{memory.title}”", "by app", "-title: Make payment")
        await user.press("F")
        await user.sees("1 forgotten memory", "Save the event id first")
        await user.press("R")
        await user.sees("No memory has been forgotten")
    assert demo.files() == before and demo.open().get(memory.path).id == memory.id


@app_test
async def test_undo_asks_before_overwriting_later_work(project):
    path = project.write("memory/a.md", "---\ntitle: A\n---\nText\n")
    project.run("set", 1, "--tier", "critical")
    path.write_text("Later work\n")
    async with running(project) as user:
        await user.press("f6", "u")
        await user.sees("has been changed since")
        await user.press("enter")
        assert path.read_text() == "Later work\n"
        await user.press("u", "y")
        assert path.read_text() == "---\ntitle: A\n---\nText\n"
        await user.press("g", "R")
        assert path.read_text() == "Later work\n"


@app_test
async def test_purge_needs_the_word_typed(project):
    project.note("leak", "The password is hunter2")
    async with running(project) as user:
        await user.press("enter", "l", "D", "y", "enter")
        assert len(project.files()) == 1
        await user.type("Dpurge", "enter", "q")
    assert project.files() == {} and user.app.return_value == ""


@app_test
async def test_triggers_are_added_tried_removed_and_cleared(demo):
    demo.run("load", 1, "--query", "wombat")
    async with running(demo) as user:
        await user.press("f4")
        await user.sees("learned from the search “wombat”")
        await user.type("adouble billing", "enter")
        await user.type("invoices were", "enter", "tab")
        await user.type("is this Double Billing again?")
        await user.sees(
            "This prompt would surface", "Invoices were sent twice", "double billing authored"
        )
        await user.type("", "escape", "/")
        await user.type("double bill", "enter", "d", "X", "y")
    assert demo.open().match_triggers("double billing wombat") == []


@app_test
async def test_the_agents_view_opens_on_the_prompt_that_was_tried(demo):
    async with running(demo) as user:
        await user.press("f4", "tab")
        await user.type("webhook retries", "enter", "A")
        await user.sees("What an agent would be given", "Make payment webhooks idempotent")
        assert user.app.screen.input.value == "webhook retries"


@app_test
async def test_checkpoints_are_made_compared_and_restored(project):
    kept, edited, deleted = (
        project.write(f"specs/{name}/memory/{name}.md", f"# {name}\n\nv1\n") for name in "xyz"
    )
    before = project.files()
    async with running(project) as user:
        await user.press("f5")
        await user.type("aone", "enter")
        await user.type("the start", "enter")
        await user.sees("one", "3 memories", "the start", "No memory has changed since.")
        edited.write_text("# y\n\nv2\n")
        deleted.unlink()
        added = project.write("specs/x/memory/new.md", "# new\n\nSomething else entirely\n")
        await user.sees("added   new", "changed y", "removed z")
        await user.press("enter", "down")
        await user.sees("-v1", "+v2")
        await user.press("R", "y", "b", "G")
        assert edited.read_text() == "# y\n\nv1\n" and added.exists() and not deleted.exists()
        await user.type("fz", "enter", "y")
        assert added.exists() and deleted.exists()
        await user.press("R")
        await user.sees("Remove, as made since: 1 memory")
        await user.press("y", "d", "y")
    assert project.files() == before and kept.exists()
    assert all(checkpoint.automatic for checkpoint in project.open().checkpoints.all())


@app_test
async def test_status_names_causes_and_cures(demo):
    demo.write("memory/broken.md", "---\nsensitivity: [private\n---\nText\n")
    demo.write("memory/leak.md", "token ghp_" + "a1B2" * 9)
    async with running(demo) as user:
        await user.press("f7")
        await user.sees(
            "degraded",
            "memory/broken.md",
            "line 2",
            "memory/leak.md",
            "By month",
            "By tier",
            "By folder",
        )
        revision = demo.open().catalog.version
        await user.press("I")
        await user.until(lambda: demo.open(refresh=False).catalog.version != revision)
        await user.press("C")
        await user.sees("findings", "space tick")


@app_test
async def test_a_captured_memory_is_promoted_with_one_key(project):
    captured = (
        project.open()
        .saver.save("The build needs Node 22", folder="infra", local=True, origin="capture")
        .memory
    )
    async with running(project) as user:
        await user.sees("capture")
        await user.press("enter", "P")
    assert project.open().get(captured.id).path.startswith("specs/infra/memory/")


@app_test
async def test_the_same_key_moves_a_projects_note_to_all_projects(project):
    project.write("memory/tabs.md", "I indent with tabs.\n")
    async with running(project) as user:
        await user.sees("tabs")
        await user.press("enter", "P")
        await user.sees("to your notes for all projects?")
        await user.press("y")
    assert [memory.source for memory in project.open().memories()] == ["user-notes"]


@app_test
async def test_facts_and_the_timeline(demo):
    async with running(demo) as user:
        await user.press("f9")
        await user.type('a"job queue" listens-on', "enter")
        await user.sees("fewer than three parts")
        await user.type(" port 7010", "enter")
        await user.sees("job queue listens-on port 7010", "Object     port 7010")
        await user.press("d")
        await user.sees("No facts yet")
        await user.type('acoverage target "source:3" confidence:.8 source:#2', "enter")
        await user.sees("Object     source:3", "Confidence 0.8", "Source     #2 ")
        await user.press("f8", "/")
        await user.type("folder:003-mail", "enter", "l")
        await user.sees("Invoices were sent twice")
        await user.no_longer_sees("Hero video")
        assert user.app.basket.excerpts[0].memory.folder == "012-billing/003-mail"


@app_test
async def test_an_outside_store_is_offered_once_and_can_be_added(demo, home):
    (home / "basic-memory").mkdir()
    (home / "basic-memory" / "note.md").write_text("# Sourdough\n\nFeed it daily.\n")
    async with running(demo) as user:
        await user.is_told("Press f10 for Sources, which can add basic-memory")
        await user.press("f10", "G", "enter")
        await user.is_told("Added 1 memory")
        await user.press("enter")
        await user.sees("source:basic-memory", "Sourdough")
    async with running(demo) as user:
        await user.sees("43 memories")
        assert "for Sources" not in user.messages


@app_test
async def test_the_agent_view_shows_what_recall_gives(demo):
    demo.note("hidden", "The idempotent webhook secret plan", sensitivity="private")
    async with running(demo, query="idempotent webhook") as user:
        await user.press("enter", "A")
        await user.sees("When it calls memory_recall", "Make payment webhooks idempotent:")
        shown = user.app.screen.view.text.plain
    assert demo.run("recall", "idempotent webhook", "--json").json["context"] in shown
    assert "secret plan" not in shown
