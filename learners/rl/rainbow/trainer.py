"""Rainbow's online and target networks, their losses and their optimiser."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from trialtree.core.spaces import Array, Masks
from trialtree.learners.graph import Symbol
from trialtree.learners.learner import State
from trialtree.learners.networks import Adam, restore_training, seeded_torch, training_state
from trialtree.learners.rl.common import prefixed
from trialtree.learners.rl.heads import head
from trialtree.learners.rl.prioritised_replay import PrioritisedReplay
from trialtree.learners.rl.rainbow.network import MaskEncoder, RainbowNetwork, ValueHead
from trialtree.learners.rl.rainbow.patches import Indices, Patches
from trialtree.learners.rl.rainbow.settings import RainbowSettings
from trialtree.learners.rl.torch_graph import constant, through

MAX_GRADIENT_NORM = 10.0
ADAM_EPSILON = 1.5e-4


class Trainer:
    """Learns Q and E from rows of a replay buffer.

    Args:
        masks: The space of observations.
        actions: How many there are.
        settings: The learner's.
        replay: The buffer that rows refer to.
        rng: For the initial weights.
    """

    def __init__(
        self,
        masks: Masks,
        actions: int,
        settings: RainbowSettings,
        replay: PrioritisedReplay,
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._replay = settings, replay
        features = settings.channels[1]
        atoms = settings.atoms if settings.distributional else 1
        sigma = settings.sigma if settings.noisy else 0.0
        self.support = torch.linspace(0, settings.most_return, atoms)
        with seeded_torch(rng):
            self.online = online = RainbowNetwork(
                MaskEncoder(masks, settings.channels),
                ValueHead(features, settings.hidden, actions, atoms, sigma, settings.dueling),
                head(features, settings.hidden, actions),
            )
        self.target = deepcopy(online).requires_grad_(False).eval()
        self._optimiser = Adam(online.parameters(), settings.learning_rate, ADAM_EPSILON)
        of_q = [*online.features.parameters(), *online.values.parameters()]
        of_e = list(online.elimination.parameters())
        self._clipped_together = [of_q, of_e] if settings.independent else [of_q + of_e]

    @property
    def trained(self) -> bool:
        """Whether it has taken a gradient step."""
        return bool(self._optimiser.state)

    @torch.no_grad()
    def appraise(
        self, observations: NDArray[Any], rng: np.random.Generator | None = None
    ) -> tuple[Array, Array]:
        """Q and E, each (batch, actions), by the target network. Without elimination, E is 0.

        With `rng`, they are by the online network, whose noise is drawn from it.
        """
        if rng is None:
            outputs, eliminated = self._forward(self.target, Patches.of(observations))
        else:
            with seeded_torch(rng):
                outputs, eliminated = self._forward(self.online, Patches.of(observations))
        return _array(self._expected(outputs)), _array(eliminated)

    def descend(
        self, rows: Indices, weights: Array, rng: np.random.Generator
    ) -> tuple[Array, dict[str, float]]:
        """Take one gradient step on these rows, whose value losses have these importance weights.

        Returns:
            Each row's error, for its priority, and the mean losses by name.
        """
        settings = self._settings
        with seeded_torch(rng):
            taken, targets, eliminated = self.predictions_and_targets(rows)
        if settings.distributional:
            # The KL divergence has the cross-entropy's gradient, and is 0 for a perfect fit.
            value_loss = functional.kl_div(taken.log_softmax(1), targets, reduction="none").sum(1)
            td_errors = _array(value_loss)
        else:
            value_loss = functional.huber_loss(taken, targets, reduction="none").sum(1)
            td_errors = _array((taken - targets).abs().sum(1))
        errors = np.where(self._replay.n_steps[rows] > 0, td_errors, 0)
        loss = (value_loss * torch.from_numpy(weights).float()).mean()
        losses = {"Q loss": loss.item()}
        if settings.independent:
            # E has a uniform batch of its own, since Q's priorities pass over an episode's end.
            rows = rng.integers(len(self._replay), size=len(rows))
        if settings.elimination:
            if settings.independent:
                eliminated = self._elimination_on_fixed_features(rows)
            # Labels are certain, so meeting the hard ones more often biases nothing: no weights.
            misses = (eliminated - torch.from_numpy(self._replay.labels[rows])).square().mean(1)
            mean_miss = misses.mean()
            losses["Elimination loss"] = mean_miss.item()
            loss = loss + settings.elimination_weight * mean_miss
            if not settings.independent:
                errors += settings.elimination_weight * _array(misses)
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        for parameters in self._clipped_together:
            _clip_gradients(parameters)
        self._optimiser.step()
        return errors, losses

    def predictions_and_targets(self, rows: Indices) -> tuple[Tensor, Tensor, Tensor]:
        """For these replay rows: the outputs for the actions taken, their Bellman targets, and E.

        The first two are (rows, atoms): logits and probabilities, or else one value each.
        """
        replay, count = self._replay, len(rows)
        # The next observations share most of their patches with these, so they go in one batch.
        # Those after a true end, or after no action, are not needed.
        goes_on = np.flatnonzero((replay.discounts[rows] > 0) & (replay.n_steps[rows] > 0))
        later = replay.next_observations(rows[goes_on])
        patches = Patches.of(np.concatenate([replay.observations[rows], later]))
        outputs, eliminated = self._forward(self.online, patches)
        next_outputs = torch.zeros(count, len(self.support))
        with torch.no_grad():
            if len(goes_on):
                online = outputs[count:], eliminated[count:]
                next_outputs[goes_on] = self._next_outputs(patches[count:], *online)
            targets = self._backed_up(rows, next_outputs)
        return outputs[np.arange(count), replay.actions[rows]], targets, eliminated[:count]

    @torch.no_grad()
    def move_target(self) -> None:
        """Move the target network the share `target_rate` of the way to the online one."""
        for target, online in zip(self.target.parameters(), self.online.parameters(), strict=True):
            target.lerp_(online, self._settings.target_rate)

    def graph(self, observations: Symbol) -> Symbol:
        """The target network's Q − E."""
        features = self.target.features.graph(observations)
        outputs = self.target.values.graph(features)
        if self._settings.distributional:
            values = outputs.then("Softmax", axis=2) @ constant(self.support)
        else:
            values = outputs.then("Flatten")
        if not self._settings.elimination:
            return values
        return values - through(self.target.elimination, features).then("Sigmoid")

    def state(self) -> State:
        """Copies of both networks' weights and the optimiser's moments."""
        target = {name: tensor.numpy().copy() for name, tensor in self.target.state_dict().items()}
        return training_state(self.online, self._optimiser) | prefixed("target", target)

    def restore(self, state: State) -> None:
        """Take back what `state` gave. Raises InputError if the sizes differ."""
        restore_training(self.online, self._optimiser, state)
        names = self.target.state_dict()
        self.target.load_state_dict({name: torch.tensor(state[f"target.{name}"]) for name in names})

    def _forward(self, network: RainbowNetwork, patches: Patches) -> tuple[Tensor, Tensor]:
        """The value head's outputs, (batch, actions, atoms), and E, which is 0 if it is off."""
        features = network.features(patches)
        outputs = network.values(features)
        if not self._settings.elimination:
            return outputs, torch.zeros(outputs.shape[:2])
        return outputs, network.elimination(features).sigmoid()

    def _expected(self, outputs: Tensor) -> Tensor:
        """Q, (batch, actions), from the value head's outputs."""
        if not self._settings.distributional:
            return outputs[..., 0]
        return outputs.softmax(2) @ self.support

    def _next_outputs(self, patches: Patches, outputs: Tensor, eliminated: Tensor) -> Tensor:
        """The target network's outputs for the best next actions, given the online network's."""
        if self._settings.double:
            by_target = self.target.values(self.target.features(patches))
        else:
            by_target, eliminated = self._forward(self.target, patches)
            outputs = by_target
        values = self._expected(outputs)
        actions = (values if self._settings.independent else values - eliminated).argmax(dim=1)
        return torch.as_tensor(by_target[torch.arange(len(actions)), actions])

    def _backed_up(self, rows: Indices, next_outputs: Tensor) -> Tensor:
        returns = torch.from_numpy(self._replay.returns[rows, None])
        discounts = torch.from_numpy(self._replay.discounts[rows, None])
        if not self._settings.distributional:
            return returns + discounts * next_outputs
        moved = (returns + discounts * self.support).clamp(0, self._settings.most_return)
        # Each moved atom is shared between its two neighbours (Bellemare et al. 2017, equation 7).
        spacing = self.support[1]
        projection = (1 - (moved[:, None] - self.support[:, None]).abs() / spacing).relu()
        return (projection * next_outputs.softmax(1)[:, None]).sum(2)

    def _elimination_on_fixed_features(self, rows: Indices) -> Tensor:
        with torch.no_grad():
            features = self.online.features(Patches.of(self._replay.observations[rows]))
        return torch.as_tensor(self.online.elimination(features).sigmoid())


def _clip_gradients(parameters: list[torch.nn.Parameter]) -> None:
    """As `clip_grad_norm_`, but quicker where the norm is within its limit, as it mostly is."""
    gradients = [each.grad.numpy() for each in parameters if each.grad is not None]
    norm = sum(float(np.vdot(gradient, gradient)) for gradient in gradients) ** 0.5
    if norm > MAX_GRADIENT_NORM:
        for gradient in gradients:
            gradient *= MAX_GRADIENT_NORM / norm


def _array(tensor: Tensor) -> Array:
    return tensor.detach().numpy().astype(float)
