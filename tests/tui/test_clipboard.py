import sys

from memtui.engine.base.platform import copy_with_command
from tests.system import IS_WINDOWS


def test_the_windows_clipboard_is_given_utf_16(tmp_path, monkeypatch):
    script = (
        f"import sys\nopen({str(tmp_path / 'copied')!r}, 'wb').write(sys.stdin.buffer.read())\n"
    )
    if IS_WINDOWS:
        from pip._vendor.distlib.scripts import ScriptMaker

        (tmp_path / "source").mkdir()
        (tmp_path / "source/clip.py").write_text(f"#!python\n{script}")
        ScriptMaker(tmp_path / "source", str(tmp_path)).make("clip.py")  # as clip.exe
    else:
        (tmp_path / "clip.exe").write_text(f"#!{sys.executable}\n{script}")
        (tmp_path / "clip.exe").chmod(0o755)
        monkeypatch.setenv("WSL_DISTRO_NAME", "Ubuntu")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert copy_with_command("", "Café → 寿司")
    assert (tmp_path / "copied").read_bytes().decode("utf-16-le") == "Café → 寿司"
