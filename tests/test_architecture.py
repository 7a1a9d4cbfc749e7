"""Data flows one way, and the quick paths stay light."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import memtui

PACKAGE = Path(memtui.__file__).parent
FRONT_ENDS = ("cli", "tui", "agents")


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def offenders(folder, forbidden):
    files = list((PACKAGE / folder).rglob("*.py"))
    assert files
    pattern = re.compile(rf"(?:{'|'.join(map(re.escape, forbidden))})(?:\.|$)")
    return [
        (str(path.relative_to(PACKAGE)), name) for path in files for name in imports_of(path) if pattern.match(name)
    ]


def test_the_engine_imports_no_front_end():
    assert offenders("engine", ["textual", "rich", "mcp", *(f"memtui.{name}" for name in FRONT_ENDS)]) == []


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_front_end_holds_no_sql_and_no_ranking(front_end):
    internals = ["sqlite3", "sqlite_utils", "numpy", "fastembed", "memtui.engine.search.ranking"]
    assert offenders(front_end, internals) == []
    sql = re.compile(r"\.execute(?:many)?\(|\bSELECT .* FROM\b")
    assert [path.name for path in (PACKAGE / front_end).rglob("*.py") if sql.search(path.read_text())] == []


@pytest.mark.parametrize("arguments", [["--help"], ["search", "webhook", "--mode", "keyword"], ["recent"]])
def test_a_quick_command_loads_no_heavy_library(demo, arguments):
    demo.open()
    script = "import sys; from memtui.cli.main import main; print(main(sys.argv[1:]), *sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script, *arguments], cwd=demo.root, capture_output=True, text=True)
    code, *modules = done.stderr.splitlines()[-1].split()
    assert code == "0"
    assert {"textual", "rich", "mcp", "fastembed", "numpy", "sqlite_utils", "yaml"}.isdisjoint(modules)
