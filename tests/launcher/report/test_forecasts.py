"""The report's pictures of what a learner expects."""

import numpy as np
import pytest
from lxml import html

import trialtree
from trialtree.core.parameters import Categorical, Fixed, Integer, Real
from trialtree.core.spaces import Box
from trialtree.core.trial import Trial
from trialtree.launcher.report import write_report
from trialtree.launcher.report.forecasts import forecast_exhibits, importances
from trialtree.learners.episodic.bayes_opt.learner import BayesOpt, BayesOptSettings
from trialtree.learners.objective import Limit, Objective, Target
from trialtree.learners.problem import Problem


def test_a_parameter_matters_by_how_much_it_changes_each_measurement():
    space = Box.between(
        gain=Real(0.01, 100, log=True),
        teeth=Integer(0, 10),
        oil=Categorical(["$thin^{", "thick"]),
        height=Fixed(1),
    )
    objective, limits = Objective.of(x=Target(value=5)), {"y": Limit(max=9)}
    problem = Problem(space, measurements=("x", "y"), objective=objective, constraints=limits)
    learner = BayesOpt(problem, BayesOptSettings(), rng := np.random.default_rng(0))
    assert forecast_exhibits(learner) == []
    for point in space.sample(rng, 25):
        measured = {"x": 7.5 * point[0] + point[1], "y": point[2]}
        learner.update(Trial(1, parameters=space.label(point), measurements=measured))
    shares = importances(learner, np.array([0, 5, 0, 1.0]), np.empty(0))
    assert shares["x"] == pytest.approx([0.75, 0.25, 0, 0], abs=0.03)
    assert shares["y"] == pytest.approx([0, 0, 1, 0], abs=0.03)
    assert len(forecast_exhibits(learner)) == 2


@pytest.mark.slow
def test_the_report_of_a_run_shows_them():
    run = trialtree.run("ball-throw", learner="bayes-opt", trials=4).run
    page = html.fromstring(write_report([run]).read_text(encoding="utf-8"))
    captions = page.xpath("//figcaption/b/text()")
    assert {"What the learner expects.", "Which parameters matter."} <= set(captions)
