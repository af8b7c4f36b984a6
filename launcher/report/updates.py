"""The progress of a learner that moves its policy only after each batch of probes."""

import numpy as np
from matplotlib.figure import Figure

from trialtree.learners.learner import State
from trialtree.trees.exhibit import Exhibit, despine

LINE = "#1e3a8a"


def update_exhibits(checkpoint: State) -> list[Exhibit]:
    """The reward of the policy's own trial after each update, once there has been an update.

    A learner asks for it with the array `policy_trials`: rows of a number, a reward and a success.
    """
    if len(rows := checkpoint.get("policy_trials", ())) < 2:
        return []
    numbers, rewards, successes = np.transpose(rows)
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    axes = figure.add_subplot(xlabel="Trial", ylabel="Reward")
    axes.plot(numbers, rewards, color=LINE, zorder=1)
    axes.scatter(numbers, rewards, c=np.where(successes, LINE, "white").tolist(), edgecolors=LINE)
    despine(axes)
    caption = "The policy's own trials, without the probes around them. A filled mark succeeded."
    return [Exhibit.of("The reward after each update", caption, figure)]
