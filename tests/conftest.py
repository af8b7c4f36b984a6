from functools import cache

import pytest

import trialtree
from tests.drivers.hardware.board import Board, build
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


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return cache(lambda kind: build(kind, tmp_path_factory.mktemp(kind)))


@pytest.fixture
def mega(programs):
    """The compiled sketch under simavr, with no bootloader to wait for."""
    with Board(programs("simavr")[:-1]) as board:
        yield board


@pytest.fixture
def native(programs):
    """The firmware's logic on this computer, which is lighter."""
    with Board(programs("native")) as board:
        yield board
