"""What the tidy-up's tests share."""

from contextlib import contextmanager
from itertools import count

import numpy as np
from PIL import Image as Picture

import trialtree
from tests.support import ROOT
from trialtree.core.layers import Layer, Layers
from trialtree.launcher.config.plan import new_plan
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.view import WIDTH, View
from trialtree.sims.desk.episode import DeskEpisode, DeskSettings
from trialtree.trees.task import RIGS
from trialtree.trees.tidy_up import task

SCRIPTED = ROOT / "tests/tasks/scripted_desk"
OTHER_DESK = {"rig.calibration.desk": str(ROOT / "examples/other-desk.toml")}
MUG_DESK = ROOT / "examples/mug-desk.toml"
MASK_RIG, EVAL_RIG = task.folder / "sim.toml", task.folder / "eval.toml"


@contextmanager
def desk_rig(settings=None):
    """The eval rig, with a desk dealt."""
    plan = new_plan("tidy-up", "random", EVAL_RIG, settings=settings)
    with plan.set_up() as setup:
        setup.built.begin_trial(0, 1)
        yield setup.built


def read_desk(path=RIGS / "desk.toml"):
    return Layers([Layer.from_file(path)]).validate(Desk, ())


def jobs(desk, seed=0, **settings):
    rng = np.random.default_rng(seed)
    return (DeskEpisode(desk, DeskSettings(**settings), rng) for _ in count())


def worst_job(desk, seed=0):
    """Everything is there and untidy, but the drawer is shut. The cream is to be put away."""

    def is_worst(job):
        chores = job.chores
        ready = "cabinet" in chores.drawers - chores.ajar and chores.homes.get("cream")
        return ready and job.min_motions == 5 and "box" in chores.uncovered

    return next(filter(is_worst, jobs(desk, seed, crooked_rate=0)))


def always_deal(monkeypatch, make):
    """`make` gets the desk file's measures."""
    monkeypatch.setattr("trialtree.sims.desk.world.DeskEpisode", lambda desk, *_, **__: make(desk))


def true_view(world, layout):
    mask = world.renderer.mask(layout.transforms(), world.true_camera(world.flange, WIDTH))
    return View(mask[None], world.calibration.camera_at(world.flange, WIDTH))


def save_picture(built, role, path):
    Picture.fromarray(built.rig.devices[role].frames(0)[-1].image()[..., ::-1]).save(path)


def play(order, settings=None, rig=None):
    """One desk, on the eval rig by default, with these motions."""
    settings = {"learner.order": order, "most_motions": len(order)} | (settings or {})
    desk = {key: value for key, value in settings.items() if key in OTHER_DESK}
    parent = trialtree.run(SCRIPTED, trials=1, settings={"rig.lanes": 1} | desk).run
    return trialtree.evaluate(parent, trials=1, settings=settings, rig=rig).run
