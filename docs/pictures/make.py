"""Take the README's pictures from the real app, on the demo project: `make pictures`."""

import asyncio
import os
import re
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

from textual.pilot import Pilot

from memtui.demo import write_demo
from memtui.engine import Library, Settings
from memtui.tui.app import MemtuiApp
from memtui.tui.core.base_app import AppStart

MODEL_CACHE = Path(__file__).parents[2] / ".cache" / "models"
SIZE = (132, 25)
PATIENCE = 60

#: For each picture, the keys to press and the texts to wait for.
SCENES = {
    "search": ([*"webhook retries", "enter", "W", "T"], ["hybrid · 4", "by folder", "L follow"]),
    "cleanup": (["f3", "space", "up"], ["[x]", "Since", "CLAUDE.md:13"]),
    "startup": (["f11"], ["not loaded from line 201", "Claude Code stops"]),
    "history": (["f6", "G"], ["by Claude Code", "Retry a hard bounce"]),
}


def screen_text(pilot: Pilot[str]) -> str:
    picture = ElementTree.fromstring(pilot.app.export_screenshot())
    return " ".join(" ".join(piece.text or "" for piece in picture.iterfind(".//{*}text")).split())


async def wait_for(pilot: Pilot[str], texts: list[str]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not all(text in screen_text(pilot) for text in texts):
        if time.monotonic() > deadline:
            raise SystemExit(f"The app never showed {texts}, but: {screen_text(pilot)}")
        await pilot.pause(0.5)
    await pilot.pause(2)  # the preview and the tabs' numbers follow the list


async def take_pictures(root: Path, settings: Settings) -> None:
    app = MemtuiApp(root, settings, AppStart())
    async with app.run_test(size=SIZE) as pilot:
        await wait_for(pilot, ["hybrid · 4"])
        for name, (keys, texts) in SCENES.items():
            await pilot.press(*keys)
            await wait_for(pilot, texts)
            # They name another host's fonts.
            picture = re.sub(r"(?s)@font-face \{.*?\}", "", app.export_screenshot())
            # Some viewers would drop the space before each change of colour.
            picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1)
            Path(__file__).with_name(f"{name}.svg").write_text(picture, encoding="utf-8")


def main() -> None:
    os.environ.pop("NO_COLOR", None)
    os.environ.setdefault("HUGGINGFACE_CACHE", str(MODEL_CACHE))
    with tempfile.TemporaryDirectory() as scratch:
        # Not the user's theme, keys, projects or instruction files.
        os.environ.update(HOME=scratch, XDG_CONFIG_HOME=scratch, XDG_DATA_HOME=scratch)
        with Library.open(write_demo(Path(scratch, "larder"))) as library:
            library.embeddings.prepare_model(download=True)
            library.embeddings.run()
            library.checks.run()
        asyncio.run(take_pictures(library.root, library.settings))


if __name__ == "__main__":
    main()
