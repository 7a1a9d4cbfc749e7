"""A check that reuses earlier results gives what a first check gives, and reads only what
it must.
"""

import random
import shutil

import pytest

from memtui.engine.findings.code.reader import NoteReader
from memtui.engine.storage.tables import problems
from tests.engine.findings.code.repository import code, found
from tests.support import write_user_config

FOLDERS = ["src/shop", "src/shop/billing", "lib", "web", "web/parts"]
STEMS = ["cart", "invoice", "ledger"]
FILES = [f"{folder}/{stem}.py" for folder in FOLDERS for stem in STEMS]
NAMES = ["load_cart", "load_carts", "send_invoice", "send_invoices", "TAX_RATE"]
TARGETS = ["deploy-all", "deploy-web"]
COMMANDS = ["sync", "prune"]
PACKAGES = ["left-pad", "date-fns"]
NOTES = ["memory/kiln.md", "memory/glaze.md", "memory/clay.md", "private/wheel.md", "web/AGENTS.md"]
CLAIMS = [
    *(f"See `{file}`." for file in FILES),
    *(f"Line `{file}:4` matters." for file in FILES[::2]),
    *(f"It is in `{folder}/`." for folder in FOLDERS),
    *(f"Lint `{folder}/*.py` first." for folder in FOLDERS),
    *(f"Read `{stem}.py`, which is `shop.billing.{stem}`." for stem in STEMS),
    *(f"Call `{name}()`." for name in NAMES),
    *(f"Mind `{name}`." for name in NAMES),
    *(f"Run `make {target}`." for target in TARGETS),
    *(f"Run `shop {command}`, or `/do-{command}`." for command in COMMANDS),
    *(f"We use {package} here." for package in PACKAGES),
    *(f"It needs React {version}." for version in (17, 18)),
    *(f"See [[{name}]] and [that]({name}.md#heat)." for name in ("kiln", "glaze", "clay")),
]


class History:
    """Makes random changes to a project whose notes cite every kind of thing."""

    def __init__(self, repo, seed):
        self.repo = repo
        self.random = random.Random(seed)
        self.steps = []
        write_user_config("sources: [memory, private]")
        repo.project.write(".gitignore", "private/\n")
        for _ in range(10):
            self.write_code()
        self.write_definitions(count=5)
        self.commit()
        for path in NOTES:
            self.write_note(path)
        self.commit()

    def step(self):
        edits = [self.write_code, self.remove, self.move, self.write_definitions, self.write_note]
        records = [self.commit] * 4 + [self.stage, self.amend, self.reset, self.merge, self.wait]
        for step in (self.random.choice(edits), self.random.choice(records)):
            self.steps.append(step.__name__)
            step()

    def some(self, items):
        return [item for item in items if self.random.random() < 0.6]

    def existing(self):
        return [path for path in (*FILES, *FOLDERS, *NOTES[:3]) if (self.repo.root / path).exists()]

    def write_code(self):
        path = self.random.choice(FILES)
        forms = ["def {}(one, two, three): pass\n", "{} = 1\n"]
        names = self.random.sample(NAMES, 2)
        lines = [
            self.random.choice(forms).format(name) for name in names[: self.random.randrange(3)]
        ]
        self.repo.project.write(path, "".join(lines) + code(path))

    def write_definitions(self, count=1):
        packages = "".join(f',\n"{package}": "1"' for package in self.some(PACKAGES))
        react = self.random.choice([17, 18])
        files = {
            "Makefile": "".join(f"{target}:\n\ttrue\n" for target in self.some(TARGETS)),
            "package.json": f'{{"dependencies": {{\n"react": "{react}"{packages}\n}}}}',
            "shop/__main__.py": "".join(
                f'parser.add_parser("{name}")\n' for name in self.some(COMMANDS)
            ),
            ".claude/commands/do.md": f"---\nname: do-{self.random.choice(COMMANDS)}\n---\n",
            ".github/workflows/ci.yml": f"run: {' '.join(self.some(PACKAGES))}\n",
        }
        for path in self.random.sample(sorted(files), count):
            self.repo.project.write(path, files[path])

    def write_note(self, path=None):
        path = path or self.random.choice(NOTES)
        file = self.repo.root / path
        earlier = file.read_text().splitlines() if file.exists() else []
        kept = self.some(line for line in earlier if line.startswith("- "))
        lines = kept + [f"- {claim}" for claim in self.random.sample(CLAIMS, 8)]
        self.repo.project.write(
            path, "\n".join([self.random.choice(["# Heat", "# Cold"]), "", *lines, ""])
        )
        self.repo.backdate(file)

    def remove(self):
        for path in self.some(self.existing())[:1]:
            file = self.repo.root / path
            if file.is_dir():
                shutil.rmtree(file)
            else:
                file.unlink()

    def move(self):
        existing = self.existing()
        old = self.random.choice(existing or FILES)
        kind = next(kind for kind in (FILES, FOLDERS, NOTES[:3]) if old in kind)
        free = [path for path in kind if path not in existing and not path.startswith(old)]
        if old in existing and free:
            new = self.repo.root / self.random.choice(free)
            new.parent.mkdir(parents=True, exist_ok=True)
            (self.repo.root / old).rename(new)

    def commit(self):
        self.repo.commit()

    def stage(self):
        self.repo.git("add", "-A")

    def wait(self):
        """Leave the edit on disk, as an agent does."""

    def amend(self):
        self.stage()
        self.repo.git("commit", "--amend", "--allow-empty", "-m", "amended")

    def reset(self):
        self.commit()
        self.repo.git("reset", self.random.choice(["--soft", "--mixed"]), "HEAD~2")
        self.commit()

    def merge(self):
        """Pull a line of commits that began before the last one."""
        ours = self.repo.commit()
        self.repo.git("checkout", "-q", "--detach", "HEAD~2")
        self.write_code()
        sides = [ours, self.repo.commit()]
        self.random.shuffle(sides)
        self.repo.git("checkout", "-q", "--detach", sides[0])
        self.repo.git(
            "merge", "-s", self.random.choice(["ours", "ort"]), "-X", "ours", "--no-edit", sides[1]
        )


