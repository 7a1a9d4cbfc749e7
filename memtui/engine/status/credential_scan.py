"""Find the memory files that hold credentials, for Status."""

import sqlite3
from contextlib import closing, suppress

from memtui.engine.base.clock import DAY
from memtui.engine.base.credentials import SHAPES_VERSION, find_credentials
from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.text_files import decode
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.sessions import Sessions

_NOTE = f"credentials-{SHAPES_VERSION}"
_KEPT_SECONDS = 365 * DAY


def files_with_credentials(catalog: Catalog) -> dict[str, list[str]]:
    """The kinds of credential in each file that has any. A file's content is scanned only once."""
    store = catalog.store
    digests = dict(sorted((file.path, file.hash[:12]) for file in catalog.files()))
    with closing(Sessions(store)) as notes:
        remembered: dict[str, list[str]] = {}
        with suppress(sqlite3.OperationalError):  # a full disk is when Status is needed most
            remembered = notes.note(_NOTE) or {}
        kinds = {digest: remembered[digest] for digest in digests.values() if digest in remembered}
        for path, digest in digests.items():
            if digest not in kinds:
                with suppress(UnreadableFile):
                    text = decode(store.read_file(path)).text
                    kinds[digest] = sorted({credential.kind for credential in find_credentials(text)})
        if kinds != remembered:
            with suppress(sqlite3.OperationalError):
                notes.keep_note(_NOTE, kinds, _KEPT_SECONDS)
    return {path: kinds[digest] for path, digest in digests.items() if kinds.get(digest)}
