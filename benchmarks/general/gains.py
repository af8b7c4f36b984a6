"""The PID controller of examples/8-gains, called directly."""

from runpy import run_path

import numpy as np

from benchmarks.common import ROOT
from trialtree.core.trial import Trial, TrialStatus
from trialtree.learners.learner import Proposer

EXAMPLE = run_path(str(ROOT / "examples" / "8-gains" / "task.py"))
GAINS = EXAMPLE["problem"](EXAMPLE["Settings"](), rig=None, rng=None)
MAX_OVERSHOOT, step_response = EXAMPLE["MAX_OVERSHOOT"], EXAMPLE["step_response"]


def tune(learner: Proposer, trials: int, rng: np.random.Generator) -> list[Trial]:
    """Let a learner of `GAINS` make some trials."""
    made = []
    for number in range(1, trials + 1):
        gains = GAINS.space.label(learner.propose(np.empty(0), explore=True))
        measured = step_response(rng, **gains)
        trial = Trial(number, TrialStatus.COMPLETED, parameters=gains, measurements=measured)
        learner.update(trial)
        made.append(trial)
    return made