def report(project, *, first=False, **options):
    """What a check says.

    A first one leaves the cache as it was, so that a fault in it would last.
    """
    with project.open() as library:
        if first:
            library.store.index.execute("BEGIN")
            problems.clear(library.store)
        result = library.checks.run(**options)
        library.store.index.rollback()
        summary = result.to_json() | {"findings": None}
        return summary, [(one.to_json(), one.offers) for one in result.findings]


def test_a_check_in_batches_equals_one_of_all_notes_at_once(repo, monkeypatch):
    history = History(repo, seed=1)
    for _ in range(15):
        history.step()
    at_once = report(repo.project, first=True)
    monkeypatch.setattr("memtui.engine.findings.code.running.BATCH_BYTES", 1)
    assert len({finding["path"] for finding, _ in at_once[1]}) > 1
    assert report(repo.project) == at_once


def test_a_check_that_is_stopped_keeps_its_finished_batches(repo, monkeypatch):
    repo.commit({"src/cart.py": code("cart"), **dict.fromkeys(NOTES[:3], "See `src/cart.py`.")})
    repo.commit(remove=["src/cart.py"])
    monkeypatch.setattr("memtui.engine.findings.code.running.BATCH_BYTES", 1)
    monkeypatch.setattr("memtui.engine.findings.code.running.PROGRESS_SECONDS", 0)

    def stop_in_the_last_batch(done, total):
        if done > 0.7 * total:
            raise KeyboardInterrupt

    checks = repo.project.open().checks
    with pytest.raises(KeyboardInterrupt):
        checks.run(progress=stop_in_the_last_batch)
    assert len(checks.findings()) == 2
    assert len(checks.run().findings) == 3


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 11])
def test_a_later_check_equals_a_first_one(repo, seed, monkeypatch):
    monkeypatch.setattr("memtui.engine.git.history._FEW_COMMITS", seed)  # the log is kept, too
    history = History(repo, seed)
    findings = 0
    for _ in range(15):
        history.step()
        options = history.random.choice([{}, {}, {"since": "HEAD"}])
        summary, later = report(repo.project, **options)
        first_summary, first_found = report(repo.project, first=True, **options)
        assert later == first_found, history.steps
        assert summary == first_summary, history.steps
        findings += len(later)
    assert findings


@pytest.fixture
def read(monkeypatch):
    """The paths of the notes that checks have read."""
    paths = []
    real = NoteReader.read

    def recording(reader, memory):
        paths.append(memory.path)
        return real(reader, memory)

    monkeypatch.setattr(NoteReader, "read", recording)
    return paths


@pytest.mark.parametrize("options", [{}, {"since": "HEAD"}])
def test_only_the_notes_that_a_change_bears_on_are_read_again(repo, read, options):
    notes = {
        "memory/cart.md": "Call `load_cart()` in `src/cart.py`.\n",
        "memory/tax.md": "See `src/tax.py` and `.git/objects`.\n",
    }
    repo.commit({"src/cart.py": "def load_cart(): pass\n", "src/tax.py": code("tax"), **notes})

    def read_after(files):
        for path, text in files.items():
            repo.project.write(path, text)
        repo.git("add", "-A")
        read.clear()
        report(repo.project, **options)
        paths = list(read)
        repo.commit()
        report(repo.project)
        return paths

    assert read_after({}) == list(notes)
    assert (
        read_after({"src/new.py": code("new"), "src/cart.py": "def load_cart(user): pass\n"}) == []
    )
    assert read_after({"src/cart.py": "def load_basket(user): pass\n"}) == ["memory/cart.md"]
    assert read_after({"lib/src/tax.py": code("another tax")}) == []
    repo.commit(remove=["lib/src/tax.py"])
    assert read_after({}) == []
    assert read_after({"memory/new.md": "See [[cart]].\n"}) == ["memory/new.md"]


def test_a_guard_leaves_moved_lines_to_the_next_check(repo, read):
    repo.commit({"src/cart.py": code("cart"), "memory/cart.md": "Line `src/cart.py:4` matters.\n"})
    assert found(repo.project) == []
    repo.project.write("src/cart.py", "import os\n" + code("cart"))
    repo.git("add", "-A")
    read.clear()
    assert report(repo.project, since="HEAD")[1] == []
    assert read == []
    repo.commit()
    assert found(repo.project) == [("line", "src/cart.py:4", None)]
