"""The shop's code and its git history, in which some of what the memories cite has moved
or gone.
"""

import json
from datetime import date, datetime, time, timedelta
from pathlib import Path

from memtui.demo.notes import samples, write
from memtui.engine.git.creation import NewCommit, create_repository

_AUTHOR = "Larder <dev@larder.example>"
_CODE = {
    "api/auth/callback.py": "Finish an OAuth sign-in.",
    "api/auth/tokens.py": "Issue and rotate refresh tokens.",
    "api/billing/events.py": "Record each event of the payment provider once.",
    "api/billing/invoices.py": "Number and render invoices.",
    "api/billing/states.py": "The legal moves between payment states.",
    "api/billing/webhooks.py": "Receive the payment provider's webhooks.",
    "api/log_fields.py": "The fields that may be logged.",
    "api/mail/outbox.py": "Send each mail once.",
    "api/mail/retry.py": "Retry mail with backoff.",
    "api/money.py": "Amounts in pence, and all rounding.",
    "api/search/synonyms.yaml": "Other words for the same food.",
    "api/slots/capacity.py": "Claim a place in a van.",
    "api/slots/generate.py": "Build delivery slots in local time.",
}
_AGENT_FILES = Path(__file__).parent / "agent_files"
_AUTO_MEMORY = ".claude/memory"
_SETTINGS = 'import os\n\nDATABASE = os.environ["{name}"]\nPOOL_SIZE = 10\n'
#: Days ago, the commit's message, and the files that it writes.
_EDITS = [
    (
        400,
        "Set up the tools",
        {
            ".gitignore": ".claude/settings.local.json\n",
            ".nvmrc": "20\n",
            "api/settings.py": _SETTINGS.format(name="LARDER_DB_URL"),
        },
    ),
    (30, "Build the storefront with Node 22", {".nvmrc": "22\n"}),
    (
        6,
        "Spell out the name of the database's variable",
        {"api/settings.py": _SETTINGS.format(name="LARDER_DATABASE_URL")},
    ),
]
#: Days ago, the commit's message, and where each file went. None means that it was deleted.
_REFACTORINGS: list[tuple[int, str, dict[str, str | None]]] = [
    (9, "Keep synonyms in the database", {"api/search/synonyms.yaml": None}),
    (
        1,
        "Split payments from billing",
        {
            f"api/billing/{name}": f"api/payments/{name}"
            for name in ("events.py", "states.py", "webhooks.py")
        },
    ),
]
#: The memories that each one links to, by the ends of their names. They always point back in time.
_LINKS = {
    "idempotent-webhooks": ["invoices-sent-twice", "verify-raw-webhook-body"],
    "webhooks-out-of-order": ["idempotent-webhooks"],
    "nightly-reconciliation": ["idempotent-webhooks", "paid-but-no-order"],
    "invoices-sent-twice": ["retry-mail-with-backoff"],
    "refresh-token-rotation": ["tokens-in-local-storage"],
    # With this backlink `CLAUDE.md` outweighs the critical notes, so Cleanup opens on it.
    "authorise-weighed-items": ["CLAUDE"],
}


def add_history(root: Path, today: date) -> None:
    """Write the code, link the memories, and commit each on its day. Raises `GitError`."""
    commits = [*_code_commits(today), _agent_files_commit(today), *_memory_commits(today)]
    files = {path: content for commit in commits for path, content in commit.files.items()}
    for path, content in files.items():
        if content is not None:
            write(root / path, content)
    # Claude Code would keep its auto memory in the user's home, which a demo must not touch.
    settings = {"autoMemoryDirectory": str(root / _AUTO_MEMORY)}
    write(root / ".claude/settings.local.json", json.dumps(settings).encode())
    create_repository(root, _AUTHOR, commits)


def _code_commits(today: date) -> list[NewCommit]:
    code = {path: f"# {purpose}\n".encode() for path, purpose in _CODE.items()}
    commits = [NewCommit(_start_of(today - timedelta(days=500)), "Open the shop", code)]
    for age, message, moves in _REFACTORINGS:
        moved = {new: code[old] for old, new in moves.items() if new}
        commits.append(
            NewCommit(_start_of(today - timedelta(days=age)), message, dict.fromkeys(moves) | moved)
        )
    for age, message, texts in _EDITS:
        files = {path: text.encode() for path, text in texts.items()}
        commits.append(NewCommit(_start_of(today - timedelta(days=age)), message, files))
    return commits


def _agent_files_commit(today: date) -> NewCommit:
    """A `CLAUDE.md` that later commits make false, and a `MEMORY.md` that is past its limit."""
    files = {
        "CLAUDE.md": (_AGENT_FILES / "instructions.txt").read_bytes(),
        f"{_AUTO_MEMORY}/MEMORY.md": (_AGENT_FILES / "auto_memory.txt").read_bytes(),
    }
    return NewCommit(_start_of(today - timedelta(days=60)), "Tell the agent about the shop", files)


def _memory_commits(today: date) -> list[NewCommit]:
    notes = list(samples(today))
    targets = {"CLAUDE": "CLAUDE"}
    for note in notes:
        targets[_slug(note.path)] = f"{Path(note.path).stem}|{_slug(note.path)}"
    commits = []
    for note in notes:
        links = "".join(f"- [[{targets[slug]}]]\n" for slug in _LINKS.get(_slug(note.path), ()))
        content = note.content + (f"\n## See also\n\n{links}".encode() if links else b"")
        commits.append(
            NewCommit(
                _start_of(note.day), f"Add a memory: {_slug(note.path)}", {note.path: content}
            )
        )
    return commits


def _slug(path: str) -> str:
    return Path(path).stem.partition("__")[2]


def _start_of(day: date) -> float:
    return datetime.combine(day, time()).timestamp()
