"""Random saves, edits, forgets, undos and restores, against a dictionary of id to text."""

from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from memtui.engine import Conflict
from tests.support import Project

any_of = st.integers(0, 50)


def pick(items, number):
    return list(items)[number % len(items)]


class Curation(RuleBasedStateMachine):
    def __init__(self, project):
        super().__init__()
        self.project, self.library = project, project.open()
        self.serial = count()
        self.texts = {}
        #: For each operation, the texts before and after.
        self.operations = {}
        self.checkpoints = {}

    def teardown(self):
        assert self.library.verify() == []
        self.project.close()

    def new_text(self):
        return f"Fact number {next(self.serial)}."

    def record(self, operation, texts):
        self.operations[operation.id] = self.texts, texts
        self.texts = texts

    @rule(local=st.booleans())
    def save(self, local):
        saved = self.library.saver.save(text := self.new_text(), title="One title", local=local)
        self.record(saved.operation, self.texts | {saved.memory.id: text})

    @precondition(lambda self: self.texts)
    @rule(which=any_of)
    def edit(self, which):
        key, text = pick(self.texts, which), self.new_text()
        self.record(self.library.editor.set([key], text=text), self.texts | {key: text})

    @precondition(lambda self: self.texts)
    @rule(which=any_of)
    def edit_by_hand(self, which):
        key, text = pick(self.texts, which), self.new_text()
        self.project.write(self.library.get(key).path, text)
        self.texts = self.texts | {key: text}

    @precondition(lambda self: self.texts)
    @rule(which=st.sets(any_of, min_size=1, max_size=2))
    def forget(self, which):
        keys = {pick(self.texts, number) for number in which}
        self.record(self.library.editor.forget(keys), {k: text for k, text in self.texts.items() if k not in keys})

    @precondition(lambda self: self.operations)
    @rule(which=any_of, force=st.booleans())
    def undo(self, which, force):
        operation = pick(self.operations, which)
        before, after = self.operations[operation]
        touched = [key for key in before | after if before.get(key) != after.get(key)]
        later_work = any(self.texts.get(key) not in (before.get(key), after.get(key)) for key in touched)
        if self.library.history.get(operation).undone_by or (later_work and not force):
            with pytest.raises(Conflict):
                self.library.history.undo(operation, force=force)
        elif touched:
            texts = self.texts | {key: before.get(key) for key in touched}
            self.record(self.library.history.undo(operation, force=force), {k: t for k, t in texts.items() if t})

    @rule()
    def checkpoint(self):
        self.checkpoints[self.library.checkpoints.create().name] = self.texts

    @precondition(lambda self: self.checkpoints)
    @rule(which=any_of)
    def restore(self, which):
        name, checkpoints = pick(self.checkpoints, which), self.library.checkpoints
        if operation := checkpoints.restore(checkpoints.plan_restore(name)):
            self.record(operation, self.checkpoints[name])
        assert self.texts == self.checkpoints[name]

    @rule(lose=st.sampled_from(["nothing", "index.sqlite", "state.sqlite"]))
    def restart(self, lose):
        self.project.close()
        (self.project.root / ".memtui" / lose).unlink(missing_ok=True)
        self.library = self.project.open()

    @invariant()
    def files_and_index_equal_the_model(self):
        self.library.refresh()
        memories = self.library.memories()
        assert {memory.id: self.library.document(memory.id).body for memory in memories} == self.texts
        assert {memory.id: memory.description for memory in memories} == self.texts
        assert set(self.project.files()) == {memory.path for memory in memories if memory.source != "local"}


def test_any_sequence_of_operations_matches_the_model(tmp_path, clock):
    runs = count()
    quick = settings(max_examples=12, stateful_step_count=25, derandomize=True, database=None, deadline=None)
    run_state_machine_as_test(lambda: Curation(Project(tmp_path / str(next(runs)), clock)), settings=quick)
