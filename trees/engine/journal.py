"""What a tree did in one pass: an event whenever a node waits, ends, is skipped or is halted."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard
from py_trees.common import Status

from trialtree.core.config import Config
from trialtree.core.sights import Segmentation, Sight
from trialtree.skills.context import Context
from trialtree.skills.ledger import Stage
from trialtree.skills.skill import Skill
from trialtree.skills.stepping import Act
from trialtree.skills.wiring import Wired
from trialtree.trees.engine.endings import UNKNOWN, Endings
from trialtree.trees.engine.evidence import evidence
from trialtree.trees.engine.notes import Note as Note
from trialtree.trees.engine.notes import of_lane, plain, port_text, port_value

HALTED, RUNNING, SUCCESS, FAILURE, SKIPPED = range(5)
STATUS_BITS = 3
EVENT = np.dtype([("tick", "<u4"), ("time", "<f4"), ("node", "<u2"), ("status", "u1")])
MAX_EVENTS = 2_000_000
MAX_NOTES = 5000
MAX_CACHED_SETTINGS = 32
ENDS, FAILURES, SECONDS = range(3)
FIRST_ROUNDS, NOTED_EVERY = 4, 40
"""In a loop, a leaf's ports and sights are noted in its first few rounds, and then seldom."""
LANES_A_ROUND = 2
"""With more lanes than that times NOTED_EVERY, notes are larger, and so further apart."""
SLOW_ROUNDS = 64
"""So many are noted in a loop whose rounds cost much more than their notes do."""
_RUNNING, _SUCCESS, _INVALID = Status.RUNNING, Status.SUCCESS, Status.INVALID


class Filming(Protocol):
    """What samples the motion of a pass, along with its events."""

    def begin(self) -> None:
        """Start a pass."""

    def after_tick(self) -> None:
        """Take note of a tick that had events."""

    def film(self) -> Note | None:
        """Return the pass so far, as plain data."""


