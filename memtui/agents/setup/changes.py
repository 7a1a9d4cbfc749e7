"""Changes to config files: worked out first, shown, and only then written."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from memtui.agents.clients.installed import MAX_CONFIG_BYTES
from memtui.agents.json_text import JsonText
from memtui.agents.setup import empty_before
from memtui.engine import ConfigError, Conflict, UnreadableFile, text_diff
from memtui.engine.base.atomic_write import rewrite
from memtui.engine.base.text_files import Decoded, decode, read_bytes


@dataclass
class Change:
    root: Path
    #: From the root.
    path: str
    #: None stands for no file.
    before: Decoded | None
    after: str | None
    #: Whether a link may not lead out of the root. A user's own settings are often links to a folder of dotfiles.
    confined: bool = True

    @classmethod
    def of(cls, root: Path, file: Path, *, confined: bool = True) -> "Change":
        """The file as it is, with nothing changed yet."""
        path = file.relative_to(root).as_posix()
        before = _read(root, path, confined)
        return cls(root, path, before, before.text if before else None, confined)

    def with_json_edits(self, *edits: Callable[[JsonText], None]) -> "Change":
        """A file that the edits leave as `{}` is removed."""
        original = self.after if self.after and self.after.strip() else "{}\n"
        try:
            document = JsonText(original, empty_before.recall(self.root / self.path).keys)
            if not isinstance(document.get(), dict):
                raise json.JSONDecodeError("Expecting an object", original, 0)
            for edit in edits:
                edit(document)
        except json.JSONDecodeError as error:
            raise ConfigError(
                f"{self.path}, line {error.lineno}: {error.msg}. Nothing was changed; fix it first."
            ) from None
        except RecursionError:
            raise ConfigError(f"{self.path} is nested too deeply. Nothing was changed.") from None
        if document.text != original:
            is_disposable = document.text.strip() == "{}" and not (self.root / self.path).is_symlink()
            self.after = None if is_disposable else document.text
        return self

    def keeping_empty_file(self) -> "Change":
        """A file that was there, empty, before setup is not removed."""
        if self.action == "remove":
            self.after = empty_before.recall(self.root / self.path).text
        return self

    @property
    def action(self) -> Literal["create", "update", "remove", ""]:
        """Empty if the file stays as it is."""
        if self.after == (self.before.text if self.before else None):
            return ""
        return "create" if self.before is None else "remove" if self.after is None else "update"

    @property
    def diff(self) -> str:
        return text_diff(self.path, self.before.text if self.before else None, self.after)


def apply_changes(changes: list[Change]) -> None:
    """The agent writes these files too, so each is checked against what was shown."""
    for change in changes:
        if _read(change.root, change.path, change.confined) != change.before:
            raise Conflict(f"{change.path} has changed since it was shown, so nothing was written. Run setup again.")
    for change in changes:
        path = change.root / change.path
        if "memtui" in (change.after or ""):
            empty_before.remember(path, change.before.text if change.before else None)
        else:
            empty_before.forget(path)
        if change.after is None:
            path.unlink()
            with suppress(OSError):  # the first folder that is not empty ends this
                for folder in Path(change.path).parents[:-1]:
                    (change.root / folder).rmdir()
        else:
            rewrite(Path(os.path.realpath(path)), (change.before or Decoded("")).encode(change.after))


def _read(root: Path, path: str, confined: bool) -> Decoded | None:
    target = Path(os.path.realpath(root / path))
    if confined and not target.is_relative_to(root):
        raise ConfigError(f"{path} leads out of the project, to {target}. Nothing was changed; edit that file by hand.")
    if not target.exists():
        return None
    try:
        decoded = decode(read_bytes(target, MAX_CONFIG_BYTES))
    except UnreadableFile as error:
        raise ConfigError(f"{path}: {error}. Nothing was changed.") from None
    if decoded.lossy:
        raise ConfigError(f"{path} has bytes that are not valid {decoded.encoding}. Nothing was changed.")
    return decoded
