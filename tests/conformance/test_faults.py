"""One suite over every task: faults, NaN, kills and a failing disk."""

import re
import resource
import shutil
import subprocess
from collections import namedtuple
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import trialtree
from benchmarks.pick_place import BEST_GRASP
from tests.desks import SCRIPTED
from tests.kills import SHORT_RUNS, kill_and_resume
from tests.support import COMMAND, LEVER, ROOT, cli, events, slow
from trialtree.core.errors import InputError, StorageError, TreeError, TrialtreeError
from trialtree.launcher.catalogue import DRIVERS, LEARNERS, SKILLS
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.viewer.run_view import RunView
from trialtree.learners.learner import Actor

KINDS = ("timeout", "stall", "nonsense", "disconnect")
MOTIONS = ("_play", "_move_to", "_follow", "_drive", "_crouch", "perform")
BRAKING_SECONDS = 0.3
ARM = {"rig": ROOT / "trees/tidy_up/eval.toml"}
MASKS = {f"rig.{role}.driver": "sim-desk-masks" for role in ("camera", "goal")}
GOOD_GRASP = {f"parameters.{name}.fixed": value for name, value in BEST_GRASP.items()}
"""So that every leaf is reached."""
CASES = {
    "bottle-flip": ("bottle-flip", {}, {}),
    "ball-throw": ("ball-throw", {"config": ROOT / "examples/ball-camera.toml"}, {}),
    "tidy-up": ("tidy-up", {}, {"rig.lanes": 2}),
    "tidy-up's arm": (
        SCRIPTED,
        ARM,
        MASKS
        | {"rig.teacher.driver": "sim-desk-teacher", "learner.order": [0], "most_motions": 1}
        | {"rig.calibration.tolerance": 0.002, "rig.arm.pace": 1},
    ),
    "bicycle": ("bicycle", {}, {"rig.lanes": 2}),
    "table-balance": ("table-balance", {}, {}),
    "putt": ("putt", {"learner": "random"}, {}),
    "pick-place": ("pick-place", {"learner": "random"}, GOOD_GRASP),
}
SCENES = ("putt", "pick-place")
"""Their trials are slow, and their leaves touch no device that they do not declare."""
QUICK = {("bottle-flip", "disconnect"), ("bicycle", "nonsense"), ("table-balance", "timeout")}


@pytest.fixture
def watched(monkeypatch):
    """The stops, and every number that reached an actuator, of the simulated devices."""
    seen = {"devices": [], "stopped": set(), "numbers": []}

    def spy(driver, name, note):
        own = getattr(driver, name)
        monkeypatch.setattr(driver, name, lambda self, *a: (note(self, *a), own(self, *a))[1])

    def note_motion(device, what):
        what = np.array([*what.values()]) if isinstance(what, dict) else what
        parts = vars(what).values() if hasattr(what, "__dict__") else [what]
        seen["numbers"] += [p for p in parts if isinstance(p, float | np.ndarray)]

    for driver in (DRIVERS[name] for name in DRIVERS if name.startswith(("sim-", "scene-"))):
        spy(driver, "connect", seen["devices"].append)
        spy(driver, "stop", seen["stopped"].add)
        for name in filter(lambda name: hasattr(driver, name), MOTIONS):
            spy(driver, name, note_motion)
    return seen


def assert_why_names(run, leaf, role, kind):
    frame = RunView(Path(run)).frame(1, move="why")
    headline, lines = frame["why"]["headline"], frame["why"]["lines"]
    injected = f"A fault was injected: {kind} of the {role} during {leaf}."
    assert injected in lines, run
    lines.remove(injected)
    # The rest is found from what the robot saw, as it would be on a real rig.
    said, lost = " ".join([headline, *lines]), frame["row"]["status"] != "completed"
    if kind == "disconnect" and lost:  # Where a leaf does not touch the device, a later one hears.
        assert f"The device at fault is the {role}." in lines, (run, said)
    elif kind != "nonsense" and lost:
        assert (leaf in headline, f"the {role}" in said) == (True, True), (run, said)
    return lost and leaf in headline and f"the {role}" in said


