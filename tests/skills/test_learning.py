import trialtree
from tests.support import LEVER, write_tree
from trialtree.launcher.storage.export import rows
from trialtree.learners.episodic.gradient import GradientSearch


def spy_on_updates(monkeypatch):
    """Each trial that is taught, with how many were on disk at that moment."""
    taught = []
    monkeypatch.setattr(
        GradientSearch,
        "update",
        lambda _, trial: taught.append((trial.number, len([*rows("run")]))),
    )
    return taught


def test_a_trial_is_taught_once_and_only_after_it_is_stored(monkeypatch):
    taught = spy_on_updates(monkeypatch)
    body = '<Sequence><Propose parameters="{f}"/><Pull force="{f}"/><Update/></Sequence>'
    trialtree.run(LEVER, tree=write_tree(body), trials=2, out="run")
    assert taught == [(1, 1), (2, 2)]


def test_a_reward_that_is_not_a_number_teaches_nothing(monkeypatch):
    taught = spy_on_updates(monkeypatch)
    trialtree.run(LEVER, trials=3, settings={"rig.lever.nan_on_pull": 2}, out="run")
    assert [number for number, _ in taught] == [1, 3]
    assert [row["status"] for row in rows("run")] == ["completed", "unobserved", "completed"]


def test_an_evaluation_neither_explores_nor_learns(monkeypatch):
    result = trialtree.run(LEVER, out="run")
    taught = spy_on_updates(monkeypatch)
    assert len({row["force"] for row in rows(trialtree.evaluate(result.run, trials=5).run)}) == 1
    assert not taught
