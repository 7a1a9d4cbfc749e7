"""Compare what `memtui startup --text` prints with what the real clients were seen to send.

    python -m benchmarks.loaded LAYOUTS.jsonl

A layout has `files` below `project/` and `home/`, `symlinks`, the start folder `cwd`, and for each
client the `sentinels` that were `loaded`. In a file, `{FILL:N}` is N lines of 63 characters. In a
path, `{PROJECT_SLUG}` is Claude Code's name for the project.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from memtui.engine.base.project import Project
from memtui.engine.sources.programs.claude_code.folders import encoded
from memtui.engine.sources.startup import startup_of

_MOVING_VARIABLES = ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME")


def lay_out(layout: dict[str, Any], folder: Path) -> None:
    (folder / "project" / layout["cwd"]).mkdir(parents=True)
    subprocess.run(["git", "init", "-q"], cwd=folder / "project", check=True)

    def place(path: str) -> Path:
        whole = folder / path.replace("{PROJECT_SLUG}", encoded(folder / "project"))
        whole.parent.mkdir(parents=True, exist_ok=True)
        return whole

    for path, text in layout["files"].items():
        filled = re.sub(r"\{FILL:(\d+)\}", lambda m: f"- {'x' * 61}\n" * int(m[1]), text)
        place(path).write_bytes(filled.encode())
    for path, target in layout["symlinks"].items():
        place(path).symlink_to(target)


def differences(layout: dict[str, Any], client: str, folder: Path) -> tuple[list[str], list[str]]:
    """The sentinels that memtui misses, and those that it adds.

    One is not missed if its file is listed as loaded, and is one that memtui does not read.
    """
    startup = startup_of(Project(folder / "project"), client, Path(layout["cwd"]), skills=True)
    unread = (file for file in startup.files if file.loaded == "all" and file.reason)
    text = startup.text + "".join(file.place.read_text() for file in unread)
    shown = {word for word in layout["sentinels"] if word in text}
    sent = set(layout["loaded"][client])
    return sorted(sent - shown), sorted(shown - sent)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layouts", type=Path)
    lines = parser.parse_args().layouts.read_text(encoding="utf-8").splitlines()
    for name in _MOVING_VARIABLES:
        os.environ.pop(name, None)
    agreeing: Counter[str] = Counter()
    tried: Counter[str] = Counter()
    for layout in map(json.loads, lines):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name).resolve()
            os.environ["HOME"] = str(folder / "home")
            lay_out(layout, folder)
            for client in layout["loaded"]:
                missed, added = differences(layout, client, folder)
                tried[client] += 1
                if missed or added:
                    print(f"{layout['name']}, {client}: misses {missed}, adds {added}")
                else:
                    agreeing[client] += 1
    for client, count in tried.items():
        print(f"{client}: {agreeing[client]} of {count} layouts agree")
    return int(agreeing != tried)


if __name__ == "__main__":
    sys.exit(main())
