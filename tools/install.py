"""Make a virtual environment, and install Trialtree into it: `install.py FOLDER EXTRAS`.

It needs only the standard library, since the Makefile runs it before anything is installed.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

OLDEST_PYTHON = (3, 11)
QUICKER = "docs/installing.md has quicker ways."


def missing_build_tools() -> list[str]:
    """What this machine lacks to compile an extension for this Python, with Debian's package."""
    missing = []
    for variable, language, package in (("CC", "C", "gcc"), ("CXX", "C++", "g++")):
        program = (os.environ.get(variable) or sysconfig.get_config_var(variable)).split()[0]
        if not shutil.which(program):
            missing.append(f"the {language} compiler {program} (apt install {package})")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append("Python's headers (apt install python3-dev)")
    return missing


def pybullet_must_compile(pip: list[str]) -> bool:
    """Whether PyBullet is neither installed nor offered as a wheel for this Python."""
    wheel = [*pip, "install", "--dry-run", "--no-deps", "--only-binary", "pybullet", "pybullet"]
    return subprocess.run(wheel, capture_output=True).returncode != 0


def main(folder: str, extras: str) -> int | str:
    """Returns pip's exit status, or why nothing was installed."""
    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    if sys.version_info < OLDEST_PYTHON:
        return f"Trialtree needs Python 3.11 or later, not {python}. Try: make PYTHON=python3.11"
    # A PyBullet that this Python already has, such as conda-forge's, saves compiling one.
    venv.create(
        folder, with_pip=True, symlinks=True, system_site_packages=bool(find_spec("pybullet"))
    )
    pip = [str(Path(folder, "bin/python")), "-m", "pip"]
    if pybullet_must_compile(pip):
        notice = f"pip finds no PyBullet wheel for {python} on this machine, so it must compile one"
        if missing := missing_build_tools():
            return f"{notice}. That needs {' and '.join(missing)}. {QUICKER}"
        print(f"{notice}, which takes about ten minutes, once. {QUICKER}", flush=True)
    command = [*pip, "install", "--constraint", "constraints.txt", "--editable", f".[{extras}]"]
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
