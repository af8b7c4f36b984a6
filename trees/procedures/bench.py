"""Calibration procedures for any bench: its objects' colours, and where a camera is to an arm."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any, cast

import numpy as np
from scipy.spatial.transform import Rotation

from trialtree.core.errors import InputError, LimitError
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.camera import Camera
from trialtree.drivers.device import Device
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import ENTER
from trialtree.drivers.robots.model import RobotModel, tool_down
from trialtree.drivers.robots.planning import plan_joint_move
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.perception.bench import BenchCalibration
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.camera_to_robot import fit_camera, middle_of
from trialtree.perception.colour_sampling import colour_of_newcomer
from trialtree.perception.finding import finder_for
from trialtree.trees.procedures import Procedure, RigValues, Workbench

SIGHTINGS, MAX_POSES, MAX_DRAWS = 32, 70, 800
SETTLING_SECONDS = 0.3
MIN_HEIGHT = 0.05
"""Metres of room under the tool for an object, which the arm's model knows nothing of."""
MAX_TURN = 1.7
"""Radians from home for any joint."""


def colours(bench: Workbench, camera: str) -> RigValues:
    """Measure the colour of each object that is found by its colour. Nothing moves."""
    objects = cast(BenchCalibration, bench.rig.calibration).objects
    if not (names := [name for name, described in objects.items() if described.colour]):
        raise InputError("the rig has no [calibration.objects.NAME] with a colour to measure")
    values = {}
    for name in names:
        bench.confirm(f"Take the {name} and your hands out of the {camera}'s view.")
        without = bench.photograph(camera)
        bench.confirm(f"Put the {name} in its place, and take your hands away.")
        try:
            colour = colour_of_newcomer(without, bench.photograph(camera))
        except NotSeenError as error:
            raise NotSeenError(f"the {name}: {error}") from None
        values[f"calibration.objects.{name}.colour"] = colour.model_dump()
    return values


def camera_to_robot(bench: Workbench, camera: str) -> RigValues:
    """Measure a camera's lens and pose, from an object that it sees while an arm moves.

    With a fixed camera the arm holds the object. With a camera on the arm it lies on the bench.
    An arm whose settings have `zero_offsets` gets its joints' zeros measured too.
    """
    calibration = cast(BenchCalibration, bench.rig.calibration)
    if not calibration.objects:
        raise InputError("add a small ball under [calibration.objects.ball], to calibrate with")
    before = calibration.cameras.get(camera)
    # A ball looks the same from all sides, so it is offered first.
    names = sorted(calibration.objects, key=lambda name: "ball" not in name)
    name = _choose(bench, "Which small object shall it look at?", names)
    role = _choose(bench, "Which arm?", _roles(bench, Arm))
    arm = bench.rig.device(role, Arm)
    on_tool = bool(before and before.arm)
    if before is None:
        on_tool = bench.choose(f"Where is the {camera}?", {"f": "fixed", "a": "on the arm"}) == "a"

    bench.rig.finish(arm.move_to(arm.model.home))
    gripper = None if on_tool else _take_hold(bench, name)
    where = f"Lay the {name} in the middle of the picture" if on_tool else "Clear the bench"
    bench.choose(f"{where}, and stand clear.", {ENTER: "move the arm"})
    angles, pixels, size = _survey(bench, arm, camera, name, on_tool, gripper)
    bench.rig.finish(arm.move_to(arm.model.home))
    if gripper:
        bench.choose(f"Hold the {name}.", {ENTER: "open the fingers"})
        bench.rig.finish(gripper.open())

    # The first joint's zero cannot be told from the camera's pose, nor the last's from the grasp.
    offsets: Mapping[str, float] | None = getattr(arm.settings, "zero_offsets", None)
    uncertain = range(1, len(arm.model.joint_names) - 1) if offsets is not None else ()
    # Only a calibration with a board gives k2, and its lens is the better one.
    lens = before if before and before.distortion[1] and before.size_px == size else None
    try:
        fit = fit_camera(
            arm.model.forward,
            angles,
            pixels,
            size,
            on_tool=on_tool,
            lens=lens,
            uncertain_zeros=uncertain,
        )
    except NotSeenError as error:
        raise NotSeenError(f"the {camera} and the {name}: {error}") from None
    error_mm = 1000 * np.median(fit.errors)
    bench.confirm(f"{len(pixels)} sightings fit to a median of {error_mm:.1f} mm.")

    rpy = Rotation.from_matrix(fit.mount[:3, :3]).as_euler("xyz", degrees=True)
    table: dict[str, Any] = {
        "size_px": list(size),
        "focal_px": round(fit.intrinsics.focal_px, 2),
        "centre_px": list(fit.intrinsics.centre_px),
        "distortion": np.round(fit.intrinsics.distortion, 5).tolist(),
        "position": fit.mount[:3, 3].round(5).tolist(),
        "rpy_deg": rpy.round(3).tolist(),
    } | ({"arm": role} if on_tool else {})
    values = {f"calibration.cameras.{camera}.{key}": value for key, value in table.items()}
    for joint in uncertain:
        joint_name = arm.model.joint_names[joint]
        offset = (offsets or {}).get(joint_name, 0.0) + float(fit.zero_offsets[joint])
        values[f"{role}.zero_offsets.{joint_name}"] = round(offset, 4)
    return values


