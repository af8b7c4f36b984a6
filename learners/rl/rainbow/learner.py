"""The learner: it acts by the arg-max of Q − E, and learns both from one replay."""

from collections import defaultdict
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Choice, Masks
from trialtree.learners.learner import Appraiser, State, Takes, Transitions
from trialtree.learners.networks import restore_training, seeded_torch, training_state
from trialtree.learners.problem import Problem
from trialtree.learners.rl.rainbow.network import MaskFeatures, Network, Values, head
from trialtree.learners.rl.rainbow.replay import Episode, Replay
from trialtree.learners.rl.rainbow.settings import RainbowSettings

MAX_GRADIENT = 10.0


class Rainbow(Appraiser):
    """Rainbow DQN on masks, with a head that eliminates unnecessary actions."""

    TAKES = Takes.REWARD | Takes.CATEGORIES
    Settings = RainbowSettings
    settings: RainbowSettings

    def __init__(self, problem: Problem, settings: RainbowSettings, rng: np.random.Generator):
        super().__init__(problem, settings, rng)
        if not (isinstance(problem.space, Choice) and isinstance(problem.observations, Masks)):
            raise InputError("rainbow needs a task that shows masks and offers a choice of actions")
        actions = len(problem.space.options)
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        atoms = settings.atoms if settings.distributional else 1
        self.support = torch.linspace(0, settings.most_return, atoms, device=self._device)
        sizes, sigma = (
            (settings.channels[1], settings.hidden, actions),
            settings.sigma * settings.noisy,
        )
        with seeded_torch(rng):
            self.online = Network(
                MaskFeatures(problem.observations, settings.channels),
                Values(*sizes, atoms, sigma, settings.dueling),
                head(*sizes),
            ).to(self._device)
        self.target = deepcopy(self.online).requires_grad_(False).eval()
        self._optimiser = torch.optim.Adam(
            self.online.parameters(), settings.learning_rate, eps=1.5e-4, fused=True
        )
        self.replay = Replay(settings.capacity, problem.observations.shape, actions)
        self._going: dict[int, list[tuple[Transitions, int]]] = defaultdict(list)
        self._steps = self._updates = 0

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._going.clear()

    @torch.no_grad()
    def appraise(self, observations: NDArray[Any]) -> tuple[Array, Array | None]:
        """By the target network, which is an average of recent online ones and so steadier."""
        values, eliminated = self._judge(self.target, self._tensor(observations))
        return _array(values), _array(eliminated) if self.settings.elimination else None

    @torch.no_grad()
    def act(self, observations: NDArray[Any], explore: bool) -> Array:
        with seeded_torch(self.rng):
            network = self.online if explore else self.target
            values, eliminated = map(_array, self._judge(network, self._tensor(observations)))
        self.thoughts = {"Q": values[0], "Elimination": eliminated[0]}
        at_random = self.rng.random((len(values), 1)) < self.settings.epsilon * explore
        values = np.where(at_random, self.rng.uniform(0, 0.5, values.shape), values)
        return np.asarray((values - eliminated).argmax(axis=1)[:, None], dtype=float)

    def observe(self, transitions: Transitions) -> None:
        settings = self.settings
        if settings.elimination and transitions.labels is None:
            raise InputError("elimination needs labels, which this task does not give")
        for row, lane in enumerate(transitions.lanes.tolist()):
            self._remember(self._going[lane], transitions, row)
        if len(self.replay) >= max(settings.warm_up, 1):
            self._steps += len(transitions.lanes)
            with seeded_torch(self.rng):
                while self._updates < self._steps * settings.updates_per_step:
                    self._update()

    def losses(self, rows: NDArray[np.intp]) -> tuple[Tensor, Tensor, Tensor]:
        """For each row of the replay: the values' loss, their error, and the elimination's loss."""
        replay, every = self.replay, torch.arange(len(rows))
        outputs, eliminated = self.online(self._tensor(replay.observations[rows]))
        taken, wanted = outputs[every, self._tensor(replay.actions[rows])], self.targets(rows)
        if self.settings.distributional:  # Cross-entropy less a constant, so that 0 is perfect.
            loss = error = functional.kl_div(taken.log_softmax(1), wanted, reduction="none").sum(1)
        else:
            loss = functional.huber_loss(taken, wanted, reduction="none").sum(1)
            error = (taken - wanted).abs().sum(1)
        acted = self._tensor(replay.ahead[rows] > 0)
        mislabelled = (eliminated - self._tensor(replay.labels[rows])).square().mean(1)
        return loss, error * acted, mislabelled

    @torch.no_grad()
    def targets(self, rows: NDArray[np.intp]) -> Tensor:
        """What the taken actions should be worth: a distribution over the atoms, or one number."""
        replay = self.replay
        later = self._tensor(replay.observations[replay.later(rows)])
        values, eliminated = self._judge(
            self.online if self.settings.double else self.target, later
        )
        best = self.target(later)[0][torch.arange(len(rows)), (values - eliminated).argmax(dim=1)]
        returns, discounts = (
            self._tensor(a[rows, None]) for a in (replay.returns, replay.discounts)
        )
        if not self.settings.distributional:
            return torch.as_tensor(returns + discounts * best)
        moved = (returns + discounts * self.support).clamp(0, self.settings.most_return)
        # Each moved atom is shared between its two neighbours (Bellemare et al. 2017, equation 7).
        shares = (1 - (moved[:, None] - self.support[:, None]).abs() / self.support[1]).relu()
        return torch.einsum("bij,bj->bi", shares, best.softmax(1))

    def state(self) -> State:
        state = training_state(self.online, self._optimiser)
        state |= {
            f"target.{n}": t.cpu().numpy().copy() for n, t in self.target.state_dict().items()
        }
        state |= {f"replay.{name}": array for name, array in self.replay.state().items()}
        return state | {"counts": np.array([self._steps, self._updates])}

    def restore(self, state: State) -> None:
        restore_training(self.online, self._optimiser, state)
        names = self.target.state_dict()
        self.target.load_state_dict({name: torch.tensor(state[f"target.{name}"]) for name in names})
        self.replay.restore({name.removeprefix("replay."): array for name, array in state.items()})
        self._steps, self._updates = state["counts"].tolist()

    def transfer(self, state: State) -> None:
        """Its networks carry over, but not what it saw on another desk."""
        self.restore(state)
        self.replay.added = self._steps = self._updates = 0

    def _remember(self, going: list[tuple[Transitions, int]], step: Transitions, row: int) -> None:
        going.append((step, row))
        if not (step.terminated[row] or step.truncated[row]):
            return
        labels = [np.zeros(1)] * (len(going) + 1)
        if step.next_labels is not None:
            labels = [
                *(s.labels[r] for s, r in going if s.labels is not None),
                step.next_labels[row],
            ]
        episode = Episode(
            [*(s.observations[r] for s, r in going), step.next_observations[row]],
            labels,
            [int(s.actions[r, 0]) for s, r in going],
            [float(s.rewards[r]) for s, r in going],
            bool(step.terminated[row]),
        )
        settings = self.settings
        self.replay.add(episode, settings.discount, settings.steps if settings.multi_step else 1)
        going.clear()

    def _update(self) -> None:
        settings = self.settings
        ends = settings.importance_exponent, 1
        beta = float(np.interp(self._updates, (0, settings.importance_updates), ends))
        alpha = settings.priority_exponent * settings.prioritised
        rows, weights = self.replay.sample(settings.batch, alpha, beta, self.rng)
        loss, error, mislabelled = self.losses(rows)
        mislabelled = mislabelled * (settings.elimination_weight * settings.elimination)
        self._optimiser.zero_grad()
        # Labels are certain, so meeting the hard ones more often biases nothing: no weights.
        torch.autograd.backward((loss * self._tensor(weights).float() + mislabelled).mean())
        torch.nn.utils.clip_grad_norm_(self.online.parameters(), MAX_GRADIENT, foreach=True)
        self._optimiser.step()
        self.replay.reprioritise(rows, _array(error + mislabelled))
        self._updates += 1
        if self._updates % settings.target_period == 0:
            for slow, fast in zip(self.target.parameters(), self.online.parameters(), strict=True):
                slow.lerp_(fast.detach(), settings.target_rate)

    def _judge(self, network: Network, observations: Tensor) -> tuple[Tensor, Tensor]:
        outputs, eliminated = network(observations)
        values = (
            outputs.softmax(2) @ self.support if self.settings.distributional else outputs[..., 0]
        )
        return values, eliminated * self.settings.elimination

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.as_tensor(array, device=self._device)


def _array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().astype(float)
