import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_limits

from trialtree.core.errors import InputError
from trialtree.core.spaces import Choice, Masks
from trialtree.learners.learner import Transitions
from trialtree.learners.loss_curve import stored_curves
from trialtree.learners.networks import Adam
from trialtree.learners.problem import Problem
from trialtree.learners.rl.heads import NoisyLinear
from trialtree.learners.rl.prioritised_replay import Episode, PrioritisedReplay
from trialtree.learners.rl.rainbow.learner import Rainbow
from trialtree.learners.rl.rainbow.network import MaskEncoder, ValueHead
from trialtree.learners.rl.rainbow.patches import Patches
from trialtree.learners.rl.rainbow.settings import RainbowSettings

SHAPE, LANES = (1, 4, 4), 8
PROBLEM = Problem(Choice.of("key", ("a", "b", "c")), observations=Masks(SHAPE, 5))
SWITCHES = ["double", "prioritised", "dueling", "noisy", "multi_step", "distributional"]


@pytest.fixture(autouse=True)
def _one_thread():
    with threadpool_limits(1):
        yield


def rainbow(**settings):
    small = {"channels": (8, 16), "hidden": 32, "warm_up": 32, "capacity": 2000}
    small |= {"target_period": 1, "updates_per_step": 0.5, "learning_rate": 5e-3}
    return Rainbow(PROBLEM, RainbowSettings(**small | settings), np.random.default_rng(0))


def shown(stages):
    return np.ones(SHAPE, np.uint8) + np.array(stages, np.uint8)[:, None, None, None]


def pick_locks(learner, rounds):
    """A lock opens to the keys a, b, c in turn. A wrong key jams it."""
    for _ in range(rounds):
        lanes = np.arange(LANES)
        for stage in range(3):
            actions = learner.act(shown([stage] * len(lanes)), explore=True)
            right = actions[:, 0] == stage
            labels = [np.tile(np.arange(3) != n, (len(lanes), 1)) for n in (stage, stage + 1)]
            labels[1] |= ~right[:, None]
            after, ended = shown(np.where(right, stage + 1, 3)), ~right | (stage == 2)
            before, rewards = shown([stage] * len(lanes)), 1.0 * (right & (stage == 2))
            learner.observe(
                Transitions(lanes, before, actions, rewards, after, ended, ended & False, *labels)
            )
            if not len(lanes := lanes[~ended]):
                break


@pytest.mark.slow
@pytest.mark.parametrize("off", [None, *SWITCHES])
def test_it_learns_the_locks_values_with_any_one_part_off(off):
    learner = rainbow(elimination=False, epsilon=0.7, **{off: False} if off else {})
    pick_locks(learner, 70)
    assert learner.act(shown([0, 1, 2]), explore=False).ravel().tolist() == [0, 1, 2]
    values, eliminated = learner.appraise(shown([2]))
    np.testing.assert_allclose(values, [[0, 0, 1]], atol=0.15)
    assert eliminated is None


@pytest.mark.slow
def test_elimination_learns_the_labels_also_of_states_in_which_nothing_was_done():
    pick_locks(learner := rainbow(), 60)
    values, eliminated = learner.appraise(shown([0, 1, 2, 3]))
    np.testing.assert_allclose(eliminated, 1 - np.eye(4, 3), atol=0.2)
    np.testing.assert_allclose(values.diagonal(), [0.81, 0.9, 1], atol=0.1)
    curves = {name: losses for name, _, losses in stored_curves(learner.state())}
    assert curves.keys() == {"Q loss", "Elimination loss"}
    assert all(losses[-20:].mean() < losses[0] / 5 for losses in curves.values())


@pytest.mark.slow
def test_independent_training_gives_the_q_of_no_elimination_and_adds_e_only_at_the_test():
    learners = [rainbow(independent=True, elimination=on, epsilon=0.7) for on in (True, False)]
    for learner in learners:
        pick_locks(learner, 25)
    (values, eliminated), (plain, _) = (each.appraise(shown([0, 1])) for each in learners)
    np.testing.assert_array_equal(values, plain)
    assert ((eliminated > 0.5) == (1 - np.eye(2, 3))).all()
    both = learners[0]
    for network in (both.trainer.online, both.trainer.target):
        network.elimination[-1].bias.data[:] = torch.tensor([99, -99, 99])
    assert both.act(shown([0]), explore=False).item() == 1
    assert np.mean(both.act(shown([0] * 200), explore=True) == 0) > 0.4


