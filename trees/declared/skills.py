"""The learning skills of a declared task, which exchange single keys with the tree."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import TreeError
from trialtree.core.script.evaluation import holds
from trialtree.core.script.syntax import parse
from trialtree.core.trial import Trial, TrialStatus
from trialtree.learners.objective import Objective
from trialtree.skills import learning
from trialtree.skills.skill import Failure, Skill, port
from trialtree.skills.wiring import convert
from trialtree.trees.declared.declaration import Variable


@dataclass(frozen=True)
class Scoring:
    """How to judge a trial, or one named learner's part of it."""

    measurements: tuple[str, ...]
    success: str | None
    objective: Objective | None


class DeclaredSkill(learning.LearnerSkill):
    """The base of these skills. Each task has subclasses of its own, from `specialised`."""

    JUDGES: ClassVar[Mapping[str, Mapping[str, Scoring]]] = {}
    """By a node's path: what it judges, by the learner's name. The whole trial's is ""."""

    def _write(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            self.set_output(port_name(name), value)

    def _read(self, key: str) -> Any:
        if (value := self._keys.get(key)) is None:
            cause = self.context.last_failure or "the tree passed by what writes it"
            raise Failure(f"{key} was not measured: {cause}", TrialStatus.UNOBSERVED)
        self.shown_keys[key] = self._keys.absolute(key)
        return value

    def _judge(self) -> list[tuple[Trial, Scoring]]:
        """Record the measurements and the success of each trial that this node judges."""
        judged = []
        for name, scoring in self.JUDGES[self.path].items():
            trial = self.trial if name else self.context.recorder.trials[0]
            for key in scoring.measurements:
                trial.measurements[key] = self._measurement(key)
            if scoring.success:
                script = parse(scoring.success)
                chosen = trial.parameters
                keys = {k: chosen[k] if k in chosen else self._read(k) for k in script.reads}
                trial.success = holds(script, keys)
            judged.append((trial, scoring))
        return judged

    def _measurement(self, key: str) -> float:
        try:
            return float(convert(value := self._read(key), float))
        except ValueError:
            raise TreeError(f"the measurement {key} must be a number, not {value!r:.60}") from None


class DrawContext(DeclaredSkill, learning.DrawContext):
    """Draw each part of the context that nothing else writes, and write it to its key."""

    def run(self) -> None:
        super().run()
        names = self.learner.problem.context.names
        self._write(dict(zip(names, self.get_last_output("context").tolist(), strict=True)))


class Propose(DeclaredSkill, learning.Propose):
    """Read the context from its keys, ask the learner, and write each parameter to its key."""

    INPUT_PORTS = learning.LEARNER_PORT

    def given_context(self) -> NDArray[Any]:
        known, names = self.context.given, self.learner.problem.context.names
        return np.array([known[n] if n in known else self._read(n) for n in names], dtype=object)

    def run(self) -> None:
        super().run()
        self._write(
            {name: self.trial.parameters[name] for name in self.learner.problem.space.names}
        )


class Score(DeclaredSkill, learning.Score):
    """Record the measurements and the success, and work out the reward."""

    INPUT_PORTS = learning.LEARNER_PORT

    def run(self) -> None:
        for trial, scoring in self._judge():
            if scoring.objective:
                trial.reward = scoring.objective.reward(trial.measurements, trial.parameters)
            elif scoring.success:
                trial.reward = float(bool(trial.success))


class Reward(DeclaredSkill, learning.Reward):
    """Record the measurements and the success, and take the reward from a port."""

    def run(self) -> None:
        self._judge()
        super().run()


def port_name(variable: str) -> str:
    """Return the output port of a parameter, or of a part of the context."""
    return f"{variable}_" if variable in ("context", "parameters", "learner", "name") else variable


def specialised(
    skill: type[DeclaredSkill], outputs: Mapping[str, Variable] = {}, **attributes: Any
) -> type[Skill]:
    """Return a subclass with an output port for each of some variables, and further attributes."""
    ports = {port_name(n): port(each.value_type, "from task.toml") for n, each in outputs.items()}
    attributes |= {"OUTPUT_PORTS": skill.OUTPUT_PORTS | ports, "__doc__": skill.__doc__}
    return type(skill.__name__, (skill,), attributes | {"__module__": __name__})
