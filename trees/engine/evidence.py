"""What is recorded of a failure, so that the viewer can trace it without the task's code."""

from typing import Any
from weakref import WeakKeyDictionary

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.decorators import FailureIsSuccess, Inverter

from trialtree.core.errors import DeviceError
from trialtree.skills.ledger import Fact
from trialtree.skills.skill import Skill
from trialtree.trees.engine.controls import Control, KeepRunning, Selector, Timeout, walk

Evidence = dict[str, Any]
CATCHERS = (FailureIsSuccess, Inverter, KeepRunning)
"""The decorators under which a failure is a way to steer, as it is under a Fallback."""
_places: WeakKeyDictionary[Behaviour, tuple[bool, bool]] = WeakKeyDictionary()


def evidence(behaviour: Behaviour, error: BaseException | None = None) -> Evidence:
    """Return what is known of a node's failure, or of the `error` that ended the pass in it.

    Returns:
        Those of these that apply. "fatal": an error ended the pass. "stopped": that was a request
        to stop. "device": the role at fault. "uses": the leaf's roles. "routine": it is a check by
        which the tree picks a branch. "aborts": it cuts a decision's motions short. "inside":
        the failures within a learned step, each with a "path" and a "message" too.
    """
    found: Evidence = {}
    if isinstance(behaviour, Skill) and behaviour.failures_inside:
        found["inside"] = list(behaviour.failures_inside)
    if error is not None:
        fault = error if isinstance(error, DeviceError) else error.__cause__
        waiting = behaviour.waiting_for if isinstance(behaviour, Skill) else None
        found |= {"fatal": True, "stopped": not isinstance(error, Exception)}
        if isinstance(fault, DeviceError):
            found["device"] = fault.role
        elif isinstance(error, Exception):
            found["device"] = waiting
        if isinstance(behaviour, Skill) and (leaf := behaviour.leaf_inside):
            message = str(error).rpartition(f"{leaf.location}: ")[2]
            inner = evidence(leaf, error) | {"path": leaf.path, "message": message}
            found["inside"] = [*found.get("inside", ()), inner]
    elif behaviour.status is not Status.FAILURE:
        return found
    elif isinstance(behaviour, Timeout):
        found["device"] = behaviour.waited_for
    if isinstance(behaviour, Skill):
        found["uses"] = [behaviour.role(own) for own in behaviour.ROLES]
    if behaviour not in _places:
        _places[behaviour] = _place(behaviour)
    is_check, moves = _places[behaviour]
    found["aborts"] = moves and _carries_out_decision(behaviour)
    if error is None:
        failure = behaviour.failure if isinstance(behaviour, Skill) else None
        if failure and failure.device:
            found["device"] = failure.device
        found["routine"] = is_check and not (failure and (failure.status or failure.device))
    return {name: value for name, value in found.items() if value or name == "routine"}


def _carries_out_decision(node: Behaviour) -> bool:
    """Whether the trial's outcome is at stake, as it is not in setting up or in tidying away."""
    if not isinstance(node, Skill | Control):
        return False
    facts, opened = node.context.ledger.facts, node.context.ledger.open
    is_step = isinstance(node, Skill) and node.failures_inside
    return Fact.STORED not in facts and bool(Fact.DECIDED in facts or opened or is_step)


def _place(node: Behaviour) -> tuple[bool, bool]:
    """Return whether a node stands as a check, and whether its branch moves the robot.

    Its branch is what the tree gives up when it fails. A check is at the head of a branch, before
    any motion, and uses no device unless it only reads one and is the whole branch.
    """
    branch = node
    while (parent := branch.parent) and not _catches(parent, branch):
        branch = parent
    nodes = list(walk(branch))
    moving = [place for place, each in enumerate(nodes) if _moves(each)]
    before_motion = not moving or nodes.index(node) < moving[0]
    uses_devices = isinstance(node, Skill) and bool(node.ROLES) and node is not branch
    is_check = bool(branch.parent) and before_motion and not uses_devices
    return is_check and not isinstance(node, Timeout), bool(moving)


def _catches(parent: Behaviour, child: Behaviour) -> bool:
    has_alternative = isinstance(parent, Selector) and child is not parent.children[-1]
    return has_alternative or isinstance(parent, CATCHERS)


def _moves(node: Behaviour) -> bool:
    if not isinstance(node, Skill):
        return False
    devices = node.context.rig.devices
    wired = ((own, devices.get(node.role(own))) for own in node.ROLES)
    return any(device and node.commands(own, device.__class__) for own, device in wired)
