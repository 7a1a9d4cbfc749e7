import shlex

import pytest

from tests.posix_shell import run_sh

CASES = [
    ("sea", ["search"]),
    ("--root search chec", ["check", "checkpoint"]),
    ("checkpoint re", ["restore"]),
    ("--root x search --lim", ["--limit"]),
    ("search --mode ke", ["keyword"]),
    ("set 1 --tier cr", ["critical"]),
    ("vote 1 d", ["down"]),
]


def completed(shell, script):
    if run_sh(f"command -v {shell}").returncode:
        pytest.skip(f"{shell} is not installed")
    done = run_sh(shlex.join([shell, "-c", script]))
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_bash(project):
    cases = [*CASES, ("checkpoint --root re", []), ("show ", [])]
    tries = (
        f"COMP_WORDS=(memtui {' '.join(map(repr, line.split(' ')))}); COMP_CWORD={len(line.split(' '))}; "
        '_shtab_memtui; echo "${COMPREPLY[*]}"'
        for line, _ in cases
    )
    lines = completed("bash", "\n".join([project.run("completion", "bash").out, *tries]))
    assert [line.split() for line in lines] == [words for _, words in cases]


def test_fish(project):
    cases = [case for case in CASES if not case[0].startswith("--root search")]
    tries = (f"echo (complete -C 'memtui {line}')" for line, _ in cases)
    lines = completed("fish", "\n".join([project.run("completion", "fish").out, *tries]))
    assert [line.split()[:1] for line in lines] == [words for _, words in cases]
