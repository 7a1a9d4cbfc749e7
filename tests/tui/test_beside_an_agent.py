import os
import sys

from mcp import Client, StdioServerParameters

from tests.tui.driver import app_test, running


@app_test
async def test_what_an_agent_changes_shows_live_and_can_be_undone(demo):
    before = demo.files()
    command = ["-m", "memtui", "mcp", "--root", str(demo.root)]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    async with running(demo) as user, Client(server) as agent:
        await user.press("f6")
        await agent.call_tool("memory_save", {"content": "Quokkas need shade"})
        await user.sees("Saved “Quokkas need shade”", "by agent")
        await agent.call_tool("memory_update", {"id": 1, "importanceTier": "critical"})
        await agent.call_tool("memory_delete", {"id": 2})
        await user.sees("3 changes", "Forgot")
        await user.press("u", "u", "u")
    assert demo.files() == before