@pytest.mark.parametrize("switch", [{}, {"elimination": False}, {"independent": True}])
def test_updates_come_half_as_often_after_a_while_only_where_elimination_guides(switch):
    pick_locks(learner := rainbow(eager_steps=16, updates_per_step=0.125, **switch), 7)
    steps, updates = learner.state()["counts"]
    assert steps > 40
    assert updates == np.ceil(steps / 8 if switch else 2 + (steps - 16) / 16)


def test_a_network_for_other_actions_of_the_same_number_is_refused():
    other = Problem(Choice.of("key", ("a", "b", "d")), observations=Masks(SHAPE, 5))
    learner = rainbow()
    with pytest.raises(InputError, match=r"other actions \(a, b, c\).*: a, b, d"):
        Rainbow(other, learner.settings, np.random.default_rng(0)).restore(learner.state())


def trained_apart(**settings):
    """With a target network that differs from the online one, and an episode that was cut short."""
    learner = rainbow(noisy=False, target_rate=1e-6, **settings)
    pick_locks(learner, 15)
    learner.replay.added = 0
    episode = Episode(shown([3, 2, 1, 0]), np.zeros((4, 3)), [0, 1, 2], [0.1, 0.2, 0.3], False)
    learner.replay.add(episode, 0.9, 1)
    with torch.no_grad():
        later, networks = (
            Patches.of(shown([2, 1, 0])),
            (learner.trainer.online, learner.trainer.target),
        )
        online, target = (each.values(each.features(later)).numpy() for each in networks)
    return learner.trainer.predictions_and_targets(np.arange(3))[1], online, target


def test_double_lets_one_network_choose_and_the_other_value():
    found = {}
    for double in (True, False):
        targets, online, target = trained_apart(
            double=double, distributional=False, elimination=False
        )
        chosen = (online if double else target)[..., 0].argmax(axis=1)
        wanted = [0.1, 0.2, 0.3] + 0.9 * target[[0, 1, 2], chosen, 0]
        np.testing.assert_allclose(targets[:, 0], wanted, rtol=1e-5)
        found[double] = wanted
    assert not np.allclose(found[True], found[False])


def test_the_distribution_is_projected_as_in_bellemares_algorithm_1():
    targets, online, target = trained_apart(elimination=False, atoms=11)
    atoms, wanted = np.linspace(0, 1, 11), np.zeros((3, 11))
    online, target = (np.exp(x) / np.exp(x).sum(axis=2, keepdims=True) for x in (online, target))
    for row, reward in enumerate([0.1, 0.2, 0.3]):
        for atom, chance in zip(atoms, target[row, (online[row] @ atoms).argmax()], strict=True):
            place = min(reward + 0.9 * atom, 1) * 10
            below = min(int(place), 9)
            wanted[row, below : below + 2] += chance * np.array([below + 1 - place, place - below])
    np.testing.assert_allclose(targets, wanted, atol=1e-5)


@pytest.mark.parametrize(("terminated", "last"), [(True, [0, 0]), (False, [0.25, 0.5])])
def test_multi_step_returns_by_hand_and_a_time_limit_is_no_end(terminated, last):
    replay = PrioritisedReplay(6, SHAPE, 3)
    replay.added = 4  # So that the episode goes round the ring.
    replay.add(Episode(shown(range(4)), np.zeros((4, 3)), [0] * 3, [1, 2, 4], terminated), 0.5, 2)
    rows = np.array([4, 5, 0])
    assert replay.returns[rows].tolist() == [2, 4, 4]
    assert replay.discounts[rows].tolist() == [0.25, *last]
    assert replay.next_observations(rows)[:, 0, 0, 0].tolist() == [3, 4, 4]


