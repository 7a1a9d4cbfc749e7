"""What can be checked of syncing on macOS and Windows without a power cut: that it is asked for."""

from memtui.engine.base.atomic_write import replace_files
from tests.system import IS_WINDOWS


def test_every_database_asks_for_a_full_sync(project):
    store = project.open().store
    assert [
        database.execute("PRAGMA fullfsync").fetchone()[0]
        for database in (store.state, store.index)
    ] == [1, 1]


def test_a_full_sync_comes_before_and_after_the_rename(tmp_path, monkeypatch):
    files, synced = [tmp_path / str(number) for number in range(300)], []

    def flush(_file, *command):
        assert command == (() if IS_WINDOWS else (51,))
        synced.append(files[0].exists())
        return True

    if IS_WINDOWS:  # which flushes the drive for each file
        monkeypatch.setattr(
            "memtui.engine.base.platform.windows.handles.kernel.FlushFileBuffers", flush
        )
    else:
        monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
        monkeypatch.setattr("fcntl.fcntl", flush)
        monkeypatch.setattr("os.fsync", lambda _descriptor: None)
    replace_files((file, b"") for file in files)
    assert synced == [False] * (len(files) if IS_WINDOWS else 1) + [True]
