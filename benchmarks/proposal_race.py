"""The time to learn from a trial and propose the next, beside other Gaussian-process optimisers.

Each optimiser is a generator. It is given the trials so far, yields a proposal, and is sent what
came of it. The peers have their documented defaults, apart from BoTorch's search, which is cut
down as in `benchmarks.general`. It needs `peers`.
"""

import warnings
from collections.abc import Callable, Generator, Iterable
from functools import partial
from time import process_time

import numpy as np

from trialtree.core.spaces import Array, Box
from trialtree.core.trial import Trial
from trialtree.learners.episodic.bayes_opt.learner import BayesOpt, BayesOptSettings
from trialtree.learners.objective import Objective, Target
from trialtree.learners.problem import Problem

PARAMETERS = 7
Optimiser = Generator[Array, Array, None]
"""It yields points from −1 to 1, and is sent two misses. The reward is minus their squares."""


def ours(points: Array, misses: Array, measured: bool) -> Optimiser:
    space = Box.between(**{f"x{index}": (-1, 1) for index in range(points.shape[1])})
    objective = Objective.of(u=Target(value=0), v=Target(value=0)) if measured else None
    problem = Problem(space, measurements=("u", "v"), objective=objective)
    learner = BayesOpt(problem, BayesOptSettings(restarts=False), np.random.default_rng(0))

    def tell(point: Array, miss: Array) -> None:
        measurements = {"u": miss[0], "v": miss[1]}
        learner.update(Trial(1, None, -float(miss @ miss), False, space.label(point), measurements))

    for point, miss in zip(points, misses, strict=True):
        tell(point, miss)
    while True:
        point = learner.propose(np.empty(0), explore=True)
        tell(point, (yield point))


def optuna_gp(points: Array, misses: Array) -> Optimiser:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    unit = optuna.distributions.FloatDistribution(-1, 1)
    space = {f"x{index}": unit for index in range(points.shape[1])}
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=0))
    for point, miss in zip(points, misses, strict=True):
        values = dict(zip(space, point.tolist(), strict=True))
        study.add_trial(optuna.create_trial(params=values, distributions=space, value=miss @ miss))
    while True:
        trial = study.ask(space)
        miss = yield np.array([trial.params[name] for name in space])
        study.tell(trial, miss @ miss)


def scikit_optimize(points: Array, misses: Array) -> Optimiser:
    from skopt import Optimizer

    optimiser = Optimizer([(-1.0, 1.0)] * points.shape[1], random_state=0)
    optimiser.tell(points.tolist(), (misses**2).sum(axis=1).tolist())
    while True:
        point = optimiser.ask()
        miss = yield np.array(point)
        optimiser.tell(point, float(miss @ miss))


def botorch(points: Array, misses: Array, measured: bool) -> Optimiser:
    import torch
    from botorch import acquisition, fit, models, optim, sampling
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(0)
    reward = acquisition.GenericMCObjective(lambda y, X=None: -(y**2).sum(-1))  # noqa: N803
    bounds = torch.tensor([[0.0], [1.0]]).double().expand(2, points.shape[1])
    while True:
        outputs = torch.tensor(misses)
        rewards = reward(outputs)
        inputs = torch.tensor(points + 1) / 2
        model = models.SingleTaskGP(inputs, outputs if measured else rewards[:, None])
        fit.fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        if measured:
            sampler = sampling.SobolQMCNormalSampler(torch.Size([64]))
            promise = acquisition.qLogExpectedImprovement(model, rewards.max(), sampler, reward)
        else:
            promise = acquisition.LogExpectedImprovement(model, rewards.max())
        found, _ = optim.optimize_acqf(
            promise,
            bounds,
            q=1,
            num_restarts=4,
            raw_samples=256,
            options={"maxiter": 50},
            retry_on_optimization_warning=False,
        )
        point = 2 * found[0].numpy() - 1
        points, misses = np.vstack([points, point]), np.vstack([misses, (yield point)])


QUICK: dict[str, Callable[[Array, Array], Optimiser]] = {
    "bayes-opt, a reward": partial(ours, measured=False),
    "bayes-opt, measurements": partial(ours, measured=True),
    "Optuna's GPSampler, a reward": optuna_gp,
}
SLOW: dict[str, Callable[[Array, Array], Optimiser]] = {
    "BoTorch, a reward": partial(botorch, measured=False),
    "BoTorch, measurements": partial(botorch, measured=True),
    "scikit-optimize, a reward": scikit_optimize,
}


def seconds_to_propose(
    name: str, trials: int, parameters: int = PARAMETERS, budget: float = 5
) -> list[float]:
    """The processor time of each of up to ten proposals after random trials, within a budget.

    The first proposal is left out, as it may import or start cold, unless it spends the budget.
    """
    rng = np.random.default_rng(0)
    slopes = rng.normal(0, 1.3 / parameters**0.5, (parameters, 2))

    def miss(points: Array) -> Array:
        return rng.normal(np.sin(points @ slopes) - (0.3, -0.5), 0.01)

    points = rng.uniform(-1, 1, (trials, parameters))
    optimiser, outcome, seconds = (QUICK | SLOW)[name](points, miss(points)), None, []
    with warnings.catch_warnings(action="ignore"):
        while len(seconds) <= 10 and sum(seconds) < budget:
            began = process_time()
            outcome = miss(optimiser.send(outcome))
            seconds.append(process_time() - began)
    return seconds[1:] or seconds


def compare(names: Iterable[str], counts: tuple[int, ...]) -> None:
    """Print these optimisers' seconds after each of these numbers of trials."""
    for name in names:
        seconds_to_propose(name, 12, budget=1e-9)  # For its imports.
        for trials in counts:
            seconds = seconds_to_propose(name, trials)
            summary = f"mean {np.mean(seconds):.3f} s of {len(seconds)}, at most {max(seconds):.3f}"
            print(f"  {name}, {trials} trials: {summary}", flush=True)
