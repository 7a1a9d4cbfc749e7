"""Write small stores in today's format: python -m tests.compatibility.make_store

Run it once for each new format version, and once on Windows too.
The stores of earlier versions are never made again.
"""

import os
import shutil
import tempfile
from datetime import datetime
from pathlib import Path

from memtui.engine import Offer, Review, Session
from memtui.engine.exchange import export_to
from memtui.engine.storage.database import STATE
from memtui.engine.upkeep import Facts
from tests.support import Clock, Project
from tests.system import IS_WINDOWS

MADE_AT = datetime(2026, 6, 1, 12)


def fill(project):
    project.note(
        "webhooks", "# Make webhooks idempotent\n\nStore each event id first.", folder="012-billing"
    )
    project.write(
        "memory/windows.md",
        b"\xef\xbb\xbf---\r\ntitle: Caf\xc3\xa9 hours\r\n---\r\nOpen at eight.\r\n",
    )
    project.write("memory-bank/progress.md", "# Progress\n\nCheckout is half done.\n")
    project.note("cart", "# Keep the cart in a cookie\n\nIt is signed.", days_old=200)
    library = project.open()
    ids = {memory.title.split()[0]: memory.id for memory in library.memories()}
    library.load(ids["Make"], query="duplicate deliveries")
    library.editor.vote(ids["Make"], useful=True)
    library.saver.save(
        "The staging door code changes monthly", sensitivity="private", use_model=False
    )
    library.editor.set([ids["Progress"]], tier="important")
    Facts(library).add("api", "listens-on", "8080", source=ids["Make"])
    library.checkpoints.create("first", "Before tidying")
    library.editor.set([ids["Café"]], tags=["shop"])
    library.editor.forget([ids["Keep"]])
    library.sessions.save(Session(id="abc123", query="webhooks", basket=[(ids["Make"], "")]))
    export_to(library, project.root / "archive.zip")
    project.close()


def fill_mid_review(project):
    """Cleaned once and merged once, with a second review left halfway."""
    for name in ("copy", "second-copy"):
        project.note(name, "# Deploy on weekdays\n\nNever on a Friday afternoon.")
    for name in ("banner", "pool", "freeze"):
        project.note(
            name,
            f"# The {name} is up\n\nFor this week only.",
            days_old=20,
            importance_tier="temporary",
        )
    project.note("retries", "# Retry mail\n\nUse backoff with jitter.")
    project.note("bounces", "# Hard bounces\n\nNever retry them.")
    library = project.open()
    ids = {memory.title: memory.id for memory in library.memories()}
    library.saver.save(
        "The staging door code changes monthly", sensitivity="private", use_model=False
    )
    library.checkpoints.create("untidy")
    library.cleanup.apply(
        Review.deciding_all(library.cleanup.propose().select(["duplicate"]), "remove")
    )
    library.curator.merge([ids["Retry mail"], ids["Hard bounces"]])
    found = {
        finding.memory.title: finding for finding in library.cleanup.propose().select(["temporary"])
    }
    review = Review(
        {found["The banner is up"]: Offer("remove"), found["The pool is up"]: Offer("keep")},
        ["temporary"],
    )
    library.cleanup.suspend(review)
    project.close()


def fill_with_changes(project):
    """From format 2 on: outside changes that wait, a dismissed finding, and a count of what an
    agent was given.
    """
    project.write("memory/kiln.md", "# Kiln\n\nFire slowly.\n")
    project.write("memory/glaze.md", "# Glaze\n\nSee [the clay](clay.md).\n")
    project.write("memory/wheel.md", "# Wheel\n\nCentre it first.\n")
    library = project.open()
    library.cleanup.apply(Review.deciding_all(library.checks.run().findings, "dismiss"), "dismiss")
    library.catalog.count_agent_use("given", {library.get("memory/glaze.md").id: ()})
    project.write("memory/kiln.md", "# Kiln\n\nFire quickly.\n")
    (project.root / "memory/wheel.md").unlink()
    library.refresh()
    project.close()


def make(name, filler):
    target = Path(__file__).with_name(f"{name}-{STATE.version}")
    if target.with_suffix(".zip").exists():
        print(f"{target}.zip exists, and a released store must not change.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(
            HOME=scratch, XDG_DATA_HOME=f"{scratch}/data", XDG_CONFIG_HOME=f"{scratch}/config"
        )
        clock = Clock()
        clock.now = MADE_AT.timestamp()
        filler(Project(Path(scratch, "project"), clock))
        shutil.make_archive(str(target), "zip", Path(scratch, "project"))


if __name__ == "__main__":
    if IS_WINDOWS:
        make("store-windows", fill)
    else:
        make("store", fill)
        make("review", fill_mid_review)
        make("changes", fill_with_changes)
