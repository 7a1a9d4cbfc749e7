"""Find out whether the hook has nothing to do for a tool call, without opening the library.

Most of a hook's time goes on imports and on comparing every file with the index. So the last full
call leaves a note of the folders that hold memories. While none of those has changed, the index is
taken to be up to date.
"""

import os
import sqlite3
from collections.abc import Iterable
from typing import Any

from memtui.engine.base.paths import is_absolute, join_path
from memtui.engine.recalling.subjects import (
    ClientStart,
    ToolUse,
    match_rules,
    subjects_of,
    worth_giving,
)
from memtui.engine.storage.peek import Peek

FOLDERS_NOTE = "folders"
#: A file that is edited in place changes no folder, and is noticed at the next prompt or after this
#: long.
FOLDERS_SECONDS = 300
_MOST_FOLDERS = 2000


def context_note(context_id: str) -> str:
    """The key under which `Surfacing` keeps what an agent has been given."""
    return f"context:{context_id}"


def is_idle(
    root: str, context_id: str, use: ToolUse, start: ClientStart, *, is_result: bool
) -> bool:
    """Whether there is surely nothing to do. `is_result` is for a tool that has run."""
    peek = Peek(join_path(root, ".memtui"))
    try:
        folders, context = peek.notes(FOLDERS_NOTE, context_note(context_id))
        if not folders or (is_result and folders["captures"]):
            return False
        if any(map(peek.is_memory, (*use.read, *use.written))):
            return False
        if any(may_become_memory(path, folders["holders"]) for path in use.written):
            return False
        context = context or {}
        rules = match_rules(use, root, peek.rule_labels)
        loaded = set(folders["loaded"].get(start.key, ()))
        unloaded = {match.key for match in rules.applying if match.id not in loaded}
        if unloaded.difference(context.get("settled_rules", ())):
            return False
        if rules.opened.keys() - loaded - dict(context.get("opened", ())).keys():
            return False
        subjects = subjects_of(use, root)
        given = set(context.get("given", ()))
        cited = peek.citers(subjects.keys() - context.get("covered", ()))
        if any(worth_giving(subjects[subject], tiers) - given for subject, tiers in cited.items()):
            return False
        return bool(_stamps(root, folders["stamps"]) == folders["stamps"])  # the slowest test
    except (sqlite3.Error, ValueError, KeyError, TypeError, AttributeError):
        return False
    finally:
        peek.close()


def may_become_memory(path: str, holders: list[str]) -> bool:
    return os.path.dirname(path) in holders or "memor" in os.path.dirname(path).lower()


def folders_note(root: str, holders: set[str], *, captures: bool) -> dict[str, Any]:
    """The note for `is_idle`, given the folders that hold memories."""
    watched = {"", "memtui.yaml"}
    for folder in (holder for holder in holders if not is_absolute(holder)):
        while folder not in watched:
            watched.add(folder)
            folder = os.path.dirname(folder)
    watched.discard(".memtui")  # SQLite's own files come and go there
    shallowest = sorted(watched, key=lambda path: (path.count("/"), path))[:_MOST_FOLDERS]
    return {
        "stamps": _stamps(root, shallowest),
        "holders": sorted(holders)[:_MOST_FOLDERS],
        "captures": captures,
    }


def _stamps(root: str, paths: Iterable[str]) -> dict[str, int]:
    stamps = {}
    for path in paths:
        # The note may have come with a clone.
        if not is_absolute(path) and ".." not in path.split("/"):
            try:
                stamps[path] = os.lstat(f"{root}/{path}").st_mtime_ns
            except OSError:
                stamps[path] = 0
    return stamps
