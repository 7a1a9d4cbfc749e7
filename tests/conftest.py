"""Every test runs with a scratch home and no network.

Only the `model_cache` fixture downloads, once.
"""

import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from memtui.demo import write_samples
from memtui.engine import Library, Settings
from memtui.engine.config.agent_settings import AgentSettings
from memtui.engine.index.vectors.model import FastEmbedder
from tests.support import Clock, Project
from tests.system import IS_WINDOWS, has_symlinks, skip_for_symlink

MODEL_CACHE = Path(__file__).parent.parent / ".cache" / "models"
OWN_VARIABLES = (
    "MEMTUI_",
    "MEMORY_",
    "CLAUDE_",
    "CODEX_",
    "GEMINI_",
    "SERENA_",
    "XDG_",
    "HUGGINGFACE_CACHE",
    "DEBUG_TRIGGER",
    "NO_COLOR",
    "PYTHONUTF8",
    "TMUX",
)
DESKTOP_VARIABLES = ("EDITOR", "VISUAL", "DISPLAY", "WAYLAND_DISPLAY")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(OWN_VARIABLES) or name in DESKTOP_VARIABLES:
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    for name, below in {"CONFIG": ".config", "DATA": ".local/share", "CACHE": ".cache"}.items():
        monkeypatch.setenv(f"XDG_{name}_HOME", str(folder / below))
    if IS_WINDOWS:
        monkeypatch.setenv("USERPROFILE", str(folder))
        for name, below in {"APPDATA": "AppData/Roaming", "LOCAL_APPDATA": "AppData/Local"}.items():
            monkeypatch.setenv(name.replace("_", ""), str(folder / below))
            # platformdirs asks Windows itself, unless it is told this way.
            monkeypatch.setenv(f"WIN_PD_OVERRIDE_{name}", str(folder / below))
    if not has_symlinks():
        monkeypatch.setattr(os, "symlink", skip_for_symlink)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    # A command that ignores its input.
    monkeypatch.setenv("MEMTUI_CLIPBOARD", "cmd /c exit" if IS_WINDOWS else "true")
    monkeypatch.chdir(folder)
    yield folder
    # Wine reads a whole folder to find that a name is not in it, so thousands of these slow it.
    os.chdir(folder.parent)
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def model_cache(tmp_path_factory):
    """A cache in the checkout that holds the real model."""
    settings = Settings().embedding
    settings.cache = str(MODEL_CACHE)
    embedder = FastEmbedder(settings)
    MODEL_CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(MODEL_CACHE / "tests.lock"), pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", str(tmp_path_factory.mktemp("hub")))
        patch.delenv("HF_HUB_OFFLINE", raising=False)
        if not any(MODEL_CACHE.rglob("*.onnx")):
            embedder.download(lambda _size: None)
    return MODEL_CACHE


@pytest.fixture
def real_model(model_cache, home, monkeypatch):
    """Makes the real model available to this test and its child processes."""
    monkeypatch.setenv("HUGGINGFACE_CACHE", str(model_cache))


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def project(tmp_path, clock):
    """An empty project. Libraries opened on it use `clock`, and are closed after the test."""
    made = Project(tmp_path / "project", clock)
    yield made
    made.close()


@pytest.fixture
def demo(project):
    """`project`, filled with the sample memories."""
    write_samples(project.root, project.clock.today)
    return project


@pytest.fixture
def library(demo) -> Library:
    return demo.open()


@pytest.fixture
def patient_hook(home, monkeypatch):
    """A busy machine must not fail a test. The tests of the deadline set their own."""
    monkeypatch.setenv("MEMTUI_AGENTS_HOOK_SECONDS", "120")
    # In force until the settings are read.
    monkeypatch.setattr(AgentSettings, "hook_seconds", 120.0)


@pytest.fixture
def agent(demo):
    from tests.agents.harness import in_process  # mcp takes a second to import

    with in_process(demo) as connected:
        yield connected
