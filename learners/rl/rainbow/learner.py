"""Rainbow with action elimination: it acts by the arg-max of Q − E, and learns both by replay.

E is an action's probability of being unnecessary, which a teacher's labels train. With
`independent`, E has no say in how Q is learned.
"""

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
from trialtree.learners.graph import Exportable, Symbol
from trialtree.learners.learner import Appraiser, State, Takes, Transitions
from trialtree.learners.networks import restore_training, seeded_torch, training_state
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import prefixed, unprefixed
from trialtree.learners.rl.heads import head
from trialtree.learners.rl.prioritised_replay import Episode, PrioritisedReplay
from trialtree.learners.rl.rainbow.network import MaskEncoder, RainbowNetwork, ValueHead
from trialtree.learners.rl.rainbow.settings import RainbowSettings
from trialtree.learners.rl.torch_graph import constant, through

MAX_GRADIENT_NORM = 10.0
ADAM_EPSILON = 1.5e-4
MAX_RANDOM_VALUE = 0.5
"""An ε-greedy step draws its values up to this: too little to outweigh an elimination."""

LaneSteps = list[tuple[Transitions, int]]
"""One lane's steps so far, each as the step of all lanes and this lane's row in it."""


class Rainbow(Appraiser, Exportable):
    """Rainbow DQN on masks, with a head that eliminates unnecessary actions."""

    TAKES = Takes.REWARD | Takes.CATEGORIES
    Settings = RainbowSettings
    settings: RainbowSettings

    def __init__(self, problem: Problem, settings: RainbowSettings, rng: np.random.Generator):
        super().__init__(problem, settings, rng)
        if not (isinstance(problem.space, Choice) and isinstance(problem.observations, Masks)):
            raise InputError("rainbow needs a task that shows masks and offers a choice of actions")
        self._options = problem.space.options
        actions, features = len(problem.space.options), settings.channels[1]
        atoms = settings.atoms if settings.distributional else 1
        sigma = settings.sigma if settings.noisy else 0.0
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.support = torch.linspace(0, settings.most_return, atoms, device=self._device)
        with seeded_torch(rng):
            self.online = RainbowNetwork(
                MaskEncoder(problem.observations, settings.channels),
                ValueHead(features, settings.hidden, actions, atoms, sigma, settings.dueling),
                head(features, settings.hidden, actions),
            ).to(self._device)
        self.target = deepcopy(self.online).requires_grad_(False).eval()
        self._optimiser = torch.optim.Adam(
            self.online.parameters(), settings.learning_rate, eps=ADAM_EPSILON, fused=True
        )
        self.replay = PrioritisedReplay(settings.capacity, problem.observations.shape, actions)
        self._unfinished: dict[int, LaneSteps] = defaultdict(list)
        self._steps = self._updates = 0

    @property
    def trained(self) -> bool:
        return bool(self._optimiser.state)

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._unfinished.clear()

    @torch.no_grad()
    def appraise(self, observations: NDArray[Any]) -> tuple[Array, Array | None]:
        """Q and E by the target network, which averages recent online ones and so is steadier."""
        values, eliminated = self._q_and_elimination(self.target, self._tensor(observations))
        return _array(values), _array(eliminated) if self.settings.elimination else None

    @torch.no_grad()
    def act(self, observations: NDArray[Any], explore: bool) -> Array:
        network = self.online if explore else self.target
        with seeded_torch(self.rng):
            outputs = self._q_and_elimination(network, self._tensor(observations))
        values, eliminated = map(_array, outputs)
        self.last_appraisal = {"Q": values, "Elimination": eliminated}
        if explore and self.settings.independent:
            eliminated = np.zeros_like(eliminated)
        epsilon = self.settings.epsilon if explore else 0.0
        at_random = self.rng.random((len(values), 1)) < epsilon
        values = np.where(at_random, self.rng.uniform(0, MAX_RANDOM_VALUE, values.shape), values)
        return np.asarray((values - eliminated).argmax(axis=1)[:, None], dtype=float)

    def graph(self, observations: Symbol) -> Symbol:
        features = self.target.features.graph(observations)
        outputs = self.target.values.graph(features)
        if self.settings.distributional:
            values = outputs.then("Softmax", axis=2) @ constant(self.support)
        else:
            values = outputs.then("Flatten")
        if not self.settings.elimination:
            return values
        return values - through(self.target.elimination, features).then("Sigmoid")

    def observe(self, transitions: Transitions) -> None:
        settings = self.settings
        if settings.elimination and transitions.labels is None:
            raise InputError("elimination needs labels, which this task does not give")
        n_steps = settings.steps if settings.multi_step else 1
        for row, lane in enumerate(transitions.lanes.tolist()):
            self._unfinished[lane].append((transitions, row))
            if transitions.terminated[row] or transitions.truncated[row]:
                self.replay.add(_episode(self._unfinished.pop(lane)), settings.discount, n_steps)
        if len(self.replay) >= max(settings.warm_up, 1):
            self._steps += len(transitions.lanes)
            with seeded_torch(self.rng):
                while self._updates < self._steps * settings.updates_per_step:
                    self._update()

    def losses(self, rows: NDArray[np.intp]) -> tuple[Tensor, Tensor, Tensor]:
        """For each of these replay rows: the value loss, the TD error and the elimination loss."""
        replay = self.replay
        outputs, eliminated = self.online(self._tensor(replay.observations[rows]))
        taken = outputs[torch.arange(len(rows)), self._tensor(replay.actions[rows])]
        targets = self.targets(rows)
        if self.settings.distributional:
            # The KL divergence has the cross-entropy's gradient, and is 0 for a perfect fit.
            value_loss = functional.kl_div(taken.log_softmax(1), targets, reduction="none").sum(1)
            td_error = value_loss
        else:
            value_loss = functional.huber_loss(taken, targets, reduction="none").sum(1)
            td_error = (taken - targets).abs().sum(1)
        has_action = self._tensor(replay.n_steps[rows] > 0)
        td_error = torch.where(has_action, td_error, 0)
        return value_loss, td_error, self._elimination_loss(eliminated, rows)

    @torch.no_grad()
    def targets(self, rows: NDArray[np.intp]) -> Tensor:
        """The Bellman targets of these replay rows: distributions, (rows, atoms), or (rows, 1)."""
        settings = self.settings
        next_observations = self._tensor(self.replay.next_observations(rows))
        chooser = self.online if settings.double else self.target
        values, eliminated = self._q_and_elimination(chooser, next_observations)
        next_actions = (values if settings.independent else values - eliminated).argmax(dim=1)
        next_outputs = self.target(next_observations)[0][torch.arange(len(rows)), next_actions]
        returns = self._tensor(self.replay.returns[rows, None])
        discounts = self._tensor(self.replay.discounts[rows, None])
        if not settings.distributional:
            return torch.as_tensor(returns + discounts * next_outputs)
        moved = (returns + discounts * self.support).clamp(0, settings.most_return)
        # Each moved atom is shared between its two neighbours (Bellemare et al. 2017, equation 7).
        spacing = self.support[1]
        projection = (1 - (moved[:, None] - self.support[:, None]).abs() / spacing).relu()
        return torch.einsum("bij,bj->bi", projection, next_outputs.softmax(1))

    def state(self) -> State:
        target = {n: tensor.cpu().numpy().copy() for n, tensor in self.target.state_dict().items()}
        return {
            **training_state(self.online, self._optimiser),
            **prefixed("target", target),
            **prefixed("replay", self.replay.state()),
            "counts": np.array([self._steps, self._updates]),
            "actions": np.frombuffer("\n".join(self._options).encode(), np.uint8).copy(),
        }

    def restore(self, state: State) -> None:
        # Format 1 does not name them. Two lists of actions can give networks of the same size.
        if "actions" in state:
            learned = tuple(state["actions"].tobytes().decode().split("\n"))
            if learned != self._options:
                raise InputError(
                    f"the run chose among other actions ({', '.join(learned)}), so train a new one "
                    f"for these: {', '.join(self._options)}"
                )
        restore_training(self.online, self._optimiser, state)
        names = self.target.state_dict()
        self.target.load_state_dict({name: torch.tensor(state[f"target.{name}"]) for name in names})
        self.replay.restore(unprefixed("replay", state))
        self._steps, self._updates = state["counts"].tolist()

    def transfer(self, state: State) -> None:
        """Keep the networks, and empty the replay buffer of the other world's steps."""
        self.restore(state)
        self.replay.added = self._steps = self._updates = 0

    def _update(self) -> None:
        settings = self.settings
        alpha = settings.priority_exponent if settings.prioritised else 0.0
        schedule = (0, settings.importance_updates), (settings.importance_exponent, 1)
        beta = float(np.interp(self._updates, *schedule))
        rows, weights = self.replay.sample(settings.batch, alpha, beta, self.rng)
        value_loss, td_error, elimination_loss = self.losses(rows)
        elimination_weight = settings.elimination_weight if settings.elimination else 0.0
        if settings.independent:
            elimination_loss = self._independent_elimination_loss()
        elimination_loss = elimination_loss * elimination_weight
        # Labels are certain, so meeting the hard ones more often biases nothing: no weights.
        loss = (value_loss * self._tensor(weights).float() + elimination_loss).mean()
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        for parameters in self._clipped_together():
            torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM, foreach=True)
        self._optimiser.step()
        errors = td_error if settings.independent else td_error + elimination_loss
        self.replay.update_priorities(rows, _array(errors))
        self._updates += 1
        if self._updates % settings.target_period == 0:
            pairs = zip(self.target.parameters(), self.online.parameters(), strict=True)
            for target, online in pairs:
                target.lerp_(online.detach(), settings.target_rate)

    def _elimination_loss(self, eliminated: Tensor, rows: NDArray[np.intp]) -> Tensor:
        return (eliminated - self._tensor(self.replay.labels[rows])).square().mean(1)

    def _independent_elimination_loss(self) -> Tensor:
        """On a uniform batch of its own, since Q's priorities pass over an episode's end."""
        rows = self.rng.integers(len(self.replay), size=self.settings.batch)
        with torch.no_grad():
            features = self.online.features(self._tensor(self.replay.observations[rows]))
        return self._elimination_loss(self.online.elimination(features).sigmoid(), rows)

    def _clipped_together(self) -> list[list[torch.nn.Parameter]]:
        network = self.online
        if not self.settings.independent:
            return [list(network.parameters())]
        q = [*network.features.parameters(), *network.values.parameters()]
        return [q, list(network.elimination.parameters())]

    def _q_and_elimination(
        self, network: RainbowNetwork, observations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each is (batch, actions). Without elimination, the second is all 0."""
        outputs, eliminated = network(observations)
        if not self.settings.elimination:
            eliminated = torch.zeros_like(eliminated)
        if self.settings.distributional:
            return outputs.softmax(2) @ self.support, eliminated
        return outputs[..., 0], eliminated

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.as_tensor(array, device=self._device)


def _episode(steps: LaneSteps) -> Episode:
    last, last_row = steps[-1]
    if last.next_labels is None:
        labels = [np.zeros(1)] * (len(steps) + 1)
    else:
        labels = [step.labels[row] for step, row in steps if step.labels is not None]
        labels.append(last.next_labels[last_row])
    observations = [step.observations[row] for step, row in steps]
    return Episode(
        observations=[*observations, last.next_observations[last_row]],
        labels=labels,
        actions=[int(step.actions[row, 0]) for step, row in steps],
        rewards=[float(step.rewards[row]) for step, row in steps],
        terminated=bool(last.terminated[last_row]),
    )


def _array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().astype(float)
