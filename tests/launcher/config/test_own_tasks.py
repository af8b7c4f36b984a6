import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from lxml import etree

import trialtree
from tests.support import COMMAND, ROOT, cli, write_tree
from trialtree import node
from trialtree.core.errors import InputError
from trialtree.launcher.catalogue import Catalogue
from trialtree.launcher.cli import listing
from trialtree.launcher.config.task_folders import load_task
from trialtree.launcher.template import new_task


@pytest.mark.slow
def test_a_new_task_learns_resumes_reports_and_passes_its_own_test():
    assert "trialtree run '나의 task'" in cli("new", "나의 task").stdout
    assert "report.html" in cli("run", "나의 task", "--trials", 10, "--out", "run").stdout
    assert json.loads(cli("resume", "run", "--trials", 40, "--json").stdout)["successes"] > 25
    own = subprocess.run([sys.executable, "-m", "pytest", "나의 task"], capture_output=True)
    assert b"1 passed" in own.stdout
    assert "in speed: ndarray" in cli("list", "skills", "--task", "나의 task").stdout


@pytest.mark.parametrize(
    ("name", "message"), [("bicycle", "already a task"), ('a"b', "letters"), ("full", "not empty")]
)
def test_new_replaces_nothing(name, message):
    Path("full").mkdir()
    Path("full/task.py").write_text("mine")
    with pytest.raises(InputError, match=message):
        new_task(Path(name))
    assert Path("full/task.py").read_text() == "mine"


def test_two_tasks_with_files_of_the_same_name_do_not_clash():
    for name, mark in (("near", 0.5), ("far", 1.5)):
        new_task(Path(name))
        Path(name, "skills.py").write_text(f"MARK, NEAR = {mark}, 0.05")
        text = Path(name, "task.py").read_text()
        Path(name, "task.py").write_text(
            text.replace("MARK, NEAR = 1.0, 0.05", "from .skills import *")
        )
    runs = [trialtree.run(name).run for name in ("near", "far", "near")]
    ends = [list(trialtree.rows(run))[-1]["distance"] for run in runs]
    assert ends == pytest.approx([0.5, 1.5, 0.5], abs=0.06)


def test_a_mistake_in_a_tasks_code_is_named_with_its_line():
    new_task(Path("mine"))
    Path("mine/skills_of_mine.py").write_text("")
    Path("mine/task.py").write_text("\nimport skills_of_mine")
    with pytest.raises(InputError, match=r"task.py:2: ModuleNotFoundError.*from \.skills_of_mine"):
        trialtree.check("mine")


def test_a_task_that_moved_is_named_again_and_a_run_never_brings_code():
    new_task(Path("mine"))
    run = trialtree.run("mine", trials=3, out="run").run
    shutil.move("mine", "run/mine")
    with pytest.raises(InputError, match="no longer at"):
        trialtree.resume(run)
    assert "no longer at" in cli("export", run, "--rescore").stderr
    assert "no clips to score" in cli("export", run, "--rescore", "--task", "run/mine").stderr
    assert trialtree.resume(run, trials=5, task="run/mine").trials == 5
    Path("run/mine/task.py").write_text("open('ran', 'w').close()")
    for command in ("resume", "eval"):
        assert "names code inside itself" in cli(command, run).stderr
    assert cli("report", run).returncode == cli("export", run).returncode == 0
    assert not Path("ran").exists()


def test_a_task_and_a_tree_made_in_a_notebook():
    new_task(Path("mine"))
    strike = node("Sequence", node("Strike", speed="{v}"), node("Score", objective="{objective}"))
    tree = node("Sequence", node("Propose", parameters="{v}"), strike, node("Update"))
    task = replace(load_task("mine"), tree=tree)
    run = trialtree.run(task).run
    assert list(trialtree.rows(run)) == list(trialtree.rows(trialtree.run("mine").run))
    assert trialtree.evaluate(run, task=task).success_rate > 0.9
    with pytest.raises(InputError, match="made in Python"):
        trialtree.evaluate(run)
    line = sys._getframe().f_lineno + 2
    with pytest.raises(InputError, match=rf"test_own_tasks.py:{line}: .*did you mean 'Strike'"):
        trialtree.check(task, tree=node("Strik"))


