"""`trialtree teach`: record a motion, fit it, and write a task whose search starts from it."""

import math
import shlex
from collections.abc import Callable
from pathlib import Path

import numpy as np

from trialtree.core.errors import InputError, LimitError
from trialtree.core.files import claim_folder
from trialtree.drivers.arm import Arm
from trialtree.drivers.robots.demonstration import SplineFit, fit_spline, within_limits
from trialtree.drivers.robots.planning import plan_spline
from trialtree.launcher.workbench.rig import only, open_built_rig
from trialtree.launcher.workbench.teach.recording import load_recording, record, save_recording
from trialtree.launcher.workbench.teach.writing import write_task


def teach(
    folder: Path,
    rig_file: Path,
    *,
    recording: Path | None = None,
    start: float = -math.inf,
    end: float = math.inf,
    tolerance_deg: float = 1.5,
    max_points: int = 8,
    arm_role: str = "arm",
    task: str | None = None,
    output: Callable[[str], None] = print,
) -> SplineFit:
    """Record a motion, and write a task that plays it with each via point as a parameter.

    Args:
        folder: The new task's folder. It must be new or empty.
        rig_file: The rig. If it has a leader arm, that is used. Otherwise the arm goes limp.
        recording: A CSV file to fit instead, without connecting the rig.
        start: The second of the recording at which the motion begins.
        end: The second at which it ends.
        tolerance_deg: The root mean square error that each joint of the fit should stay within.
        max_points: The maximum number of via points.
        arm_role: The arm's role in the rig.
        task: A user's task, which lends its drivers.
        output: Is given each line of the report.
    """
    with open_built_rig(rig_file, task) as built:
        rig = built.rig
        arm = only(rig, {arm_role: Arm}).device(arm_role, Arm)
        model, names = arm.model, arm.model.joint_names
        shown = load_recording(recording, names) if recording else None
        claim_folder(folder, "Choose another folder")
        if shown is None:
            saved = folder / "recording.csv"
            shown = record(rig, arm_role, lambda taken: save_recording(saved, taken, names))
        shown = shown.between(start, end)
        if not len(shown.times):
            raise InputError(f"the recording has nothing between {start:g} and {end:g} s")
        shown = shown.trimmed()
        fit = fit_spline(shown, math.radians(tolerance_deg), max_points)
        fit = within_limits(fit, model, arm.max_pace)
        parameters = write_task(folder, rig_file, built, arm_role, shown, fit)

        shares = (shown.times - shown.times[0]) / np.ptp(shown.times)
        errors = np.degrees(np.sqrt(np.mean((fit.at(shares) - shown.angles) ** 2, axis=0)))
        output(
            f"{len(fit.via)} via points over {fit.duration:.2f} s fit the motion to within "
            f"{errors.max():.1f}° rms ({names[errors.argmax()]}). See {folder / 'fit.png'}."
        )
        if np.degrees(fit.errors.max()) > tolerance_deg:
            output("For a closer fit, allow more --points, or take a part with --start and --end.")
        elif errors.max() > tolerance_deg:
            output("It has been moved inside the joints' limits.")
        if fit.slowing > 1:
            output(f"It is {fit.slowing:.2f} times as slow as it was shown, to be within limits.")
        try:
            arm.check(plan_spline(model, fit.shares * fit.duration, fit.via))
        except LimitError as error:
            output(f"Show it again, or mend the rig. The arm would refuse it as it is: {error}")
        command = shlex.join(["trialtree", "run", str(folder), "--rig", str(rig_file)])
        output(f"The task has {parameters} parameters. To learn them: {command}")
        return fit
