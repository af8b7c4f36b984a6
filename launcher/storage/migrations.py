"""Making an earlier release's stored settings mean today what they meant then."""

from copy import deepcopy
from typing import Any


def upgraded_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a run's settings, with those added since set to what was then implied.

    A run stores every setting, so one that it lacks was added after it was made.
    """
    settings = deepcopy(stored)
    world = settings.get("rig", {}).get("world", {})
    if world.get("name") == "gymnasium":
        world.setdefault("action_limit", 1.0)  # Unbounded actions used to be held to this.
    if world.get("name") == "table":
        world.setdefault("variation", 0.0)  # The table and the grip used to be always the same.
    gripper = settings.get("rig", {}).get("gripper", {})
    if gripper.get("driver") == "sim-desk-gripper":
        gripper.pop("slip_rate", None)  # Friction now decides whether a grasp slips.
    return settings
