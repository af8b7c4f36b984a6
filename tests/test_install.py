"""What `make` says before it installs."""

import pytest

from tools import install


@pytest.fixture
def pip_calls(monkeypatch):
    """pip as it answers on a Python that PyBullet has no wheel for."""
    calls = []

    def run(command, **options):
        calls.append(command)
        return install.subprocess.CompletedProcess(command, int("--only-binary" in command))

    monkeypatch.setattr(install.venv, "create", lambda *arguments, **options: None)
    monkeypatch.setattr(install.subprocess, "run", run)
    return calls


def test_a_missing_compiler_is_named_and_nothing_is_installed(pip_calls, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler -pthread")
    assert "the C++ compiler no-such-compiler (apt install g++)" in install.main("env", "dev")
    assert not any("--editable" in command for command in pip_calls)


def test_compiling_is_announced(pip_calls, monkeypatch, capsys):
    monkeypatch.setattr(install, "missing_build_tools", list)
    assert install.main("env", "dev") == 0
    assert "must compile" in capsys.readouterr().out
    assert pip_calls[-1][-2:] == ["--editable", ".[dev]"]
