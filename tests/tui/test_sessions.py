from tests.tui.driver import app_test, running


@app_test
async def test_resume_restores_everything_even_when_files_have_changed(demo):
    async with running(demo, query="order type:decision,implementation") as user:
        await user.press("ctrl+r", "enter", "l", "n", "2")
        await user.command("e decisions")
        selected, first = user.selected, user.app.basket.excerpts[0].memory
        await user.press("v")
        await user.until(lambda: [s.view for s in demo.open().sessions.live()] == ["preview"])
    (demo.root / first.path).unlink()
    (demo.root / selected.path).rename((demo.root / selected.path).with_name("renamed.md"))

    async with running(demo, session=demo.open(refresh=False).sessions.get()) as user:
        assert user.app.screen.hit.memory.id == selected.id
        assert user.app.basket.entries == [(selected.id, "decisions")]
        await user.is_told("1 of the basket's entries")
        await user.press("b")
        await user.sees("order type:decision,implementation", "keyword · classic")
        assert user.selected.id == selected.id


@app_test
async def test_a_cluster_view_comes_back(demo):
    async with running(demo, query="webhooks") as user:
        await user.press("enter", "c", "space", "down", "space")
        folder = user.app.screen.rows.selected.cluster.folder
        await user.until(lambda: demo.open().sessions.get().unfolded == [folder])
    async with running(demo, session=demo.open().sessions.get()) as user:
        await user.sees(f"▾ {folder} ")
        assert user.app.screen.rows.selected.cluster.folder == folder


@app_test
async def test_earlier_searches_are_offered_and_picked(demo):
    for count, query in enumerate(("oauth", "invoices"), 1):
        demo.clock.advance(minutes=5)
        async with running(demo, query=query) as user:
            await user.until(lambda count=count: len(demo.open().sessions.live()) == count)
    async with running(demo) as user:
        await user.sees("resume “invoices” · just now · 1 more")
        assert len(demo.open().sessions.live()) == 2  # merely opening the app is no session
        await user.press("ctrl+y", "ctrl+o")
        await user.type("oau", "enter")
        assert len(user.app.basket.excerpts) == 1
        assert "OAuth" in user.selected.title


@app_test
async def test_an_expired_search_is_not_offered(demo):
    async with running(demo, query="oauth") as user:
        await user.until(lambda: demo.open().sessions.live())
    demo.clock.advance(minutes=61)
    async with running(demo) as user:
        await user.press("ctrl+o")
        await user.is_told("no other search from the last 60 minutes")