def test_the_switch_for_multi_step_makes_returns_of_one_step():
    for on in (True, False):
        pick_locks(learner := rainbow(multi_step=on, epsilon=1, warm_up=1000), 5)
        assert learner.replay.n_steps.max() == 1 + on


def test_priorities_set_the_chances_and_the_weights_undo_them():
    replay = PrioritisedReplay(8, SHAPE, 3)
    replay.add(Episode(shown(range(3)), np.zeros((3, 3)), [0, 0], [0, 0], True), 1, 1)
    replay.update_priorities(np.arange(3), np.array([1, 4, 25]))
    rows, weights = replay.sample(8000, 0.5, 1, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(rows) / 8000, [1 / 8, 2 / 8, 5 / 8], atol=1e-3)
    np.testing.assert_allclose(weights, np.array([1, 1 / 2, 0])[rows])


@pytest.mark.parametrize("shape", [(2, 32, 48), (3, 7, 10), (1, 1, 1)])
@pytest.mark.parametrize("filled", [0, 0.1, 1])
def test_the_encoder_and_its_gradients_are_those_of_dense_convolutions(shape, filled):
    torch.manual_seed(0)
    rng, encoder = np.random.default_rng(0), MaskEncoder(Masks(shape, 25), (5, 6))
    masks = rng.integers(25, size=(4, *shape)) * (rng.random((4, *shape)) < filled)
    masks[3] = masks[1]
    planes = torch.nn.functional.one_hot(torch.tensor(masks[1:]), 25)[..., 1:].movedim(-1, 2)
    dense = encoder.layers(planes.flatten(1, 2).float()).amax(dim=(2, 3)).relu()
    sparse = encoder(Patches.of(masks)[1:])
    torch.testing.assert_close(sparse, dense)
    direction, weights = torch.tensor(rng.random(dense.shape)).float(), list(encoder.parameters())
    gradients = (torch.autograd.grad(each, weights, direction) for each in (sparse, dense))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_adam_takes_the_steps_of_kingma_and_ba():
    weight, unused = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
    adam, wanted, first, second = Adam([unused, weight], 0.1, epsilon=0.01), np.ones(2), 0, 0
    for step, gradient in enumerate(np.float32([[1, -2], [3, 0.5], [-1, 0]]), 1):
        weight.grad = torch.tensor(gradient)
        adam.step()
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        wanted -= 0.1 * first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.999**step)) + 0.01)
    np.testing.assert_allclose(weight.detach(), wanted, rtol=1e-5)
    assert list(adam.state) == [1]


def test_dueling_adds_the_states_value_to_advantages_that_average_zero():
    values, features = ValueHead(4, 8, 3, 2, 0, dueling=True), torch.randn(5, 4)
    advantage, found = values.advantage(features).view(5, 3, 2), values(features)
    torch.testing.assert_close(found.mean(dim=1), values.state(features))
    torch.testing.assert_close(found[:, 0] - found[:, 2], advantage[:, 0] - advantage[:, 2])


@torch.no_grad()
def test_a_noisy_layers_variance_is_that_of_factorised_noise():
    torch.manual_seed(0)
    layer, x = NoisyLinear(4, 3, sigma=0.5), torch.tensor([1.0, -2, 0, 3])
    outputs = torch.stack([layer(x) for _ in range(6000)])
    square = np.sqrt(2 / np.pi)  # The mean of |ε|, which is the variance of sign(ε)·√|ε|.
    wanted = 0.5**2 / 4 * (square**2 * 14 + square)
    np.testing.assert_allclose(outputs.var(dim=0), wanted, rtol=0.1)
    torch.testing.assert_close(outputs.mean(dim=0), layer.eval()(x), atol=0.04, rtol=0)


def test_a_restored_learner_goes_on_exactly_alike():
    pick_locks(first := rainbow(capacity=64), 8)
    (second := rainbow(capacity=64)).restore(first.state())
    for learner in (first, second):
        learner.rng = np.random.default_rng(1)
        pick_locks(learner, 3)
    np.testing.assert_equal(first.state(), second.state())
    with pytest.raises(InputError, match="other sizes"):
        rainbow(dueling=False).restore(first.state())
