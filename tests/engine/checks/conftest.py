import pytest

from tests.engine.checks.repository import Repo


@pytest.fixture
def repo(project):
    return Repo(project)
