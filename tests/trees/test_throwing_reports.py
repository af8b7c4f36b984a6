import numpy as np
import pytest

import trialtree
from trialtree.core.trial import Trial
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.trees.ball_throw.exhibits import exhibits as ball_exhibits
from trialtree.trees.bottle_flip.exhibits import exhibits
from trialtree.trees.throwing import NAMES


def test_the_scatter_is_of_repeats_of_the_last_throw_alone():
    trials = [
        Trial(n, success=n > 4, parameters={"a": n > 1}, measurements={"landing_angle": 80 + n})
        for n in range(10)
    ]
    [scatter] = exhibits(trials, {})
    assert scatter.caption.startswith("8 repeats of one throw land over a range of 7°")
    assert not list(exhibits([Trial(1)], {}))


def test_the_balls_map_may_have_a_single_panel():
    trials = [Trial(n, parameters=dict.fromkeys(NAMES, 0.5)) for n in range(1, 32)]
    trace = {"predicted": np.zeros((1, 2, 2)), "predicted_bounds": np.array([[[0, 0], [1, 1]]])}
    [figure] = ball_exhibits(trials, {1: trace, 31: trace})
    assert figure.data.startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_gradient_method_reports_the_trial_after_each_update():
    options = {"learner": "weighted-sum", "settings": {"learner.probes": 2}, "trials": 7}
    run = trialtree.run("bottle-flip", **options).run
    with RunFolder.read(run) as folder:
        numbers, rewards, _ = folder.load_checkpoint()[1]["policy_trials"].T
    assert numbers.tolist() == [1, 4, 7]
    assert rewards.tolist() == [row["reward"] for row in trialtree.rows(run)][::3]
    assert "The reward after each update" in trialtree.write_report(run).read_text()


@pytest.mark.slow
def test_the_balls_map_is_sure_of_more_as_the_data_grows():
    run = trialtree.run("ball-throw", trials=60).run
    with RunFolder.read(run) as folder:
        traces = folder.store.traces()
    assert np.max(traces[1]["predicted"]) < 0.3 < 0.6 < np.max(traces[60]["predicted"])
    assert "The prediction as the data grows" in trialtree.write_report(run).read_text()
