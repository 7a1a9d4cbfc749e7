from asyncio import to_thread

from tests.agents.harness import over_stdio
from tests.tui.driver import app_test, running


@app_test
async def test_what_an_agent_changes_shows_live_and_can_be_undone(demo):
    before = demo.files()
    with over_stdio(demo) as agent:
        async with running(demo) as user:
            await user.press("f6")
            saved = await to_thread(agent, "memory_save", content="Quokkas need shade")
            await user.sees("Saved “Quokkas need shade”", "by agent")
            await to_thread(agent, "memory_update", id=saved["id"], importanceTier="critical")
            await to_thread(agent, "memory_delete", id=1)
            await user.sees("2 to review · 3 in the journal", "Set tier to critical", "Forgot")
            for undone in ("Forgot", "Set tier", "Saved"):
                await user.press("u")
                await user.sees(f"Undid: {undone}")
    assert demo.files() == before
