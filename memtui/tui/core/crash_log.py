"""Keep the traceback of an unexpected error, since the screen has no room for it."""

import traceback
from pathlib import Path

from memtui.engine.base.project import STORE_FOLDER


def log_bug(root: Path) -> str:
    """Write down the exception being handled, in place of the last one. Returns a line that says where."""
    log = root / STORE_FOLDER / "app.log"
    try:
        log.write_text(traceback.format_exc(), errors="replace")
    except OSError:
        return ""
    return f"\nThe details are in {log}."
