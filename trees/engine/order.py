"""A static check of every path through a tree, for any on which a trial would be stored falsely."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from inspect import isgeneratorfunction
from itertools import compress

from trialtree.core.keys import bare, key_of, keys_in, parts_of
from trialtree.core.registry import Registry
from trialtree.core.script.syntax import Script
from trialtree.drivers.device import Device
from trialtree.skills import scripts
from trialtree.skills.flow import AlwaysFailure, AlwaysSuccess, GiveUp
from trialtree.skills.learning import LearnerSkill
from trialtree.skills.ledger import (
    DECIDING,
    START,
    TEACHING,
    Facts,
    Stage,
    Step,
    after_failure,
    is_motion,
)
from trialtree.skills.skill import Skill
from trialtree.trees.engine import controls, dataflow
from trialtree.trees.engine.dialect import CONDITIONS, CONTROLS, PRECONDITIONS
from trialtree.trees.engine.node import Node

NEVER: Facts = frozenset()
"""The empty set of facts, which stands for a place that no path reaches."""
Mistake = tuple[Node, str]


class Wiring:
    """The skills of a checked tree, and the way from a learner's decision to the actuators.

    Attributes:
        steps: The step of each leaf that has a part in the trial, by the leaf's path.
        executes: The learners whose decisions count as tried only once an EXECUTE step has begun.
            Not so if a Switch or a precondition reads one, since an option may be to do nothing.
    """

    def __init__(
        self, tree: Node, skills: Registry[type[Skill]], drivers: Mapping[str, type[Device]]
    ) -> None:
        self.tree, self.skills, self._drivers = tree, skills, drivers
        self.leaves = [node for node in tree.walk() if node.tag not in CONTROLS]
        self.steps: dict[str, Step] = {}
        # Two keys get one number if they are worked out from the decision in the same way.
        self._numbers: dict[object, int] = {}
        self._derived: dict[str | None, int] = {}
        # The learners whose decisions each number comes from. One without a name is "".
        self._origins: dict[int, set[str]] = {}
        deciding = [leaf for leaf in self.leaves if skills[leaf.tag].STAGE in DECIDING]
        everyone = {self._learner(leaf) for leaf in deciding}
        for node in tree.walk():
            if node.tag not in CONTROLS:
                self._trace_ports(node, everyone)
            self._trace_scripts(node)
        switched = self._learners_behind(key for node in tree.walk() for key in self._choices(node))
        executing = (step for step in self.steps.values() if step.stage is Stage.EXECUTE)
        self.executes = frozenset(n for s in executing for n in s.learners or [""]) - switched

    def _trace_ports(self, leaf: Node, everyone: set[str]) -> None:
        """Give a leaf its step, and note the outputs that it works out from a decision."""
        skill, stage = self.skills[leaf.tag], self.skills[leaf.tag].STAGE
        given = [parts_of(leaf.attributes.get(port, "")) for port in skill.INPUT_PORTS]
        inputs = tuple(tuple(self._derived.get(key_of(p), p) for p in parts) for parts in given)
        roles = tuple(dataflow.wired_roles(leaf, skill).values())
        number = self._number(leaf.path if skill.REPEATABLE else leaf.tag, inputs, roles)
        behind = self._learners_behind(key_of(part) for parts in given for part in parts)
        if stage is None and behind and self.commanded(leaf):
            stage = Stage.EXECUTE
        learners = (behind or everyone) if stage in (None, Stage.EXECUTE) else {self._learner(leaf)}
        if stage in DECIDING or (stage is None and behind):
            for port in skill.OUTPUT_PORTS:
                for index, key in enumerate(keys_in(leaf.attributes.get(port, ""))):
                    self._derive(key, self._number(number, port, index), learners)
        if stage:
            needs = bool(everyone) and stage in (Stage.EXECUTE, *TEACHING) and skill.NEEDS_DECISION
            self.steps[leaf.path] = Step(stage, number, needs, tuple(sorted(learners - {""})))

    def _trace_scripts(self, node: Node) -> None:
        """Note the keys that a node's scripts work out from a decision."""
        for script in dataflow.scripts(node, self.skills).values():
            for assignment in script.assignments:
                read = Script((assignment,)).reads
                if assignment.operator == "=":
                    read = Script(assignment.operands).reads
                if behind := self._learners_behind(read):
                    number = self._number(assignment, *map(self._derived.get, read))
                    self._derive(assignment.value, number, behind)

    def _choices(self, node: Node) -> list[str]:
        """Return the keys by which a node chooses what to run."""
        own = dataflow.scripts(node, self.skills).items()
        tests = [script for name, script in own if name in (*PRECONDITIONS, "if")]
        return keys_in(node.attributes.get("case", "")) + [k for test in tests for k in test.reads]

    def _number(self, *identity: object) -> int:
        return self._numbers.setdefault(identity, len(self._numbers))

    def _derive(self, key: str, number: int, learners: set[str]) -> None:
        self._derived[key], self._origins[number] = number, learners

    def _learners_behind(self, keys: Iterable[str | None]) -> set[str]:
        """Return the learners from whose decisions any of these keys is worked out."""
        numbers = (self._derived[key] for key in keys if key in self._derived)
        return {learner for number in numbers for learner in self._origins[number]}

    def _learner(self, leaf: Node) -> str:
        """The name of the learner that a leaf asks or teaches, or "" if it gives none."""
        named = issubclass(self.skills[leaf.tag], LearnerSkill)
        return leaf.attributes.get("learner", "") if named else ""

    def commanded(self, node: Node) -> list[str]:
        """Return the roles that a node itself commands."""
        return dataflow.commanded_roles(node, self.skills, self._drivers)

    def staged(self, node: Node, stages: Iterable[Stage] = Stage) -> list[Node]:
        """Return the leaves at or under a node that have one of these stages."""
        steps = ((leaf, self.steps.get(leaf.path)) for leaf in node.walk())
        return [leaf for leaf, step in steps if step and step.stage in stages]

    def waits(self, node: Node) -> bool:
        """Whether a skill at or under a node may take longer than a tick."""
        tags = {each.tag for each in node.walk()} - CONTROLS.keys()
        return any(isgeneratorfunction(self.skills[tag].run) for tag in tags)


