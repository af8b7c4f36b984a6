"""Bayesian optimisation's safety and speed: python -m benchmarks.bayes_opt [PART]..."""

import tracemalloc
from collections import Counter
from itertools import product
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import proposal_race
from benchmarks.common import main
from benchmarks.general.gains import GAINS, MAX_OVERSHOOT, step_response, tune
from trialtree.core.spaces import Box
from trialtree.core.trial import Trial
from trialtree.learners.episodic.bayes_opt.learner import BayesOpt, BayesOptSettings
from trialtree.learners.objective import Objective, Target
from trialtree.learners.problem import Problem


def gains() -> None:
    """10 seeds of 60 trials of a PID controller, under a limit on its overshoot"""
    overshoots, errors, modes = [], [], Counter()
    for seed in range(10):
        own, noise = np.random.default_rng(seed).spawn(2)
        learner = BayesOpt(GAINS, BayesOptSettings(), own)
        overshoots += [trial.measurements["overshoot"] for trial in tune(learner, 60, noise)]
        guess = GAINS.space.label(learner.propose(np.empty(0), explore=False))
        errors.append(np.mean([step_response(noise, **guess)["error"] for _ in range(20)]))
        modes[guess["mode"]] += 1
    broken = np.sum(np.array(overshoots) > MAX_OVERSHOOT)
    print(f"  over the limit in {broken} of {len(overshoots)}, at worst {max(overshoots):.2f}")
    print(f"  best guesses: errors {np.sort(errors).round(4)}, {dict(modes)}")


def speed() -> None:
    """processor seconds to learn from a trial and propose the next: 7 parameters, 2 of context"""
    space = Box.between(**{f"x{index}": (-1, 1) for index in range(7)})
    context = Box.between(a=(-1, 1), b=(-1, 1))
    objective = Objective.of(u=Target(value="a"), v=Target(value="b"))
    for given, count in product(("measurements", "a reward", "one bit"), (500, 5000)):
        rng = np.random.default_rng(0)
        slopes = rng.normal(0, 0.5, (7, 2))
        terms = objective if given == "measurements" else None
        problem = Problem(space, measurements=("u", "v"), objective=terms, context=context)
        learner, seconds = BayesOpt(problem, BayesOptSettings(restarts=False), rng), []
        for number in range(count + 5):
            [point], [goal] = space.sample(rng, 1), context.sample(rng, 1)
            landing = rng.normal(np.sin(point @ slopes), 0.01)
            miss = float(np.linalg.norm(landing - goal))
            reward = None if given == "one bit" else -(miss**2)
            values, measured = (
                space.label(point) | context.label(goal),
                {"u": landing[0], "v": landing[1]},
            )
            trial = Trial(number, None, reward, miss < 0.3, values, measured)
            # Until the timed trials only the table is filled, which is far quicker.
            if number < count:
                learner._record(trial, lost=False)
                continue
            began = process_time()
            learner.update(trial)
            learner.propose(goal, explore=True)
            seconds.append(process_time() - began)
        print(f"  {given}, {count} trials: {np.mean(seconds):.2f} s, at most {max(seconds):.2f}")


def race() -> None:
    """processor seconds for a proposal with 7 parameters, beside the fastest peer"""
    proposal_race.compare(proposal_race.QUICK, (100, 500))


def slower_peers() -> None:
    """the same for the other Gaussian-process optimisers"""
    proposal_race.compare(proposal_race.SLOW, (100, 500))


def parameters() -> None:
    """processor seconds and peak memory for a proposal after 200 trials, by number of parameters"""
    for name, count in product(("bayes-opt, a reward", "bayes-opt, measurements"), (20, 200, 400)):
        seconds = np.mean(proposal_race.seconds_to_propose(name, 200, count))
        tracemalloc.start()
        proposal_race.seconds_to_propose(name, 200, count, budget=1e-9)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print(f"  {name}, {count} parameters: {seconds:.3f} s, {peak / 1e6:.1f} MB", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(gains, speed, race, slower_peers, parameters)