def bench_procedures(drivers: Mapping[str, type[Device]]) -> dict[str, Procedure]:
    """Return the procedures for a rig with these drivers: `colours`, and `ROLE-to-robot`."""

    def having(interface: type) -> dict[str, Any]:
        return {role: interface for role, kind in drivers.items() if issubclass(kind, interface)}

    cameras = list(having(Camera)) or ["camera"]
    robot: dict[str, Any] = (having(Arm) or {"arm": Arm}) | having(Gripper)
    procedures = {
        f"{camera}-to-robot": Procedure(
            partial(camera_to_robot, camera=camera),
            robot | {camera: Camera},
            calibration=BenchCalibration,
        )
        for camera in cameras
    }
    first = "camera" if "camera" in cameras else cameras[0]
    procedures["colours"] = Procedure(
        partial(colours, camera=first), {first: Camera}, moves=False, calibration=BenchCalibration
    )
    return procedures


def _roles(bench: Workbench, interface: type) -> list[str]:
    return [role for role, device in bench.rig.devices.items() if isinstance(device, interface)]


def _choose(bench: Workbench, question: str, options: list[str]) -> str:
    if len(options) == 1:
        return options[0]
    choices = {str(number): option for number, option in enumerate(options[:9], 1)}
    return choices[bench.choose(question, choices)]


def _take_hold(bench: Workbench, name: str) -> Gripper | None:
    """Get the object onto the tool. Return the gripper that holds it, if there is one."""
    if not (roles := _roles(bench, Gripper)):
        bench.confirm(f"Tape the {name} to the tip of the tool.")
        return None
    gripper = bench.rig.device(_choose(bench, "Which is its gripper?", roles), Gripper)
    bench.rig.finish(gripper.open())
    bench.rig.finish(bench.operator.load(name))
    bench.rig.finish(gripper.close())
    if not gripper.holding:
        raise NotSeenError(f"the fingers closed on nothing. Hold the {name} between their tips")
    return gripper


def _survey(
    bench: Workbench, arm: Arm, camera: str, name: str, on_tool: bool, gripper: Gripper | None
) -> tuple[Array, Array, tuple[int, int]]:
    """Move about. Return the angles and the object's pixel at each sighting, and the image size."""
    described = cast(BenchCalibration, bench.rig.calibration).objects[name]
    finder, rng = finder_for(name, described), np.random.default_rng(0)
    angles, pixels, spread = [], [], 1.0
    draw = _about_home if on_tool else _over_the_bench

    def visits() -> Iterator[None]:
        for _ in range(MAX_DRAWS):
            if move := _safe_move(arm, draw(arm.model, rng, spread)):
                bench.rig.finish(arm.follow(move))
                yield

    image = bench.photograph(camera)
    for _ in islice(visits(), MAX_POSES):
        bench.rig.sleep(SETTLING_SECONDS)
        image = bench.photograph(camera)
        if gripper and not gripper.holding:
            raise NotSeenError(f"the {name} fell out of the fingers. Fix it there with some tape")
        mask = finder.find(image, name)
        seen = mask is not None and np.count_nonzero(mask) >= described.min_area_px
        if mask is not None and seen and (pixel := middle_of(mask)) is not None:
            angles.append(arm.angles)
            pixels.append(pixel)
            spread = min(1.05 * spread, 1.0)
        else:  # The camera may see less of the bench than the arm reaches.
            spread = max(0.9 * spread, 0.3)
        if len(pixels) == SIGHTINGS:
            break
    return np.array(angles), np.array(pixels), (image.shape[1], image.shape[0])


def _safe_move(arm: Arm, pose: Array) -> Trajectory | None:
    """The move to a pose, unless it is refused, swings wide or low, or leaves no way home."""
    model, pace = arm.model, arm.settings.pace
    try:
        goal = model.inverse(pose, near=model.home)
        moves = [plan_joint_move(model, start, goal, pace) for start in (arm.commanded, model.home)]
        for move in moves:
            arm.check(move)
    except LimitError:
        return None
    paths = np.vstack([move.at(np.linspace(0, move.duration, 20))[0] for move in moves])
    lowest = model.forward(paths)[:, 2, 3].min() - model.settings.bench
    if lowest < 0.9 * MIN_HEIGHT or np.abs(goal - model.home).max() > MAX_TURN:
        return None
    return moves[0]


def _over_the_bench(model: RobotModel, rng: np.random.Generator, spread: float) -> Array:
    """A pose in the space where the arm works, with the tool between down and tilted outward."""
    size = model.working_distance
    ahead, aside = spread * size * rng.uniform((-0.35, -0.6), (0.45, 0.6))
    height = MIN_HEIGHT + spread * size * 0.6 * rng.random() ** 2
    heading = np.arctan2(aside, size + ahead)
    pose = tool_down((size + ahead, aside, 0), heading)
    # The wrist hides an object straight below it from a camera above.
    tilt = Rotation.from_euler("YZ", rng.uniform((0, -1.5), (1.2, 1.5))).as_matrix()
    pose[:3, :3] = pose[:3, :3] @ tilt
    pose = model.base @ pose
    pose[2, 3] = model.settings.bench + height
    return pose


def _about_home(model: RobotModel, rng: np.random.Generator, spread: float) -> Array:
    """A pose near home's, from which a camera on the tool sees much the same."""
    pose = model.forward(model.home)
    pose[:3, 3] += spread * model.working_distance * rng.uniform(-0.2, 0.2, 3)
    turn = rng.uniform(-1, 1, 3) * (0.35 * spread, 0.35 * spread, 0.9)
    pose[:3, :3] = pose[:3, :3] @ Rotation.from_rotvec(turn).as_matrix()
    return pose
