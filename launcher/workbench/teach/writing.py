"""The files of a taught task, whose parameters start at the fitted motion."""

import os
import re
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np
import tomlkit
from matplotlib.figure import Figure

from trialtree.core.files import write_atomically
from trialtree.drivers.arm import Arm
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.robots.demonstration import STILL, Demonstration, SplineFit
from trialtree.drivers.robots.model import RobotModel
from trialtree.drivers.robots.settings import RobotSettings
from trialtree.launcher.config.rigs import BuiltRig
from trialtree.launcher.workbench.teach.recording import partner

SPREAD = 0.15
"""How far a via point may be moved either way, as a fraction of its joint's travel."""
MIN_SPREAD = np.radians(3)
SLOWEST, FASTEST = 1.6, 0.6
"""The duration's range, as factors."""
RELEASE_SPREAD = 0.15

TASK = """\
# The search starts from the motion that was shown, and NAME_3 is a joint's degrees at via point 3.
# Fewer parameters are learned faster: to fix one, replace its table with a number.
# A measured [objective] is learned much faster than a yes or no.
summary = "Improve a motion that was taught."
trials = 50
success = "worked"

[parameters]
{parameters}
"""
TREE = """\
<root BTCPP_format="4">
  <BehaviorTree ID="Trial">
    <Sequence>
      <MoveJoints{arm} angles="{first}"/>
{ready}
      <Propose/>
      <Script code="{durations}"/>
      <PlayMotion{arm} space="joint" durations="{intervals}"{release}
        points="{points}"/>
      <Ask question="Did it work?" yes="{{worked}}"/>
      <Score/>
      <Update/>
    </Sequence>
  </BehaviorTree>
</root>
"""
CONFIRM = '<Confirm request="{}"/>'


def write_task(
    folder: Path,
    rig_file: Path,
    built: BuiltRig,
    arm_role: str,
    shown: Demonstration,
    fit: SplineFit,
) -> int:
    """Write task.toml, tree.xml, sim.toml and fit.png. Return the number of parameters."""
    rig = built.rig
    model = rig.device(arm_role, Arm).model
    gripper_role = partner(arm_role, "gripper")
    has_gripper = isinstance(rig.devices.get(gripper_role), Gripper)
    release = shown.release if has_gripper else None
    parameters = {"duration": (FASTEST * fit.duration, fit.duration, SLOWEST * fit.duration)}
    if release is not None:
        low, high = max(release - RELEASE_SPREAD, 0), min(release + RELEASE_SPREAD, 1)
        parameters["release"] = low, release, high
    rows = _via_rows(model, fit, parameters)

    ready = [CONFIRM.format("Set the scene up, and stand clear.")]
    if release is not None:
        wired = "" if gripper_role == "gripper" else f" gripper={quoteattr(gripper_role)}"
        load = CONFIRM.format("Hold the object between the fingers.")
        ready = [f"<OpenGripper{wired}/>", load, f"<CloseGripper{wired}/>", *ready]
    steps = list(enumerate(np.diff(fit.shares), 1))
    tree = TREE.format(
        arm="" if arm_role == "arm" else f" arm={quoteattr(arm_role)}",
        first=rows[0],
        ready="\n".join(" " * 6 + line for line in ready),
        durations="; ".join(f"t{n} := {share:.4f} * duration" for n, share in steps),
        intervals=";".join(f"{{t{n}}}" for n, _ in steps),
        release="" if release is None else ' release="{release}"',
        points=(";\n" + " " * 16).join(rows),
    )
    lines = [
        f"{name} = {{ range = [{low:.3f}, {high:.3f}], start = {start:.3f} }}"
        for name, (low, start, high) in parameters.items()
    ]
    files = {
        "task.toml": TASK.format(parameters="\n".join(lines)).encode(),
        "tree.xml": tree.encode(),
        "sim.toml": tomlkit.dumps(_simulated_rig(folder, rig_file, built, arm_role)).encode(),
        "fit.png": _picture(model, shown, fit),
    }
    for name, content in files.items():
        write_atomically(folder / name, content)
    return len(parameters)


def _simulated_rig(folder: Path, rig_file: Path, built: BuiltRig, arm_role: str) -> dict[str, Any]:
    """The task's default rig. It is never a real one, which must be named with `--rig`."""
    if built.simulated:
        return {"extends": Path(os.path.relpath(rig_file.resolve(), folder.resolve())).as_posix()}
    settings = built.rig.device(arm_role, Arm).settings
    robot = settings.model_dump(
        mode="json", include=set(RobotSettings.model_fields), exclude_defaults=True
    )
    is_file = Path(settings.model).suffix
    robot["model"] = str(Path(settings.model).resolve()) if is_file else settings.model
    tables: dict[str, Any] = {
        "world": {"name": "scene"},
        "operator": {"driver": "sim-operator"},
        arm_role: {"driver": "scene-arm", **robot},
    }
    if built.rig.device(arm_role, Arm).model.fingers:
        tables[partner(arm_role, "gripper")] = {"driver": "scene-gripper", "arm": arm_role}
    return tables


def _via_rows(
    model: RobotModel, fit: SplineFit, parameters: dict[str, tuple[float, float, float]]
) -> list[str]:
    """Each via point as PlayMotion takes it. Its keys are added to `parameters`.

    The first point stays as it is, and so does a joint that did not move.
    """
    travel = np.ptp(fit.via, axis=0)
    spreads = np.maximum(SPREAD * travel, MIN_SPREAD)
    lows, highs = (model.joint_range.snap(fit.via + side * spreads) for side in (-1, 1))
    slides = model.chain.slides @ model.chain.coupling.astype(bool)
    rows = []
    for point, bounds in enumerate(np.stack([lows, fit.via, highs], axis=-1), 1):
        cells = []
        for joint, name in enumerate(model.joint_names):
            low, start, high = bounds[joint] if slides[joint] else np.degrees(bounds[joint])
            if point == 1 or travel[joint] < 2 * STILL:
                cells.append(f"{start:.3f}")
                continue
            key = f"{re.sub(r'[^A-Za-z0-9_]', '_', name)}_{point}"
            key = key if key[0].isalpha() else f"joint_{key}"
            parameters[key] = low, start, high
            cells.append(f"{{{key}}}")
        rows.append(";".join(cells))
    return rows


def _picture(model: RobotModel, shown: Demonstration, fit: SplineFit) -> bytes:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    began, length, shares = shown.times[0], np.ptp(shown.times), np.linspace(0, 1, 300)
    for joint, name in enumerate(model.joint_names):
        colour = f"C{joint}"
        axes.plot(shown.times, np.degrees(shown.angles[:, joint]), colour, lw=4, alpha=0.25)
        axes.plot(began + shares * length, np.degrees(fit.at(shares)[:, joint]), colour, label=name)
        axes.plot(began + fit.shares * length, np.degrees(fit.via[:, joint]), f"{colour}o")
    if shown.release is not None:
        axes.axvline(began + shown.release * length, color="grey", ls="--", label="release")
    axes.set(xlabel="Seconds of the recording", ylabel="Degrees", title="Shown (pale) and fitted")
    figure.legend(loc="outside right upper")
    figure.savefig(buffer := BytesIO(), format="png")
    return buffer.getvalue()
