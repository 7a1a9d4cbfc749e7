import pytest


@pytest.fixture(autouse=True)
def _always(patient_hook):
    pass
