"""The docs' commands, page by page, as a new user would type them."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from tests.support import COMMAND, ROOT
from trialtree.launcher.cli import app
from trialtree.launcher.cli.task_commands import SHORTCUTS, task_app

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHORTENED = {
    r"trialtree (run|eval) ": "--trials 2",
    r"trialtree segmenter (train|fine)": "--steps 3",
}


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page, language):
    lines = (line.strip() for block in blocks(page, language) for line in block.splitlines())
    return [line.partition(" #")[0].strip() for line in lines if line.startswith("trialtree ")]


@pytest.mark.manual
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=lambda p: p.name
)
def test_what_a_page_shows_runs(page):
    """Whole, but for a long run, whose length is cut."""
    Path("examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": f"{COMMAND.parent}:{os.environ['PATH']}"}
    steps = []
    for command in commands(page, "sh"):
        cuts = [cut for start, cut in SHORTENED.items() if re.match(start, command)]
        steps.append(["bash", "-c", " ".join([command, *cuts])])
    steps += [[sys.executable, "-c", code] for code in blocks(page, "python")]
    for step in steps:
        done = subprocess.run(step, env=environment, capture_output=True, text=True, input="")
        assert done.returncode == 0, (step[-1], done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_that_need_a_robot_or_a_person_parse_and_links_lead_somewhere(page):
    for line in commands(page, "console"):
        command, words = typer.main.get_command(app), shlex.split(line)[1:]
        if words[0] in SHORTCUTS:
            command = typer.main.get_command(task_app(SHORTCUTS[words[0]][0]))
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("trialtree", words).params
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)(.*?)\)", page.read_text())
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_code_that_a_page_quotes_from_a_file_is_in_that_file():
    """An excerpt's fence names its file. A line of three dots stands for lines left out."""
    fence = r'^```\w+ title="(.*?)"\n(.*?)```'
    excerpts = [e for page in PAGES for e in re.findall(fence, page.read_text(), re.S | re.M)]
    assert excerpts
    for file, excerpt in excerpts:
        for part in re.split(r"^ *\.\.\.\n", excerpt, flags=re.M):
            assert part.strip("\n") in (ROOT / file).read_text(), file