@pytest.mark.parametrize(
    ("case", "kind"),
    [pair if pair in QUICK else slow(*pair) for pair in product(CASES, KINDS)],
)
def test_a_fault_at_each_leaf_ends_in_recovery_or_a_clean_stop(case, kind, watched):
    task, options, settings = CASES[case]
    options = options | {"trials": 1, "seed": 1}
    reached = {label for label, _ in events(trialtree.run(task, settings=settings, **options).run)}
    devices = list(dict.fromkeys(watched["devices"]))
    with RunFolder.read(next(Path("runs").iterdir())) as folder:
        rig, nodes = folder.spec.settings["rig"], folder.spec.tree.walk()
    roles = [role for role in rig if "driver" in str(rig[role])]
    actuator = next(role for role in roles if DRIVERS[rig[role]["driver"]].moves)
    endings, named = set(), 0
    for label, tag in {node.label: node.tag for node in nodes if not node.children}.items():
        if label not in reached:  # A fault there would never begin.
            continue
        used = [role for role in SKILLS[tag].ROLES if role in roles]
        if not used and case in SCENES and kind != "disconnect":  # Only that outlasts the leaf.
            continue
        for role in used or [actuator]:
            # Another device's stop fails too, which must not keep this one from being stopped.
            stubborn = next((other for other in roles if other != role), None)
            faults = {f"rig.{role}.fault": {"kind": kind, "during": label}}
            faults |= {f"rig.{stubborn}.fault.stop_fails": True} if stubborn else {}
            watched["devices"].clear()
            watched["stopped"].clear()
            out = f"{label}-{role}"
            with suppress(TrialtreeError):
                trialtree.run(task, settings=settings | faults, out=out, **options)
            broken = DRIVERS[rig[stubborn]["driver"]] if stubborn else None
            rest = [device for device in set(watched["devices"]) if type(device) is not broken]
            assert len(set(watched["devices"])) == len(devices)
            assert all(device in watched["stopped"] for device in rest), out
            rest[0].clock._advance(rest[0].clock.now() + BRAKING_SECONDS)
            assert not any(getattr(device, "moving", False) for device in rest), out
            row = next(trialtree.rows(out))
            assert row["status"] == "completed" or row["message"], out
            assert "Error(" not in row["message"], out  # That is how a bug is worded.
            endings.add(row["status"])
            named += assert_why_names(out, label, role, kind)
    assert (endings - {"completed"} and named) or kind == "nonsense"
    assert watched["numbers"]
    assert all(np.isfinite(numbers).all() for numbers in watched["numbers"])


@pytest.mark.slow
def test_a_recovery_branch_meets_the_faults_that_were_asked_for():
    fault = {"kind": "timeout", "during": "Steps/Swing", "rate": 0.5, "from_trial": 4}
    tree = ROOT / "examples/1-recovery/tree.xml"
    run = trialtree.run("bottle-flip", tree=tree, trials=24, settings={"rig.arm.fault": fault}).run
    lost = [r["trial"] for r in trialtree.rows(run) if r["message"] == "the arm: it timed out"]
    assert (min(lost) >= 4, 5 <= len(lost) <= 16) == (True, True)


def test_a_device_that_is_lost_while_a_leaf_waits_names_the_leaf():
    fault = 'rig.camera.fault={kind="disconnect", during="Swing"}'
    said = cli("run", "bottle-flip", "--set", fault).stderr
    assert re.search(r"the camera: .*\n.*during .*throw.xml:\d+: Flip/Throw/Steps/Swing", said)


def test_a_stop_that_fails_is_named():
    done = cli("run", "bottle-flip", "--trials", 1, "--set", "rig.arm.fault.stop_fails=true")
    assert (done.returncode, "the arm did not stop" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("bottle-flip", {"rig.arm.fault.during": "Swng"}, "did you mean 'Swing'"),
        ("bottle-flip", {"rig.arm.fault.kind": "melt"}, "fault.kind: should be 'timeout'"),
        (LEVER, {"rig.lever.fault.kind": "stall"}, "unknown key 'fault'"),
    ],
)
def test_a_fault_that_could_not_happen_is_refused(task, settings, message):
    with pytest.raises(InputError, match=message):
        trialtree.check(task, settings=settings)


