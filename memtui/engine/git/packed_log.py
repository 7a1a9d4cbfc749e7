"""A log in a form that opens thirty times as fast as git can write it.

Its fields are separated by NULs. The first has the commits. Three follow for each path: the path,
its content at the newest commit, and its changes, which are unpacked only when they are asked for.
"""

import json
from collections.abc import Mapping, Sequence

from memtui.engine.git.log import Commit, PathChange
from memtui.engine.git.runner import join_nul, split_nul


class PackedLog:
    def __init__(self, data: bytes = b"") -> None:
        header, *fields = split_nul(data) or ["[]"]
        #: Children first. Their `changes` are empty.
        self.commits: list[Commit] = []
        self._path_numbers: dict[Commit, str] = {}
        for commit_id, time, authored, subject, parent_ids, numbers in json.loads(header):
            self.commits.append(Commit(commit_id, time, authored, subject, parent_ids))
            self._path_numbers[self.commits[-1]] = numbers
        self._paths = fields[0::3]
        #: For every path, the id of its content at the newest commit. Empty if it is gone.
        self.blobs = dict(zip(self._paths, fields[1::3], strict=True))
        self._changes = dict(zip(self._paths, fields[2::3], strict=True))

    def changes(self, path: str) -> list[PathChange]:
        if path not in self._changes:
            return []
        rows = json.loads(self._changes[path])
        return [PathChange(self.commits[number], path, *rest) for number, *rest in rows]

    def paths_changed_by(self, commit: Commit) -> list[str]:
        return [self._paths[int(number)] for number in self._path_numbers.get(commit, "").split()]


def pack(commits: Mapping[Commit, Sequence[PathChange]], blobs: Mapping[str, str]) -> bytes:
    """The data for a `PackedLog`, of commits with their changes and the newest one's files."""
    rows: dict[str, list[object]] = {}
    for number, changes in enumerate(commits.values()):
        for change in changes:
            rows.setdefault(change.path, []).append((number, *change[2:]))
    paths = sorted(rows)
    numbers = {path: str(number) for number, path in enumerate(paths)}
    header = []
    for commit, changes in commits.items():
        changed = " ".join(numbers[change.path] for change in changes)
        header.append(
            (commit.id, commit.time, commit.authored, commit.subject, commit.parent_ids, changed)
        )
    fields = [json.dumps(header)]
    for path in paths:
        fields += (path, blobs.get(path, ""), json.dumps(rows[path]))
    return join_nul(fields)
