"""Time and memory at a usual size and at ten times that: python -m benchmarks.scaling [PART]..."""

import logging
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

import trialtree
from benchmarks.common import main
from tests.lessons import BLUE, RED, drawn, use_stand_ins
from tests.sims.scene.scenes import scene
from trialtree.drivers.robots.description import FOLDER
from trialtree.perception.taught import features, finder, judge

Job = Callable[[int], None]
BRACKET = """<link name="bracket{n}"><collision><geometry><box size=".01 .01 .01"/></geometry>
</collision></link><joint name="bracket{n}" type="fixed"><parent link="{parent}"/>
<child link="bracket{n}"/><origin xyz="0 0 {z}"/></joint>"""


def _measure(job: Job, size: int) -> str:
    with TemporaryDirectory() as folder, chdir(folder):
        began = time.process_time()
        job(size)
        seconds = time.process_time() - began
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"  {size}: {seconds:.2f} s, {megabytes:.0f} MB at the peak"


def _compare(job: Job, usual: int) -> None:
    """Each size has a process of its own, forked once a small job has done the imports."""
    logging.disable(logging.WARNING)
    _measure(job, min(usual - 1, 12))
    for size in (usual, 10 * usual):
        with ProcessPoolExecutor(1, get_context("fork")) as alone:
            print(alone.submit(_measure, job, size).result(), flush=True)


def _task(declaration: str, nodes: str) -> str:
    """Write a task that is all arithmetic."""
    Path("task").mkdir()
    Path("task/task.toml").write_text(declaration)
    Path("task/sim.toml").touch()
    tree = f'<BehaviorTree ID="Trial"><Sequence>{nodes}</Sequence></BehaviorTree>'
    Path("task/tree.xml").write_text(f'<root BTCPP_format="4">{tree}</root>')
    return "task"


def _sum_of_squares(count: int) -> str:
    ranges = "".join(f"x{n} = [-1, 1]\n" for n in range(count))
    terms = "".join(f'<Script code="cost += x{n} * x{n}"/>' for n in range(count))
    return _task(
        f'objective.cost = "minimize"\n[parameters]\n{ranges}',
        f'<Propose/><Script code="cost := 0"/>{terms}<Score/><Update/>',
    )


def _trials(count: int) -> None:
    trialtree.run(_sum_of_squares(4), learner="cma-es", trials=count)


def trials() -> None:
    """a declared task of 4 parameters under cma-es"""
    _compare(_trials, 200)


def _earlier_trials(count: int) -> None:
    points = np.random.default_rng(0).uniform(-1, 1, (count, 4))
    table = np.column_stack([points, np.square(points).sum(axis=1)])
    np.savetxt("earlier.csv", table, "%.5f", ",", header="x0,x1,x2,x3,cost", comments="")
    trialtree.run(_sum_of_squares(4), trials=2, from_run="earlier.csv")


def earlier_trials() -> None:
    """rows of a CSV file, from which bayes-opt makes 2 trials"""
    _compare(_earlier_trials, 100)


def _parameters(count: int) -> None:
    trialtree.run(_sum_of_squares(count), learner="random", trials=30)


def parameters() -> None:
    """30 random trials of a declared task, with a node for each parameter"""
    _compare(_parameters, 20)


def _learners(count: int) -> None:
    table = '[learners.l{n}]\nlearner = "cma-es"\nparameters.x{n} = [-1, 1]\nobjective.y{n} = 0\n'
    nodes = (
        '<Propose learner="l{n}"/><Script code="y{n} := x{n}"/>'
        '<Score learner="l{n}"/><Update learner="l{n}"/>'
    )
    declaration, tree = ("".join(t.format(n=n) for n in range(count)) for t in (table, nodes))
    trialtree.run(_task(declaration, tree), trials=30)


def learners() -> None:
    """30 trials of a tree, with cma-es for each learner"""
    _compare(_learners, 4)


def _sweep_the_bench(rig: str, model: str = "ur5e") -> None:
    with scene(rig, model) as bench:
        for trial in (1, 2):
            bench.begin(trial)
            bench.picture()
            bench.go(0, -0.1, 0.1)
            bench.line(0, -0.1, 0.02)
            bench.line(0, 0.1, 0.02)


def _objects(count: int) -> None:
    box = '{{ shape = "box", size = [0.03, 0.03, 0.03], position = [{}, {}] }}'
    places = ((0.08 * (n // 5), 0.07 * (n % 5) - 0.01) for n in range(count))
    _sweep_the_bench(
        "".join(f"world.objects.b{n} = {box.format(*at)}\n" for n, at in enumerate(places))
    )


def objects() -> None:
    """2 trials in which a UR5e looks, and pushes through loose boxes"""
    _compare(_objects, 4)


def _joints(count: int) -> None:
    links = ("shoulder_link", "upper_arm_link", "forearm_link", "wrist_1_link")
    own = (FOLDER / "ur5e.urdf").read_text()
    brackets = "".join(
        BRACKET.format(n=n, parent=links[n % len(links)], z=n / 4000)
        for n in range(count - own.count("<joint "))
    )
    Path("arm.urdf").write_text(own.replace("</robot>", f"{brackets}</robot>"))
    _sweep_the_bench('arm.tool.gripper = "parallel"', str(Path("arm.urdf").resolve()))


def joints() -> None:
    """the same motions by a UR5e's URDF, whose further joints each hold a bracket"""
    _compare(_joints, 9)


def _stand_in(pictures: np.ndarray) -> np.ndarray:
    """Features as wide as DINOv2's. The model itself costs the same for each picture."""
    return np.tile(features.colour_features(pictures), 384 // features.COLOUR_SIZE)


def _compare_lessons(job: Job, usual: int) -> None:
    with pytest.MonkeyPatch.context() as patch:
        use_stand_ins(patch)
        for module in (finder, judge):
            patch.setattr(module, "dinov2", _stand_in)
        _compare(job, usual)


def _marked(count: int) -> None:
    lesson, rng = trialtree.Lesson.create("lesson"), np.random.default_rng(0)
    for seed in range(count):
        red, blue = (
            rng.integers(low, np.add(low, (80, 180))).tolist() for low in ((30, 30), (200, 30))
        )
        number = lesson.add_picture(drawn((RED, *red), (BLUE, *blue), seed=seed))
        lesson.mark(number, "red", [red])
        lesson.mark(number, "blue", [blue])
    for name in ("red", "blue"):
        lesson.finder().find(lesson.picture(1), name)


def marked_pictures() -> None:
    """marking two objects in each picture, and finding them, on stand-in features"""
    _compare_lessons(_marked, 4)


def _labelled(count: int) -> None:
    lesson = trialtree.Lesson.create("lesson")
    for seed in range(count):
        lesson.add_picture(
            drawn((RED, 20 + 20 * (seed % 2), 20), seed=seed, size=(64, 48)), seed % 2 == 0
        )
    for _ in range(5):
        lesson.judge().judge(lesson.picture(1))


def labelled_pictures() -> None:
    """labelling them, and 5 judgements, on stand-in features"""
    _compare_lessons(_labelled, 20)


if __name__ == "__main__":
    main(
        trials,
        earlier_trials,
        parameters,
        learners,
        objects,
        joints,
        marked_pictures,
        labelled_pictures,
    )