def order_mistakes(wiring: Wiring, learns: bool) -> list[Mistake]:
    """Each node at which a trial could be recorded or taught falsely, and how.

    Args:
        wiring: A tree that has no other mistakes.
        learns: Whether the learner has anything to gain from being taught.
    """
    paths = _PathAnalysis(wiring)
    paths.follow(wiring.tree, START)
    found = [(node, text) for text, node in paths.mistakes.items()]
    found += [*_restarts(wiring), *_overwritten_proposals(wiring)]
    for deciding, teaching, skill in (
        (Stage.PROPOSE, Stage.UPDATE, "Update"),
        (Stage.ACT, Stage.OBSERVE, "Observe"),
    ):
        for (stage, learners), leaf in paths.reached.items() if learns else ():
            if stage is deciding and (teaching, learners) not in paths.reached:
                missing = f'<{skill} learner="{learners[0]}"/>' if learners else skill
                text = f"its decision is never taught, so nothing would be learned: add {missing}"
                found.append((leaf, text))
    return found


def _overwritten_proposals(wiring: Wiring) -> Iterator[Mistake]:
    proposers = wiring.staged(wiring.tree, [Stage.PROPOSE])
    writes = [
        (node, w) for node in wiring.tree.walk() for w in dataflow.writes(node, wiring.skills)
    ]
    proposed = [node in proposers and write.attribute not in CONDITIONS for node, write in writes]
    proposals = {write.key for _, write in compress(writes, proposed)}
    for (node, write), is_proposal in zip(writes, proposed, strict=True):
        if write.key in proposals and not is_proposal:
            what = f"the output {write.attribute!r} would overwrite the proposal that is recorded"
            yield node, f"{what}, {{{bare(write.key)}}}. Write another key"


def _built_as(node: Node) -> object:
    """What a control node is built as, which is the same for all of its names."""
    return CONTROLS[node.tag].builds if node.tag in CONTROLS else None


def _is_reactive(node: Node) -> bool:
    fixed = CONTROLS[node.tag].fixed if node.tag in CONTROLS else {}
    return bool(node.children) and {**node.attributes, **fixed}.get("memory") == "false"


