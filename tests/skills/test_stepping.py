import numpy as np

import trialtree
from tests.support import CORRIDOR
from trialtree.launcher.storage.export import rows
from trialtree.learners.random import Random


def test_four_lanes_learn_and_each_gets_a_row_of_its_own():
    result = trialtree.run(CORRIDOR, trials=78)
    table = list(rows(result.run))
    assert [row["trial"] for row in table] == list(range(1, 81))
    assert len({row["reward"] for row in table}) == 80
    assert all(row["success"] == row["true_success"] for row in table)
    assert trialtree.evaluate(result.run).success_rate > 0.95
    assert trialtree.run(CORRIDOR, learner="random").success_rate < 0.5


def test_a_lane_that_has_ended_teaches_no_more_and_a_time_limit_is_no_end(monkeypatch):
    seen = []
    monkeypatch.setattr(Random, "observe", lambda self, transitions: seen.append(transitions))
    result = trialtree.run(CORRIDOR, learner="random", trials=40)
    steps = [row["steps"] for row in rows(result.run)]
    terminated = np.concatenate([step.terminated for step in seen])
    truncated = np.concatenate([step.truncated for step in seen])
    assert len(set(steps)) > 1
    assert len(terminated) == sum(steps)
    assert terminated.sum() + truncated.sum() == 40
    assert 0 < truncated.sum() < 40
    seen.clear()
    trialtree.evaluate(result.run, trials=4)
    assert not seen
