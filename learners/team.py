"""Several named learners that one tree asks, held as one so that a run saves them together."""

import zlib
from collections import Counter
from collections.abc import Mapping

import numpy as np

from trialtree.core.config import Config
from trialtree.core.errors import TreeError
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial, TrialStatus
from trialtree.learners.learner import Learner, Proposer, State, teach
from trialtree.learners.problem import NO_CONTEXT, Problem


class Team(Proposer):
    """The learners of a task's subtasks. It has no parameters of its own.

    Args:
        members: Each subtask's learner, by the subtask's name. There may be none.
    """

    def __init__(self, members: Mapping[str, Learner]) -> None:
        super().__init__(Problem(NO_CONTEXT), Config(), np.random.default_rng(0))
        self.members = dict(members)
        self._entropy = 0
        self._asked: Counter[str] = Counter()

    @property
    def trained(self) -> bool:
        return not self.members or any(member.trained for member in self.members.values())

    def begin_trial(self, rng: np.random.Generator) -> None:
        self._entropy = int(rng.integers(2**63))
        self._asked.clear()

    def begin_decision(self, name: str) -> Learner:
        """Start a trial of one member, with a random stream of its own, and return the member."""
        self._asked[name] += 1
        seed = [self._entropy, zlib.crc32(name.encode()), self._asked[name]]
        self.members[name].begin_trial(np.random.default_rng(seed))
        return self.members[name]

    def propose(self, context: Array, explore: bool) -> Array:
        raise TreeError(f"name one of the task's learners: {', '.join(self.members) or 'none'}")

    def update(self, trial: Trial) -> None:
        """Teach each member its decisions in a stored trial, however the rest of that went."""
        for decision in trial.decisions if trial.status is not TrialStatus.VOID else ():
            if decision.learner in self.members:
                teach(self.begin_decision(decision.learner), decision)

    def state(self) -> State:
        return {
            f"{name}/{key}": array
            for name, member in self.members.items()
            for key, array in member.state().items()
        }

    def restore(self, state: State) -> None:
        for name, member in self.members.items():
            member.restore(member_state(state, name))

    def transfer(self, state: State) -> None:
        for name, member in self.members.items():
            member.transfer(member_state(state, name))


teach.register(Team, Team.update)


def members_of(learner: Learner) -> dict[str, Learner]:
    """A team's members by name, or any other learner itself under the name ""."""
    return learner.members if isinstance(learner, Team) else {"": learner}


def member_state(state: State, name: str) -> State:
    """One member's arrays in a checkpoint. The name "" has them all."""
    prefix = f"{name}/" if name else ""
    return {key.removeprefix(prefix): a for key, a in state.items() if key.startswith(prefix)}