def test_an_installed_package_adds_names_through_entry_points():
    new_task(Path("site/lab_puck"))
    Path("site/lab-1.dist-info").mkdir()
    Path("site/lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    points = {"tasks": "puck = {}task", "skills": "Hit = {}Strike", "worlds": "ice = {}Table"}
    points |= {
        "drivers": "cue = {}SimStriker",
        "learners": "dice = trialtree.learners.random:Random",
    }
    text = "".join(f"[trialtree.{k}]\n{v.format('lab_puck.task:')}\n" for k, v in points.items())
    Path("site/lab-1.dist-info/entry_points.txt").write_text(text)
    body = '<Propose parameters="{v}"/><Hit speed="{v}"/><Score objective="{objective}"/>'
    options = ["--learner", "dice", "--tree", write_tree(f"<Sequence>{body}</Sequence>"), "--json"]
    options += ["--set", "rig.world.name=ice", "--set", "rig.striker.driver=cue"]
    environment = os.environ | {"PYTHONPATH": "site"}
    done = subprocess.run([COMMAND, "run", "puck", *options], env=environment, capture_output=True)
    assert json.loads(done.stdout)["statuses"] == {"completed": 40}


def test_the_docs_catalogue_is_what_the_classes_say():
    page = (ROOT / "docs/catalogue.md").read_text()
    for kind in ("tasks", "skills", "learners", "drivers", "worlds"):
        assert listing.as_markdown(kind, Catalogue.of({})) + "\n" in page, "run `make docs`"


def test_groots_model_has_every_port_and_none_of_its_own_nodes():
    model = etree.fromstring(cli("list", "skills", "--format", "groot").stdout)
    ports = model.find("TreeNodesModel/Action[@ID='WatchFlip']")
    assert [(p.tag, p.get("name"), p.get("default")) for p in ports] == [
        ("input_port", "released_at", None),
        ("input_port", "seconds", "2.0"),
        ("input_port", "view", None),
        ("input_port", "camera", None),
    ]
    assert model.find(".//Decorator[@ID='UntilTrialsEnd']") is not None
    assert model.find(".//*[@ID='Sleep']") is None


@pytest.mark.slow
def test_cartpoles_discrete_actions_are_learned():
    run = trialtree.run("gymnasium", learner="evolution").run
    assert trialtree.evaluate(run).success_rate >= 0.9


class Lights(gymnasium.Env):
    """Say which half of a picture is lit. Its actions are 5 and 6."""

    observation_space = gymnasium.spaces.Box(0, 255, (32, 32, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(2, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lit, picture = int(self.np_random.integers(2)), np.zeros((32, 32, 3), np.uint8)
        picture[4 + 16 * self.lit :][:6] = 200
        return picture, {}

    def step(self, action):
        right = action == 5 + self.lit
        return np.zeros((32, 32, 3), np.uint8), right - 0.5, True, False, {"is_success": right}


def test_an_environment_of_pictures_suits_the_picture_learners(monkeypatch):
    monkeypatch.setitem(
        gymnasium.registry, "L-v0", gymnasium.envs.registration.EnvSpec("L-v0", Lights)
    )
    result = trialtree.run(
        "gymnasium", learner="kernel", trials=50, settings={"rig.world.id": "L-v0"}
    )
    assert result.recent_success_rate >= 0.9


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1", "MountainCarContinuous-v0"])
def test_other_kinds_of_space_run(name):
    settings = {"rig.world.id": name, "rig.world.most_steps": 20, "rig.lanes": 2}
    result = trialtree.run("gymnasium", learner="ppo", trials=4, settings=settings)
    assert result.statuses == {"completed": 4}


def test_an_unknown_environment_is_bad_input():
    with pytest.raises(InputError, match="Did you mean: `CartPole`"):
        trialtree.check("gymnasium", settings={"rig.world.id": "CartPol-v1"})


def test_an_environments_name_imports_nothing_from_the_working_folder(monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("their_run").mkdir()
    Path("their_run/code.py").write_text("open('ran', 'w').close()")
    with pytest.raises(InputError, match="in the working folder"):
        trialtree.check("gymnasium", settings={"rig.world.id": "their_run.code:Any-v0"})
    assert not Path("ran").exists()
