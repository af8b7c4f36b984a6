"""Measuring a real run's clips again, with its own calibration or a better one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trialtree.core.errors import InputError
from trialtree.core.layers import Layer, Layers
from trialtree.drivers.video_file import read_video
from trialtree.launcher.config.plan import stored_plan
from trialtree.launcher.config.rig_files import rig_layers
from trialtree.launcher.config.task_folders import TaskSource
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.perception.blobs import NotSeenError


def rescored_rows(
    run: Path, rig: Path | None = None, task: TaskSource | None = None
) -> Iterator[dict[str, Any]]:
    """A row for each trial that kept its clip. The run itself does not change.

    Args:
        run: Its folder.
        rig: A rig file whose calibration to measure with.
        task: The run's task, if that has moved.
    """
    with RunFolder.read(run) as folder:
        plan = stored_plan(folder, task)
        trials = [r.trial for r in folder.store.records() if folder.clip(r.trial.number).exists()]
    if plan.task.rescore is None or not trials:
        raise InputError(
            f"{run}: it has no clips to score. Only a real rig with a camera keeps them"
        )
    given = rig and rig_layers(rig)
    for trial in trials:
        # Without a new calibration, a clip is measured with the one that it was filmed with.
        then = Layer.from_keys(str(run), folder.spec.before(trial.number, "setting"))
        layers = Layers(given or [*plan.layers, then])
        calibration = layers.validate(plan.task.calibration, ("rig", "calibration"))
        flight = [frame for frame in read_video(folder.clip(trial.number)) if frame.time >= 0]
        try:
            values, message = plan.task.rescore(flight, calibration, trial), ""
        except NotSeenError as error:
            values, message = {}, str(error)
        yield {"trial": trial.number, "message": message, **values}
