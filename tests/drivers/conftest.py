from functools import cache

import pytest

from tests.drivers.board import Board, build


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