def _restarts(wiring: Wiring) -> Iterator[Mistake]:
    """Yield each commanding leaf that a reactive node would restart at every tick."""
    for node in filter(_is_reactive, wiring.tree.walk()):
        last_waiting = max((n for n, c in enumerate(node.children) if wiring.waits(c)), default=0)
        for child in node.children[:last_waiting]:
            for leaf in _unguarded(child, _built_as(node)):
                if roles := wiring.commanded(leaf):
                    yield (
                        leaf,
                        f"{node.label} would have it command the {roles[0]} again at every tick, "
                        f"restarting {node.children[last_waiting].label} for ever. Put a condition "
                        "in front of it, or use a node that is not reactive",
                    )


def _unguarded(node: Node, kind: object) -> Iterator[Node]:
    """The leaves that have surely run whenever a composite of this kind gets past the node."""
    own = _built_as(node)
    if own is controls.Precondition or not node.attributes.keys().isdisjoint(PRECONDITIONS):
        return
    if not node.children:
        yield node
    elif own in (kind, controls.Parallel, controls.Timeout, "PassThrough"):
        for child in node.children:
            yield from _unguarded(child, kind)
    elif own is not controls.Switch:
        yield from _unguarded(node.children[0], kind=None)


@dataclass(frozen=True)
class _Exits:
    """For each way in which a node can leave a tick, the facts that may then hold."""

    success: Facts = NEVER
    failure: Facts = NEVER
    running: Facts = NEVER
    skipped: Facts = NEVER

    def __or__(self, other: "_Exits") -> "_Exits":
        return _Exits(
            self.success | other.success,
            self.failure | other.failure,
            self.running | other.running,
            self.skipped | other.skipped,
        )

    def inverted(self, when: bool = True) -> "_Exits":
        """Return these exits with success and failure swapped, if `when` is true."""
        return replace(self, success=self.failure, failure=self.success) if when else self


DECORATOR_EFFECTS: dict[object, Callable[[_Exits], _Exits]] = {
    "Inverter": _Exits.inverted,
    "FailureIsSuccess": lambda ends: replace(
        ends, success=ends.success | ends.failure, failure=NEVER
    ),
    "SuccessIsFailure": lambda ends: replace(
        ends, success=NEVER, failure=ends.success | ends.failure
    ),
    controls.Timeout: lambda ends: ends | _Exits(failure=after_failure(ends.running)),
}


def _with_preconditions(node: Node, facts: Facts, own: _Exits) -> _Exits:
    """Add the exits that a node takes in place of running, if a script says so."""
    if node.tag == "Precondition":
        own |= _Exits(**{node.attributes.get("else", "FAILURE").lower(): facts})
    instead = {
        "_successIf": _Exits(success=facts),
        "_failureIf": _Exits(failure=facts),
        "_skipIf": _Exits(skipped=facts),
        "_while": _Exits(skipped=facts | after_failure(own.running)),
    }
    return reduce(_Exits.__or__, (instead[name] for name in instead.keys() & node.attributes), own)


