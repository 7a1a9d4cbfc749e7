"""Sample memories about an invented grocery shop, dated back from today."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

from memtui.engine import InvalidInput, prune_recovery_copy, recovery_copies

_SAMPLES = Path(__file__).parent / "samples"


def write_samples(folder: str | Path, today: date | None = None) -> Path:
    """Make a project of the samples. Each is named by its age, as in `12d_14-05__slug.md`."""
    root = Path(folder).absolute()
    if root.exists() and any(root.iterdir()):
        raise InvalidInput(f"{root} is not empty. Choose a new folder for the samples.")
    for sample in sorted(_SAMPLES.rglob("*.md")):
        age, _, rest = sample.name.partition("d_")
        day = (today or date.today()) - timedelta(days=int(age))
        target = root / "specs" / sample.parent.relative_to(_SAMPLES) / "memory" / f"{day:%d-%m-%y}_{rest}"
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(sample.read_bytes().replace(b"{{date}}", day.isoformat().encode()))
    return root


@contextmanager
def scratch_project() -> Iterator[Path]:
    """The samples in a temporary folder, which is removed afterwards with its recovery copy."""
    with tempfile.TemporaryDirectory(prefix="memtui-demo-", ignore_cleanup_errors=True) as folder:
        root = write_samples(folder).resolve()
        try:
            yield root
        finally:
            for copy in recovery_copies():
                if copy.project == str(root):
                    prune_recovery_copy(copy.name)
