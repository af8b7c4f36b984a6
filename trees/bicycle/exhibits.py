"""What the bicycle adds to a report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from trialtree.core.spaces import Array
from trialtree.core.trial import Trace, Trial
from trialtree.trees.bicycle.film import Track, film
from trialtree.trees.exhibit import Exhibit


@dataclass(frozen=True)
class _Ride:
    trial: Trial
    track: Track
    parts: dict[str, Array]


def exhibits(trials: Sequence[Trial], traces: Mapping[int, Trace]) -> Iterator[Exhibit]:
    rides = [ride for first, trace in traces.items() for ride in _rides(trials[first - 1 :], trace)]
    if not rides:
        return
    caption = f"{len(rides)} rides from above. A cross is a fall or the time limit."
    yield Exhibit.of("Paths", caption, _paths(rides, len(trials)))
    shown = max(rides, key=lambda ride: (bool(ride.trial.success), ride.trial.number))
    title = f"Ride {shown.trial.number}"
    yield Exhibit.of(title, "Its reward's parts, summed as it goes, and its speed.", _course(shown))
    yield Exhibit(title, "From above and from behind.", film(shown.track), "image/webp")


def _rides(trials: Sequence[Trial], trace: Trace) -> Iterator[_Ride]:
    for lane, route in enumerate(trace["route"][0] if "ride" in trace else ()):
        steps = int(trials[lane].measurements.get("steps", len(trace["ride"])))
        track = Track(float(trace["period"][0]), route, *trace["ride"][:steps, :, lane].T)
        parts = zip(trace["part_names"][0].tolist(), trace["parts"][:steps, :, lane].T, strict=True)
        yield _Ride(trials[lane], track, dict(parts))


def _paths(rides: Sequence[_Ride], total: int) -> Figure:
    figure = Figure(figsize=(9, 6), layout="constrained")
    axes = _tidied(figure.add_subplot(xlabel="x (m)", ylabel="y (m)"))
    axes.set_aspect("equal", adjustable="datalim")
    colours = ScalarMappable(Normalize(1, max(total, 2)), "viridis_r")
    for ride in rides:
        x, y, [colour] = ride.track.x, ride.track.y, colours.to_rgba(np.array([ride.trial.number]))
        axes.plot(x, y, color=colour, linewidth=1.1, alpha=0.8)
        if not ride.trial.success:
            axes.plot(x[-1], y[-1], "x", color=colour, ms=5)
    waypoints = np.unique(np.vstack([ride.track.route for ride in rides]), axis=0)
    axes.plot(*waypoints.T, "o", color="#dc2626", mfc="none", ms=9)
    figure.colorbar(colours, ax=axes, label="Trial")
    return figure


def _course(ride: _Ride) -> Figure:
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    rewards, speeds = map(_tidied, figure.subplots(2, sharex=True, height_ratios=[2, 1]))
    seconds = ride.track.period * np.arange(1, len(ride.track.x) + 1)
    for name, part in ride.parts.items():
        rewards.plot(seconds, part.cumsum(), linewidth=2, label=name)
    rewards.set_ylabel("Reward so far")
    rewards.legend(frameon=False, ncols=2)
    speeds.plot(seconds, 3.6 * ride.track.speed, linewidth=2, color="#374151")
    speeds.update_datalim([(0, 0)])
    speeds.autoscale_view()
    speeds.set(xlabel="Seconds", ylabel="Speed (km/h)")
    return figure


def _tidied(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eee")
    return axes
