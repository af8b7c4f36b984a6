"""Other libraries on a course. Each starts in the middle of the box, as ours does."""

import warnings

import numpy as np
from scipy.optimize import minimize
from scipy.stats import qmc

from benchmarks.general.course import Course
from trialtree.core.spaces import Array


def cma_es(course: Course) -> None:
    """Guesses its mean. It cannot take a context."""
    import cma

    options = {"seed": course.seed + 1, "verbose": -9, "bounds": [-0.5, 0.5]}
    search = cma.CMAEvolutionStrategy(np.zeros(course.size), 0.2, options)
    while True:
        population, costs = search.ask(), []
        for offset in population:
            costs.append(-course.trial(0.5 + offset).reward)
            if len(costs) == len(population):
                search.tell(population, costs)
            course.offer(lambda _: [0.5 + search.result.xfavorite])


def optuna_tpe(course: Course) -> None:
    """Guesses its best trial. It cannot take a context."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    sampler = optuna.samplers.TPESampler(seed=course.seed, multivariate=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    names = [f"x{index}" for index in range(course.size)]
    study.enqueue_trial(dict.fromkeys(names, 0.5))
    while True:
        trial = study.ask()
        outcome = course.trial(np.array([trial.suggest_float(name, 0, 1) for name in names]))
        study.tell(trial, outcome.reward)
        course.offer(lambda _: [np.array([study.best_params[name] for name in names])])


def dfo_ls(course: Course, noisy: bool = False) -> None:
    """Sees each miss, and guesses its best trial. It cannot take a context."""
    import dfols

    tried: list[tuple[float, Array]] = []

    def misses(point: Array) -> Array:
        outcome = course.trial(point)
        tried.append((outcome.reward, point.copy()))
        course.offer(lambda _: [max(tried, key=lambda each: each[0])[1]])
        return course.task.misses(outcome.measurements, course.context)

    np.random.seed(course.seed)  # noqa: NPY002 (it draws from the global generator)
    start, bounds = np.full(course.size, 0.5), (np.zeros(course.size), np.ones(course.size))
    while True:
        start = dfols.solve(misses, start, bounds=bounds, objfun_has_noise=noisy).x


def botorch_composite(course: Course) -> None:
    """A Gaussian process for each measurement, and log expected improvement of the known reward.

    It is told, as ours is, that the context is the target.
    """
    import torch
    from botorch import acquisition, fit, models, optim, sampling
    from gpytorch.mlls import ExactMarginalLogLikelihood

    warnings.simplefilter("ignore")
    torch.manual_seed(course.seed)
    task, size = course.task, course.size
    opening = [np.full(size, 0.5), *qmc.Sobol(size, seed=course.seed).random(8)[:5]]
    inputs, outputs = [], []

    def wanted(contexts: Array) -> torch.Tensor:
        targets = np.array([task.targets(context) / task.tolerances for context in contexts])
        return torch.tensor(targets)

    def expected_cost(points: torch.Tensor, contexts: Array) -> torch.Tensor:
        posterior = model.posterior(points.unsqueeze(-2))
        misses = posterior.mean[..., 0, :] - wanted(contexts)
        return (misses**2 + posterior.variance[..., 0, :]).sum(-1)

    def guess(contexts: Array) -> Array:
        def cost(flat: Array) -> tuple[float, Array]:
            points = torch.tensor(flat.reshape(-1, size), requires_grad=True)
            total = expected_cost(points, contexts).sum()
            return total.item(), torch.autograd.grad(total, points)[0].numpy().ravel()

        tried = torch.tensor(np.array(inputs))
        with torch.no_grad():
            costs = expected_cost(tried[:, None].expand(-1, len(contexts), -1), contexts)
        start = tried[costs.argmin(0)].numpy().ravel()
        limits = {"bounds": [(0, 1)] * len(start), "options": {"maxiter": 50}}
        return minimize(cost, start, jac=True, **limits).x.reshape(-1, size)

    def propose(context: Array) -> Array:
        target = wanted(context[None])[0]
        reward = acquisition.GenericMCObjective(lambda y, X=None: -((y - target) ** 2).sum(-1))  # noqa: N803
        best = reward(torch.tensor(np.array(outputs))).max()
        sampler = sampling.SobolQMCNormalSampler(torch.Size([64]))
        point, _ = optim.optimize_acqf(
            acquisition.qLogExpectedImprovement(model, best, sampler, reward),
            torch.tensor([[0.0], [1.0]]).double().expand(2, size),
            q=1,
            num_restarts=4,
            raw_samples=256,
            options={"maxiter": 50},
            retry_on_optimization_warning=False,
        )
        return point[0].numpy()

    while True:
        context = course.context
        point = opening.pop(0) if opening else propose(context)
        misses = task.misses(course.trial(point).measurements, context)
        inputs.append(point)
        outputs.append(misses + wanted(context[None])[0].numpy())
        if not opening:
            model = models.SingleTaskGP(*(torch.tensor(np.array(a)) for a in (inputs, outputs)))
            fit.fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
            course.offer(guess)
