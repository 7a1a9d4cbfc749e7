"""Read many versions of files, and ask which paths git ignores."""

import hashlib
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from memtui.engine.base.paths import expand_home
from memtui.engine.base.workers import batches_of, in_thread
from memtui.engine.git.repository import Repository
from memtui.engine.git.runner import TIME_LIMIT, GitError, join_nul, run_git, split_nul

_BATCH_BYTES = 12_000_000
_BLOB_HEADER = re.compile(rb"([0-9a-f]+) \w+ (\d{1,15})\n")


def blob_id(data: bytes, *, like: str) -> str:
    """The id that git gives this content, in a repository whose ids are as long as `like`."""
    algorithm = "sha1" if len(like) == 40 else "sha256"
    return hashlib.new(
        algorithm, b"blob %d\0%s" % (len(data), data), usedforsecurity=False
    ).hexdigest()


def is_blob(blob: str, data: bytes) -> bool:
    """Whether a file's content is that blob, whichever line ends it was checked out with."""
    return any(blob_id(form, like=blob) == blob for form in (data, data.replace(b"\r\n", b"\n")))


class IndexEntry(NamedTuple):
    blob: str
    #: Git is told not to look at it on disk, as by a sparse checkout or `--assume-unchanged`.
    is_overlooked: bool


def staged_paths(repository: Repository) -> set[str]:
    """The files in git's index."""
    return set(split_nul(run_git(repository, "ls-files", "-z")))


def index_entries(repository: Repository) -> dict[str, IndexEntry]:
    """What git's index has for each file."""
    entries = {}
    for line in split_nul(run_git(repository, "ls-files", "--stage", "-v", "-z")):
        facts, _, path = line.partition("\t")
        tag, _, blob, _ = facts.split()
        entries[path] = IndexEntry(blob, tag == "S" or tag.islower())
    return entries


def committed_blobs(
    repository: Repository, commit: str, paths: Sequence[str], timeout: float = TIME_LIMIT
) -> dict[str, str]:
    """The id of the content of each file that a commit has at or below these paths."""
    listed = split_nul(
        run_git(repository, "ls-tree", "-r", "-z", commit, paths=paths, timeout=timeout)
    )
    entries = (entry.partition("\t") for entry in listed)
    return {path: facts.split()[2] for facts, _, path in entries}


def read_contents(
    repository: Repository, ids: Iterable[str], largest: float = math.inf
) -> dict[str, bytes]:
    """All that `each_content` gives, by id."""
    return dict(each_content(repository, ids, largest))


def each_content(
    repository: Repository, ids: Iterable[str], largest: float = math.inf
) -> Iterator[tuple[str, bytes]]:
    """Each blob that the clone has, with its bytes. One that exceeds `largest` counts as empty."""
    sizes = blob_sizes(repository, ids)
    small = {blob: size for blob, size in sizes.items() if size <= largest}
    yield from ((blob, b"") for blob in sizes if blob not in small)
    yield from read_blobs(repository, small)


def blob_sizes(repository: Repository, ids: Iterable[str]) -> dict[str, int]:
    """The sizes of blobs, in the order given, less those that the clone lacks."""
    wanted = list(dict.fromkeys(ids))
    if not wanted:
        return {}
    try:
        output = run_git(
            repository,
            "cat-file",
            "--batch-check",
            "--buffer",
            stdin="\n".join(wanted).encode() + b"\n",
        )
    except GitError:  # a partial clone stops at the first object that it would have to fetch
        output = run_git(
            repository, "cat-file", "--batch-check", "--batch-all-objects", "--unordered"
        )
    rows = map(str.split, output.decode().splitlines())
    sizes = {row[0]: int(row[2]) for row in rows if row[1] == "blob"}
    return {blob: sizes[blob] for blob in wanted if blob in sizes}


def read_blobs(repository: Repository, sizes: dict[str, int]) -> Iterator[tuple[str, bytes]]:
    """Each of `blob_sizes` with its content.

    They are read in batches, so that memory stays small. Git reads the next batch while the caller
    works on this one.
    """
    batches = batches_of(sizes, _BATCH_BYTES)
    if not batches:
        return
    output = _read_batch(repository, batches[0])
    for batch in batches[1:]:
        following = in_thread(_read_batch, repository, batch)
        yield from _contents_in(output)
        output = following.result()
    yield from _contents_in(output)


def _read_batch(repository: Repository, batch: Iterable[str]) -> bytes:
    stdin = "\n".join(batch).encode() + b"\n"
    return run_git(repository, "cat-file", "--batch", "--buffer", stdin=stdin)


def _contents_in(output: bytes) -> Iterator[tuple[str, bytes]]:
    """Each id and content of a batch, without any that is missing."""
    stream = BytesIO(output)
    for header in iter(stream.readline, b""):
        if found := _BLOB_HEADER.fullmatch(header):
            yield found[1].decode(), stream.read(int(found[2]))
            stream.read(1)  # the line break after it


def ignored(
    repository: Repository, paths: Iterable[str], *, even_if_tracked: bool = True
) -> set[str]:
    """Those of these paths that an ignore rule covers, whether or not they exist.

    A folder ends in a slash.
    """
    # Git refuses a path that leads through a link, and reads a leading colon as an option.
    asked = [f"./{path}" for path in set(paths) if not _leads_through_link(repository, path)]
    if not asked:
        return set()
    options = ["--no-index"] if even_if_tracked else []
    output = run_git(
        repository, "check-ignore", *options, "--stdin", "-z", stdin=join_nul(asked), ok=(0, 1)
    )
    return {path.removeprefix("./") for path in split_nul(output)}


def exclude_files(repository: Repository) -> list[Path]:
    """The files of ignore rules that lie outside the checkout: the clone's and the user's."""
    config_home = os.environ.get("XDG_CONFIG_HOME") or expand_home("~/.config")
    usual = f"--default={config_home}/git/ignore"
    [users] = split_nul(run_git(repository, "config", "-z", "--path", usual, "core.excludesFile"))
    clones = repository.common_dir / "info/exclude"
    return [clones, repository.top / users] if users else [clones]


def _leads_through_link(repository: Repository, path: str) -> bool:
    parts = path.split("/")
    return any(
        os.path.islink(repository.top.joinpath(*parts[:length])) for length in range(1, len(parts))
    )
