import pytest

import trialtree
from tests.support import bench


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def flip():
    with bench() as rig:
        yield rig


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A finished run of the bottle flip. Do not change it."""
    return trialtree.run("bottle-flip", seed=3, out=tmp_path_factory.mktemp("trained"))
