"""The figures that the bicycle task adds to a report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from trialtree.core.spaces import Array
from trialtree.core.trial import Trace, Trial
from trialtree.trees.bicycle.animation import RED, Track, animate_ride
from trialtree.trees.exhibit import Exhibit, despine


@dataclass(frozen=True)
class _TracedRide:
    trial: Trial
    track: Track
    reward_terms: dict[str, Array]


def exhibits(trials: Sequence[Trial], traces: Mapping[int, Trace]) -> Iterator[Exhibit]:
    """The paths of the traced rides, then the reward, speed and animation of the last success.

    Args:
        trials: All of the run's trials, in order.
        traces: What the skills recorded in some passes, by the number of each one's first trial.
    """
    rides: list[_TracedRide] = []
    for first, trace in traces.items():
        rides += _traced_rides(trials[first - 1 :], trace)
    if not rides:
        return
    caption = f"{len(rides)} rides from above. A cross ends a ride that was no success."
    path = next((trace["path"][0] for trace in traces.values() if "path" in trace), None)
    yield Exhibit.of("Paths", caption, _plot_paths(rides, len(trials), path))
    shown = max(rides, key=lambda ride: (bool(ride.trial.success), ride.trial.number))
    title = f"Ride {shown.trial.number}"
    caption = "The running sum of each term of its reward, and its speed."
    yield Exhibit.of(title, caption, _plot_reward_and_speed(shown))
    yield Exhibit(title, "From above and from behind.", animate_ride(shown.track), "image/svg+xml")


def _traced_rides(trials: Sequence[Trial], trace: Trace) -> Iterator[_TracedRide]:
    """The ride in each traced lane of one pass. `trials` begin with that pass's first."""
    if "ride" not in trace:
        return
    period = float(trace["period"][0])
    names = trace["part_names"][0].tolist()
    for lane, route in enumerate(trace["route"][0]):
        steps = int(trials[lane].measurements.get("steps", len(trace["ride"])))
        track = Track(period, route, *trace["ride"][:steps, :, lane].T)
        terms = dict(zip(names, trace["parts"][:steps, :, lane].T, strict=True))
        yield _TracedRide(trials[lane], track, terms)


def _plot_paths(rides: Sequence[_TracedRide], trial_count: int, path: Array | None) -> Figure:
    figure = Figure(figsize=(9, 6), layout="constrained")
    axes = _styled(figure.add_subplot(xlabel="x (m)", ylabel="y (m)"))
    axes.set_aspect("equal", adjustable="datalim")
    colours = ScalarMappable(Normalize(1, max(trial_count, 2)), "viridis_r")
    for ride in rides:
        x, y = ride.track.x, ride.track.y
        [colour] = colours.to_rgba(np.array([ride.trial.number]))
        axes.plot(x, y, color=colour, linewidth=1.1, alpha=0.8)
        if not ride.trial.success:
            axes.plot(x[-1], y[-1], "x", color=colour, ms=5)
    if path is not None:
        axes.plot(*path.T, "--", color=RED, linewidth=1.5)
    waypoints = np.unique(np.vstack([ride.track.route for ride in rides]), axis=0)
    axes.plot(*waypoints.T, "o", color=RED, mfc="none", ms=9)
    figure.colorbar(colours, ax=axes, label="Trial")
    return figure


def _plot_reward_and_speed(ride: _TracedRide) -> Figure:
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    rewards, speeds = map(_styled, figure.subplots(2, sharex=True, height_ratios=[2, 1]))
    seconds = ride.track.period * np.arange(1, len(ride.track.x) + 1)
    for name, term in ride.reward_terms.items():
        rewards.plot(seconds, term.cumsum(), linewidth=2, label=name)
    rewards.set_ylabel("Reward so far")
    rewards.legend(frameon=False, ncols=2)
    speeds.plot(seconds, 3.6 * ride.track.speed, linewidth=2, color="#374151")
    speeds.update_datalim([(0, 0)])
    speeds.autoscale_view()
    speeds.set(xlabel="Seconds", ylabel="Speed (km/h)")
    return figure


def _styled(axes: Axes) -> Axes:
    despine(axes)
    axes.grid(color="#eee")
    return axes
