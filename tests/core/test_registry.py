import math

import pytest

from trialtree.core.errors import InputError
from trialtree.core.registry import Registry


def test_a_name_is_imported_only_when_it_is_used():
    registry = Registry("number", {"pi": "math:pi", "broken": "no_such_module:thing"})
    assert list(registry) == ["broken", "pi"]
    assert registry["pi"] == math.pi


def test_an_unknown_name_gets_the_nearest_and_the_valid_ones():
    with pytest.raises(InputError, match=r"did you mean 'seven'\? Valid: one, seven"):
        Registry("number", {"one": 1, "seven": 7})["sevn"]


def test_an_installed_package_adds_names_but_replaces_none(tmp_path, monkeypatch):
    package = tmp_path / "extra-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: extra\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[trialtree.numbers]\ne = math:e\none = math:pi\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry = Registry("number", {"one": 1})
    assert (registry["e"], registry["one"]) == (math.e, 1)
