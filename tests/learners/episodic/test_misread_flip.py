import pytest

import trialtree
from benchmarks import bottle_flip


@pytest.mark.slow
def test_the_flip_is_learned_though_landing_angles_are_misread(monkeypatch):
    monkeypatch.setattr(bottle_flip, "MISREAD_SHARE", 0.1)
    run = trialtree.run(bottle_flip.MISREAD_TASK, trials=40).run
    rows = list(trialtree.rows(run))
    assert sum(abs(row["landing_angle"] - row["true_landing_angle"]) > 300 for row in rows) >= 2
    assert sum(row["true_success"] for row in rows[-20:]) >= 17
