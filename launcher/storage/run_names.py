"""What runs are called on a page."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

SWEEP = "sweep.json"
SWEEP_DEPTH = 4
"""A sweep keeps a run in runs/VARIANT/seed-N/run."""


def run_name(run: Path) -> str:
    """Return a run's folder name. In a sweep, where those are all alike, its variant and seed."""
    [name] = run_names([run])
    return name


def run_names(runs: Sequence[Path]) -> list[str]:
    """Like `run_name`, with as many parent folders as it takes to tell these runs apart."""
    paths = [run.resolve() for run in runs]
    depths = dict.fromkeys(paths, 1) | {p: SWEEP_DEPTH - 1 for p in paths if _is_in_sweep(p)}
    while True:
        names = {path: path.parts[-depth:] for path, depth in depths.items()}
        counts = Counter(names.values())
        if not (alike := [path for path, name in names.items() if counts[name] > 1]):
            return [_written(names[path], _is_in_sweep(path)) for path in paths]
        depths |= {path: depths[path] + 1 for path in alike}


def _is_in_sweep(run: Path) -> bool:
    return len(run.parents) >= SWEEP_DEPTH and (run.parents[SWEEP_DEPTH - 1] / SWEEP).exists()


def _written(parts: tuple[str, ...], in_sweep: bool) -> str:
    return str(Path(*parts[:-1] if in_sweep and parts[-1] == "run" else parts))
