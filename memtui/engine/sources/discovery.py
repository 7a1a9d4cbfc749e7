"""List the memory files as they are on disk now."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memtui.engine.base.formatting import displayable
from memtui.engine.base.project import Project
from memtui.engine.sources.sources import SUFFIXES, Source, locate


class FoundFile(NamedTuple):
    source: Source
    #: Differs whenever the file may have changed.
    stamp: str
    mtime: float
    ctime: float
    is_link: bool


@dataclass
class Listing:
    files: dict[str, FoundFile] = field(default_factory=dict)
    #: Folders that could not be listed. What was indexed below them is not treated as deleted.
    unreachable: list[str] = field(default_factory=list)
    #: Why each path was passed over.
    skipped: dict[str, str] = field(default_factory=dict)


def stamp_of(status: os.stat_result, source_name: str) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{source_name}"


def list_files(project: Project, sources: list[Source], paths: Iterable[str] | None = None) -> Listing:
    """All memory files, or those among `paths`."""
    walker = _Walker(project, sources)
    if paths is None:
        for source in sources:
            walker.walk(source)
    else:
        for path in paths:
            if (home := locate(sources, path)) and stays_inside(project, sources, project.absolute(path)):
                walker.add(home[0], path, str(project.absolute(path)))
    return walker.listing


def stays_inside(project: Project, sources: list[Source], path: Path) -> bool:
    """Whether a path, with every link followed, is in the project or a source that the user added."""
    real = Path(os.path.realpath(path))
    outside = [os.path.realpath(source.base) for source in sources if os.path.isabs(source.base)]
    homes = [home for home in (project.root, *map(Path, outside)) if real.is_relative_to(home)]
    return any(".git" not in real.relative_to(home).parts for home in homes)


class _Walker:
    def __init__(self, project: Project, sources: list[Source]) -> None:
        self.project = project
        self.sources = sources
        self.listing = Listing()

    def walk(self, source: Source) -> None:
        base = self.project.absolute(source.base)
        if not os.path.lexists(base) and not source.expected:
            return
        if not stays_inside(self.project, self.sources, base):
            self.listing.skipped[source.base] = "links out of the project; add its target to your own sources"
            return
        prefix = "" if source.base == "." else source.base + "/"
        pending = [""]
        while pending:
            below = pending.pop()
            try:
                with os.scandir(f"{base}/{below}") as entries:
                    for entry in entries:
                        if entry.is_dir(follow_symlinks=False):
                            if source.enters(entry.name) and self._may_match_below(source, below):
                                pending.append(f"{below}{entry.name}/")
                        elif source.accepts(below + entry.name):
                            self.add(source, prefix + below + entry.name, entry.path)
                        elif entry.is_symlink() and self._leads_to_unread_folder(source, below, entry):
                            reason = "links to a folder, which is not followed; add its target to the sources"
                            self.listing.skipped[displayable(prefix + below + entry.name)] = reason
            except OSError as error:
                if isinstance(error, PermissionError) or (source.expected and not below):
                    self.listing.unreachable.append(prefix + below)
                    self.listing.skipped[(prefix + below).rstrip("/")] = f"cannot be listed: {error.strerror}"

    def add(self, source: Source, path: str, absolute: str) -> None:
        if path in self.listing.files:
            return
        if not path.isascii() and any("\ud800" <= char <= "\udfff" for char in path):
            self.listing.skipped[displayable(path)] = "its name is not valid UTF-8"
            return
        is_link = False
        try:
            status = os.lstat(absolute)
            if is_link := stat.S_ISLNK(status.st_mode):
                status = os.stat(absolute)
        except OSError as error:
            if is_link or not isinstance(error, FileNotFoundError | NotADirectoryError):
                self.listing.skipped[path] = f"{'broken link: ' if is_link else ''}{error.strerror}"
            return
        if is_link and not self._is_safe_link(absolute):
            self.listing.skipped[path] = "links to something other than a Markdown file in the project"
        elif not stat.S_ISREG(status.st_mode):
            self.listing.skipped[path] = "not a regular file"
        else:
            # ctime catches an edit that keeps the size and puts the mtime back.
            stamp = stamp_of(status, source.name)
            self.listing.files[path] = FoundFile(source, stamp, status.st_mtime, status.st_ctime, is_link)

    def _leads_to_unread_folder(self, source: Source, below: str, link: os.DirEntry[str]) -> bool:
        """Whether a real folder in the link's place would hold memories, and no source reads them where they are."""
        target = os.path.realpath(link)
        for note in ("note.md", "memory/note.md"):
            if source.accepts(f"{below}{link.name}/{note}") and os.path.isdir(os.path.dirname(f"{target}/{note}")):
                return not locate(self.sources, self.project.relative(f"{target}/{note}"))
        return False

    def _is_safe_link(self, link: str) -> bool:
        is_markdown = os.path.realpath(link).lower().endswith(SUFFIXES)
        return is_markdown and stays_inside(self.project, self.sources, Path(link))

    @staticmethod
    def _may_match_below(source: Source, below: str) -> bool:
        """`*.md` in the root must not walk the whole repository."""
        names_files = source.pattern.lower().endswith(SUFFIXES) and "**" not in source.pattern
        return not names_files or below.count("/") < source.pattern.count("/")