class _PathAnalysis:
    """A data-flow analysis. Any skill may fail, and any that waits may be halted."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._known: dict[tuple[int, Facts], _Exits] = {}
        self.mistakes: dict[str, Node] = {}
        """Where each was first met. The later places follow from that one."""
        self.reached: dict[tuple[Stage, tuple[str, ...]], Node] = {}
        """The first leaf of each stage, for each named learner."""

    def follow(self, node: Node, facts: Facts) -> _Exits:
        """Return how a node can end, if these facts may hold when it starts."""
        if facts and (id(node), facts) not in self._known:
            self._known[id(node), facts] = _with_preconditions(
                node, facts, self._follow(node, facts)
            )
        return self._known.get((id(node), facts), _Exits())

    def _follow(self, node: Node, facts: Facts) -> _Exits:
        if (kind := _built_as(node)) is None:
            return self._leaf(node, facts)
        if kind in (controls.Sequence, controls.Selector):
            return self._sequence(node, facts, on_failure=kind is controls.Selector)
        if kind is controls.Parallel:
            return self._parallel(node, facts)
        if kind in (controls.Retry, "FailureIsRunning"):
            return self._loop(node, facts, on_failure=True)
        if kind in (
            controls.Repeat,
            controls.KeepRunning,
            controls.UntilTrialsEnd,
            "SuccessIsRunning",
        ):
            return self._loop(node, facts, on_failure=False)
        ends = reduce(_Exits.__or__, (self.follow(child, facts) for child in node.children))
        if kind is controls.Delay:
            return ends | _Exits(running=facts)
        return DECORATOR_EFFECTS[kind](ends) if kind in DECORATOR_EFFECTS else ends

    def _leaf(self, leaf: Node, facts: Facts) -> _Exits:
        skill, after = self._wiring.skills[leaf.tag], facts
        if step := self._wiring.steps.get(leaf.path):
            self.reached.setdefault((step.stage, step.learners), leaf)
            after = step.after(facts)
            if objection := step.objection(facts):
                self.mistakes.setdefault(f"on some path, it {objection}", leaf)
        return _Exits(
            NEVER if skill in (AlwaysFailure, GiveUp) else after,
            NEVER
            if skill in (AlwaysSuccess, scripts.Script, scripts.SetBlackboard)
            else after_failure(facts),
            facts if self._wiring.waits(leaf) else NEVER,
        )

    def _sequence(self, node: Node, facts: Facts, on_failure: bool) -> _Exits:
        """Analyse a Sequence, or with `on_failure` a Fallback, which is its mirror image."""
        # What held when a later child was running, and so holds when an earlier one is run again.
        later = [NEVER] * len(node.children)
        while True:
            onward, stopped, waits, all_skipped = facts, _Exits(), [], True
            for child, rerun in zip(node.children, later, strict=True):
                first = self.follow(child, onward).inverted(on_failure)
                again = self.follow(child, rerun).inverted(on_failure)
                both = first | again
                stopped |= _Exits(NEVER, both.failure, both.running)
                waits.append(both.running)
                # An earlier child that waits halts the later one, which then starts afresh.
                ends = both if again.running else first
                onward, all_skipped = (
                    ends.success | ends.skipped,
                    all_skipped and bool(ends.skipped),
                )
                if on_failure:
                    # A recovery branch may try again. If the first try got through, the run stops.
                    onward = frozenset(f for f in onward if not is_motion(f) or f in facts)
            grown = [held.union(*waits[n + 1 :]) for n, held in enumerate(later)]
            if grown == later or not _is_reactive(node):
                skipped = onward if all_skipped else NEVER
                return (stopped | _Exits(onward, skipped=skipped)).inverted(on_failure)
            later = grown

    def _loop(self, node: Node, facts: Facts, on_failure: bool) -> _Exits:
        """Analyse a Repeat, or with `on_failure` a Retry, by iterating to a fixed point."""
        times = next(iter(dataflow.plain_attributes(node).values()), "-1")
        count = controls.FOREVER if key_of(times) else float(times)
        [child] = node.children
        if count == 0:
            return _Exits(facts).inverted(on_failure)
        ends = self.follow(child, facts).inverted(on_failure)
        if count == 1:
            return ends.inverted(on_failure)
        while (more := ends | self.follow(child, ends.success).inverted(on_failure)) != ends:
            ends = more
        return (ends | _Exits(running=ends.success)).inverted(on_failure)

    def _parallel(self, node: Node, facts: Facts) -> _Exits:
        branches = [leaves for child in node.children if (leaves := self._wiring.staged(child))]
        ordered = self._wiring.staged(node, [Stage.DRAW, *DECIDING, *TEACHING])
        if ordered and len(branches) > 1:
            leaf = ordered[0]
            other = next(leaves[0] for leaves in branches if leaf not in leaves)
            text = f"it runs in parallel with {other.label} (line {other.line}), in no set order"
            self.mistakes.setdefault(text, leaf)
        # Apart from those, the branches' steps have the same effect in any order.
        onward, midway, waits, all_skipped = facts, facts, False, True
        for child in node.children:
            ends = self.follow(child, onward or midway)
            onward, waits = onward and ends.success | ends.skipped, waits or bool(ends.running)
            midway |= ends.success | ends.failure | ends.running | ends.skipped
            all_skipped = all_skipped and bool(ends.skipped)
        count = node.attributes.get("success_count", "-1")
        needs_all = node.attributes.get("policy") != "success_on_one" and count == "-1"
        running, skipped = (midway if possible else NEVER for possible in (waits, all_skipped))
        return _Exits(onward if needs_all else midway, midway, running, skipped)