@pytest.mark.parametrize(
    ("task", "role", "leaf"),
    [
        ("ball-throw", "goal", "ReadNet"),
        ("bicycle", "bicycle", "Sense"),
        ("table-balance", "level", "RewardTilt"),
        ("tidy-up", "arm", "Look"),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_nan_from_a_sensor_loses_the_trial_and_teaches_nothing(task, role, leaf):
    fault = {f"rig.{role}.fault": {"kind": "nonsense", "during": leaf}}
    result = trialtree.run(task, trials=2, settings=fault)
    assert list(result.statuses) == ["unobserved"]


@pytest.mark.parametrize(
    ("task", "name"),
    [
        *[("bottle-flip", "local-model"), ("ball-throw", "ballistic"), ("tidy-up", "rainbow")],
        *[("bicycle", "ppo"), ("table-balance", "dqn"), ("table-balance", "kernel")],
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_diverged_learner_moves_nothing_and_keeps_its_checkpoint(
    task, name, watched, monkeypatch
):
    settings = {"rig.lanes": 1} | ({"learner.shrink": 4} if name == "dqn" else {})
    run = trialtree.run(task, learner=name, trials=3, settings=settings).run
    good, kind = (run / "learner.safetensors").read_bytes(), LEARNERS[name]
    lesson = "observe" if issubclass(kind, Actor) else "update"

    def diverge(self, _):
        self.restore({n: a * np.nan if a.dtype.kind == "f" else a for n, a in self.state().items()})

    monkeypatch.setattr(kind, lesson, diverge)
    for trials in (4, 6):
        with pytest.raises(TreeError):
            trialtree.resume(run, trials=trials)
    assert (run / "learner.safetensors").read_bytes() == good
    assert watched["numbers"]
    assert all(np.isfinite(numbers).all() for numbers in watched["numbers"])


@pytest.mark.slow
@pytest.mark.parametrize("task", SHORT_RUNS)
def test_kills_at_random_moments_lose_nothing(task):
    landed, _, same = kill_and_resume(task, 0, kills=2, rng=np.random.default_rng(0))
    assert (landed, same) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.2, 1.02], ids=["at once", "as the learner grows"])
def test_a_disk_that_fills_gives_a_message_and_harms_nothing(share, monkeypatch):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * size),) * 2)

    trialtree.run("ball-throw", trials=2, out="run")
    size = Path("run/learner.safetensors").stat().st_size
    command = [COMMAND, "resume", "run", "--trials", "40"]
    # Python would leave truncated .pyc files, which break every later import.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode in (1, 2)
    assert ("Is the disk full?" in done.stderr, "Traceback" in done.stderr) == (True, False)
    trialtree.resume("run", trials=40)
    assert list(trialtree.rows("run")) == list(
        trialtree.rows(trialtree.run("ball-throw", trials=40).run)
    )


def test_no_real_trial_is_begun_that_could_not_be_stored(monkeypatch):
    free, usage = iter([2**30] * 4 + [2**20] * 9), namedtuple("usage", "free")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage(next(free)))
    with pytest.raises(StorageError, match="only 1 MB free"):
        trialtree.run(LEVER, out="run")
    assert [row["status"] for row in trialtree.rows("run")] == ["completed"] * 2
    assert Path("lever.log").read_text().split()[-2:] == ["stop", "disconnect"]


def test_a_truncated_checkpoint_is_named_and_the_trials_can_still_be_read(trained):
    shutil.copytree(trained.run, "run")
    (file := Path("run/learner.safetensors")).write_bytes(cut := file.read_bytes()[:-9])
    done = cli("resume", "run", "--trials", 61)
    assert (done.returncode, "Put back a copy" in done.stderr, file.read_bytes()) == (2, True, cut)
    assert list(trialtree.rows("run")) == list(trialtree.rows(trained.run))
