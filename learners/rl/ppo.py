"""Proximal policy optimisation with a clipped ratio (Schulman et al. 2017)."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from trialtree.core.config import Config, Share
from trialtree.core.spaces import Array
from trialtree.learners.learner import Flags, State, Transitions
from trialtree.learners.problem import Problem
from trialtree.learners.rl.controller import Controller, Count, Floats, Layers, named
from trialtree.learners.rl.mlp import Adam, Network

MAX_GRADIENT, MAX_LOG_RATIO = 0.5, 20.0


class PpoSettings(Config):
    hidden: Layers = (64, 64)
    rollout: Annotated[int, Field(ge=2, le=1_000_000)] = 4096
    """Steps, of all lanes together, between updates."""
    epochs: Count = 10
    batch: Count = 512
    learning_rate: PositiveFloat = 3e-3
    discount: Share = 0.99
    trace_decay: Share = 0.95
    """The λ of generalised advantage estimation."""
    clip: PositiveFloat = 0.2
    spread: PositiveFloat = 0.5
    """Of the first actions. It is learned from there."""


class Ppo(Controller):
    """Proximal policy optimisation, with a Gaussian policy."""

    Settings = PpoSettings
    settings: PpoSettings

    def __init__(self, problem: Problem, settings: PpoSettings, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        sees, does = len(self.sees), len(self.does)
        self.actor = Network((sees, *settings.hidden, does), rng)
        self.critic = Network((sees, *settings.hidden, 1), rng)
        self.log_spread = np.full(does, np.log(settings.spread), np.float32)
        self.spread_gradient = np.zeros_like(self.log_spread)
        learned = self.actor.weights, self.critic.weights, self.log_spread
        self._adams = [Adam(weights, settings.learning_rate) for weights in learned]
        self._ends = np.cumsum([sees, does, sees, 1, 1, 1])
        self._rollout = np.zeros((settings.rollout, self._ends[-1] + 1), np.float32)
        self._held = np.array(0)
        self._drawn = np.empty((0, does))
        """The last actions before clipping, a row for each lane. They last for one step."""

    def act(self, observations: Array, explore: bool) -> Array:
        actions = self.actor(self.seen(observations)).astype(float)
        if explore:
            actions += np.exp(self.log_spread) * self.rng.standard_normal(actions.shape)
        self._drawn = self.does.denormalise(actions)
        return self._drawn.copy()

    def observe(self, transitions: Transitions) -> None:
        # The policy gradient needs what was drawn, also where it was clipped to a bound.
        drawn, taken = self._drawn[transitions.lanes], transitions.actions
        actions = np.where(self.does.snap(drawn) == taken, drawn, taken)
        rows = np.column_stack(
            [
                self.seen(transitions.observations),
                self.does.normalise(actions),
                self.seen(transitions.next_observations),
                transitions.rewards,
                transitions.terminated,
                transitions.truncated,
                transitions.lanes,
            ]
        )[: self.settings.rollout - self._held]
        self._rollout[self._held : self._held + len(rows)] = rows
        self._held += len(rows)
        if self._held == self.settings.rollout:
            self._learn()
            self._held[...] = 0

    def gradients(
        self, seen: Floats, actions: Floats, before: Floats, advantages: Floats, returns: Floats
    ) -> None:
        """Of the clipped loss and the critic's squared error. `before` are the old log chances."""
        logs, deviations = self.log_chances(seen, actions)
        ratios = np.exp(np.minimum(logs - before, MAX_LOG_RATIO))
        free = (ratios - 1) * np.sign(advantages) < self.settings.clip
        by_log = (ratios * advantages * free / np.float32(-len(seen)))[:, None]
        self.actor.backward(by_log * deviations * np.exp(-self.log_spread))
        self.spread_gradient = (by_log * (deviations * deviations - 1)).sum(axis=0)
        self.critic.backward((self.critic(seen) - returns[:, None]) * np.float32(2 / len(seen)))

    def log_chances(self, seen: Floats, actions: Floats) -> tuple[Floats, Floats]:
        """Less a constant. Also the actions' distances from the mean, in spreads."""
        deviations = (actions - self.actor(seen)) * np.exp(-self.log_spread)
        return -(deviations * deviations / 2 + self.log_spread).sum(axis=1), deviations

    def arrays(self) -> State:
        arrays: State = {"rollout": self._rollout, "held": self._held}
        for name, adam in zip(("actor", "critic", "spread"), self._adams, strict=True):
            arrays |= named(name, adam.arrays())
        return arrays

    def transfer(self, state: State) -> None:
        self.restore(state)
        self._held[...] = 0

    def _learn(self) -> None:
        settings = self.settings
        seen, actions, after, *columns = np.split(self._rollout, self._ends, axis=1)
        rewards, terminated, truncated, lanes = (column[:, 0] for column in columns)
        values, later = self.critic(seen)[:, 0], self.critic(after)[:, 0]
        surprises = rewards + settings.discount * (1 - terminated) * later - values
        decay = settings.discount * settings.trace_decay
        advantages = summed_ahead(surprises, lanes.astype(int), terminated + truncated > 0, decay)
        scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        data = seen, actions, self.log_chances(seen, actions)[0], scaled, advantages + values
        for _ in range(settings.epochs):
            order = self.rng.permutation(len(seen))
            for rows in np.array_split(order, max(len(seen) // settings.batch, 1)):
                self.gradients(*(column[rows] for column in data))
                gradients = self.actor.gradient, self.critic.gradient, self.spread_gradient
                for adam, gradient in zip(self._adams, gradients, strict=True):
                    adam.step(gradient / max(np.linalg.norm(gradient) / MAX_GRADIENT, 1))


def summed_ahead(values: Floats, lanes: NDArray[np.intp], ends: Flags, decay: float) -> Floats:
    """For each step, its value plus the decaying values of the later steps of its trial."""
    sums, ahead = [], [0.0] * (lanes.max() + 1)
    for value, lane, end in zip(*(a[::-1].tolist() for a in (values, lanes, ends)), strict=True):
        ahead[lane] = value + (0 if end else decay * ahead[lane])
        sums.append(ahead[lane])
    return np.array(sums[::-1], np.float32)
