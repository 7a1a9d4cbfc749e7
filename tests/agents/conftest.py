import pytest

from memtui.engine.config.agent_settings import AgentSettings
from tests.agents.harness import in_process


@pytest.fixture(autouse=True)
def patient_hook(home, monkeypatch):
    """A busy machine must not fail a test. The tests of the deadline set their own."""
    monkeypatch.setenv("MEMTUI_AGENTS_HOOK_SECONDS", "120")
    monkeypatch.setattr(AgentSettings, "hook_seconds", 120.0)  # in force until the settings are read


@pytest.fixture
def agent(demo):
    with in_process(demo) as connected:
        yield connected