class Journal:
    """Records one pass of a tree for the viewer, in memory.

    An event is a change of one node's status. Some events also get a note, which holds the node's
    port values, its failure message and what its skill showed, for every lane.

    Args:
        behaviours: The tree's nodes. A node's number is its index here.
        context: Gives the clock and the trials.

    Attributes:
        keys: For each node, the blackboard key of each of its ports.
        enabled: Whether events are kept at all.
        detailed: Whether every event gets a note, as when somebody is stepping through.
        totals: Over the whole run: rows of ends, failures and seconds, with a column for each node.
        filmer: It is called only while it is `enabled`.
        began: When the pass did, on the rig's clock.
        notes: By the index of their event.
        verdict: With one lane, the event at which the trial was judged.
    """

    def __init__(self, behaviours: Sequence[Behaviour], context: Context) -> None:
        self._behaviours, self._context = behaviours, context
        self._numbers = {behaviour: number for number, behaviour in enumerate(behaviours)}
        self._skills = {n: each for n, each in enumerate(behaviours) if isinstance(each, Skill)}
        self._actors = {n: skill for n, skill in self._skills.items() if isinstance(skill, Act)}
        self.keys = [each.shown_keys if isinstance(each, Wired) else {} for each in behaviours]
        self._all_keys = list({key: None for ports in self.keys for key in ports.values()})
        self._first_notes = [
            MAX_EVENTS if behaviour.children and not ports else 1
            for behaviour, ports in zip(behaviours, self.keys, strict=True)
        ]
        self._now, self._lanes = context.rig.clock.now, context.rig.lanes
        self._gap = max(NOTED_EVERY, self._lanes // LANES_A_ROUND)
        self._settings: dict[int, tuple[Config, object]] = {}
        self.enabled, self.detailed = True, False
        self.totals = np.zeros((3, len(behaviours)))
        self.filmer: Filming | None = None
        context.on_lanes_ended = self._capture_ending
        self.begin()

    def begin(self) -> None:
        """Forget the last pass, and start a new one."""
        self._codes: list[int] = []
        self._times: list[float] = []
        self._tick_ends: list[int] = []
        self._ticks: list[int] = []
        self._counted = 0
        self._seconds: defaultdict[int, float] = defaultdict(float)
        self.notes: dict[int, Note] = {}
        self.endings = Endings(self._lanes, self._all_keys, self._actors)
        self.verdict: int | None = None
        self.running: dict[Behaviour, float] = {}
        self.tick = 0
        self.began = self._now()
        self._recording = self.enabled
        self._until_note = self._first_notes.copy()
        self._noted = [0] * len(self._behaviours)
        self._first_rounds = FIRST_ROUNDS
        self._going = dict(enumerate(self._context.recorder.trials))
        self._unjudged = self._going.get(0) if self._lanes == 1 else None
        if self.filmer and self._recording:
            self.filmer.begin()

    def ticked(self, behaviour: Behaviour, halted: bool = False) -> None:
        """Record a node's status after its tick. It runs for every node, so it must be cheap."""
        status, running = behaviour.status, self.running
        if status is _RUNNING:
            if behaviour in running:
                return
            running[behaviour] = self._now()
            since = None
        else:
            since = running.pop(behaviour, None)
        if not self._recording:
            return
        number, now = self._numbers[behaviour], self._now()
        if status is _SUCCESS:
            code = SUCCESS
        elif status is _RUNNING:
            code = RUNNING
        else:
            code = FAILURE if status is Status.FAILURE else HALTED if halted else SKIPPED
        self._codes.append(number << STATUS_BITS | code)
        self._times.append(now)
        if since is not None:
            self._seconds[number] += now - since
        if self._unjudged and self._unjudged.success is not None:
            self.verdict, self._unjudged = self._last, None
        # Rounds are counted by ends, so that all the leaves of a loop are noted in the same ones.
        rounds = self._until_note[number]
        if code != RUNNING:
            self._until_note[number] = rounds - 1 or self._rounds_to_next_note(number)
        if rounds == 1 or code == FAILURE or self.detailed:
            self._note(behaviour, number, code)

    def end_tick(self) -> None:
        """Record the nodes that this tick halted, and count the tick."""
        for behaviour in [each for each in self.running if each.status is _INVALID]:
            self.ticked(behaviour, halted=True)
        if (count := len(self._codes)) > self._counted:
            self._counted, self._recording = count, count < MAX_EVENTS
            self._ticks.append(self.tick)
            self._tick_ends.append(count)
            if self.filmer:
                self.filmer.after_tick()
        self.tick += 1

    def record_error(self, leaf: Behaviour, message: str, error: BaseException) -> None:
        """Record that an error ended the pass here. Nothing is drawn, as a robot may be moving."""
        if self._recording:
            number = self._numbers[leaf]
            del self._codes[len(self._times) :]  # Ctrl-C can come between the two.
            self._codes.append(number << STATUS_BITS | FAILURE)
            self._times.append(self._now())
            note = {"ports": self._port_values(number), "message": message}
            self.notes[self._last] = note | evidence(leaf, error)

    def catch_up(self) -> None:
        """Note what each skill has shown since it was last noted. Call it in the tree's thread."""
        for number, skill in self._skills.items():
            if skill.sights and (event := self._latest_event(number)) is not None:
                self.notes[event] = self.notes.get(event, {}) | {"sights": self._sights(skill)}

    def end(self) -> None:
        """Add the pass to `totals`, and note what each skill showed last."""
        for code, count in Counter(self._codes).items():
            number, status = divmod(code, 2**STATUS_BITS)
            if status in (SUCCESS, FAILURE):
                self.totals[ENDS, number] += count
            if status == FAILURE:
                self.totals[FAILURES, number] += count
        for number, seconds in self._seconds.items():
            self.totals[SECONDS, number] += seconds
        self.catch_up()

    def events(self) -> NDArray[Any]:
        """Return the events so far, as records of the type EVENT. Any thread may call it."""
        times, ends, ticks = self._times.copy(), self._tick_ends.copy(), self._ticks.copy()
        codes = np.fromiter(self._codes[: len(times)], np.int32)
        events = np.empty(count := len(codes), EVENT)
        events["node"], events["status"] = codes >> STATUS_BITS, codes % 2**STATUS_BITS
        events["time"] = np.fromiter(times, float, count) - self.began
        ticks = [*ticks[: len(ends)], self.tick]
        bounds = np.minimum([0, *ends[: len(ticks) - 1], count], count)
        events["tick"] = np.array(ticks).repeat(bounds[1:] - bounds[:-1])
        return events

    def end_times(self) -> NDArray[np.float64]:
        """Return when each lane's trial ended on the rig's clock, or infinity if not known."""
        times, events = self._times, self.endings.events.tolist()
        return np.array([times[n] if 0 <= n < len(times) else np.inf for n in events])

    @property
    def lane(self) -> int:
        """The lane that is shown live: the first whose trial has not ended, or else the last to."""
        trials = self._context.recorder.trials
        going = (lane for lane, trial in enumerate(trials) if trial.status is None)
        return next(going, int(self.endings.events.argmax()))

    @property
    def last_leaf(self) -> Behaviour | None:
        """The leaf of the latest event that was a leaf's."""
        nodes = (self._behaviours[code >> STATUS_BITS] for code in reversed(self._codes))
        return next((node for node in nodes if not node.children), None)

    def ports(self, number: int) -> dict[str, str]:
        """Return the current value in `lane` of each of a node's ports that has one, as text."""
        values = of_lane(self._port_values(number), self.lane)
        return {name: port_text(value) for name, value in values.items()}

    @property
    def _last(self) -> int:
        return len(self._codes) - 1

    def _latest_event(self, number: int) -> int | None:
        events = range(self._last, -1, -1)
        return next((n for n in events if self._codes[n] >> STATUS_BITS == number), None)

    def _rounds_to_next_note(self, number: int) -> int:
        self._noted[number] = noted = self._noted[number] + 1
        # A forecast that was worked out later would already know the outcome.
        proposes = number in self._skills and self._skills[number].STAGE is Stage.PROPOSE
        return 1 if noted < self._first_rounds or proposes else max(self._gap, noted)

    def _note(self, behaviour: Behaviour, number: int, code: int) -> None:
        for lane in [lane for lane, trial in self._going.items() if trial.status is not None]:
            del self._going[lane]
            if self.endings.events[lane] == UNKNOWN:
                self.endings.events[lane] = self._last
        message = behaviour.feedback_message if code == FAILURE else ""
        informative = code == FAILURE or self.keys[number] or not behaviour.children
        if informative and (len(self.notes) < MAX_NOTES or self.detailed):
            note = {"ports": self._port_values(number), "message": message} | evidence(behaviour)
            if isinstance(behaviour, Skill) and behaviour.sights:
                note["sights"] = self._sights(behaviour)
            self.notes[self._last] = note

    def _capture_ending(self, lanes: Sequence[int]) -> None:
        noted_anyway = self._lanes == 1 and self._context.ledger.steps <= FIRST_ROUNDS
        if self._recording and not noted_anyway:
            self.endings.capture(lanes, len(self._codes))

    def _sights(self, skill: Skill) -> list[Note]:
        makers, skill.sights = skill.sights, []
        return [self._plain(make, skill.name) for make in makers]

    def _plain(self, make: Callable[[], Sight], title: str) -> Note:
        try:
            if isinstance(sight := make(), Segmentation):
                self._first_rounds = SLOW_ROUNDS
            return plain(sight, self._lanes)
        except Exception as error:  # A picture is never worth a trial.
            return {"title": title, "marks": [], "caption": f"It cannot be drawn: {error!r}"}

    def _port_values(self, number: int) -> Note:
        values, stored = {}, Blackboard.storage
        for name, key in self.keys[number].items():
            if (value := stored.get(key)) is not None:
                is_settings = type(value) is not np.ndarray and isinstance(value, Config)
                values[name] = (
                    self._cached(value) if is_settings else port_value(value, self._lanes)
                )
        return values

    def _cached(self, settings: Config) -> object:
        """Settings never change, and are slow to print."""
        if id(settings) not in self._settings:
            self._settings = dict(list(self._settings.items())[1 - MAX_CACHED_SETTINGS :])
            self._settings[id(settings)] = settings, port_value(settings, 1)
        return self._settings[id(settings)][1]
