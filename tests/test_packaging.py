import ast
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
SCRIPT = """
import sys, memtui
from memtui.cli.main import main
from memtui.tui.app import MemtuiApp
from memtui.tui.rendering.themes import load_themes
assert memtui.__file__.startswith(sys.argv[1]), memtui.__file__
print(*sorted(load_themes()[0]))
main(["demo", "--into", "samples"])
sys.exit(main(["search", "idempotent", "--root", "samples", "--mode", "keyword"]))
"""


def test_a_wheel_built_from_the_sdist_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True)
    installed = tmp_path / "installed"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed)
    assert (installed / "memtui/tui/app.tcss").exists()
    environment = os.environ | {"PYTHONPATH": str(installed)}
    command = [sys.executable, "-c", SCRIPT, str(installed)]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, errors="replace"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("dark high-contrast light terminal\n")
    assert "Make payment webhooks idempotent" in done.stdout


def test_the_declared_dependencies_are_the_imported_ones():
    imported = set()
    for file in (CHECKOUT / "memtui").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    providers = packages_distributions() | {"win32security": ["pywin32"]}  # only on Windows
    needed = {
        name
        for module in imported - sys.stdlib_module_names - {"memtui"}
        for name in providers[module]
    }
    requirements = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"][
        "dependencies"
    ]
    declared = {re.match(r"[\w.-]+", requirement)[0] for requirement in requirements}
    assert {name.lower() for name in declared} == {
        name.lower().replace("_", "-") for name in needed
    }
