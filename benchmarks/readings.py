"""What the experiments' rows show beyond their reports: python -m benchmarks.readings [PART]...

It reads results/, which `make reproduce` fills.
"""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

import trialtree
from benchmarks.common import ROOT, main
from trialtree.launcher.sweep.folder import Sweep
from trialtree.launcher.sweep.statistics import mean_interval

Table = list[dict[str, Any]]


def _tables(experiment: str, follow_up: str = "run") -> dict[str, list[Table]]:
    """The rows of each finished seed, by variant."""
    folder, tables = ROOT / "results" / experiment, defaultdict(list)
    for job in Sweep.read(folder).jobs(folder):
        names = [name for name in job.specs if name.split("-after-")[0] == follow_up]
        if job.done and names:
            tables[job.name].append(list(trialtree.rows(job.folder / names[0])))
    return tables


def _joined(tables: list[Table]) -> Table:
    return [row for table in tables for row in table]


def _total(table: Table, column: str) -> int:
    return int(sum(row[column] for row in table))


def _rate(tables: list[Table], first: int, last: int) -> str:
    rates = [np.mean([row["true_success"] for row in table[first - 1 : last]]) for table in tables]
    return "trials {}-{}: {:.1%} ({:.1%} to {:.1%})".format(
        first, last, *mean_interval(np.array(rates))
    )


def flip() -> None:
    """the camera's measurements against the referee's, and the first throws in another world"""
    runs = _tables("flip")
    cases = {"while learning": runs["local-model"], "random throws": runs["random"]}
    for name, tables in (
        cases | {"harsh renders": _joined(list(_tables("flip-camera").values()))}
    ).items():
        seen = [row for row in _joined(tables) if row["status"] == "completed"]
        angle, spin = (
            np.array([row[key] - row[f"true_{key}"] for row in seen])
            for key in ("landing_angle", "spin")
        )
        rms = np.sqrt(np.mean(np.square([(angle + 180) % 360 - 180, spin]), axis=1))
        agreed = np.mean([row["success"] == row["true_success"] for row in seen])
        print(
            f"  {name}: saw {len(seen)} of {len(_joined(tables))}; rms {rms[0]:.2f}°, "
            f"{rms[1]:.1f}°/s; a whole turn out in {np.sum(np.abs(angle) > 180)}; "
            f"agrees on {agreed:.1%}"
        )
    print(f"  with --from, {_rate(_tables('flip-transfer', 'moved')['from'], 1, 10)}")
    print(f"  cold start, {_rate(_tables('flip-transfer')['cold'], 1, 10)}")


def ball() -> None:
    """early rates, and the sensors against the referee"""
    runs = _tables("ball")
    for name, span in (("ballistic", (101, 200)), ("with-camera", (21, 60))):
        print(f"  {name}, {_rate(runs[name], *span)}")
    agreed = np.mean([row["success"] == row["true_success"] for row in _joined(runs["ballistic"])])
    seen = [row for row in _joined(runs["with-camera"]) if row["miss"] is not None]
    errors = np.array([1000 * (row["miss"] - row["true_miss"]) for row in seen])
    rms = np.sqrt(np.mean(errors**2))
    print(f"  the net agrees in {agreed:.1%}; {len(seen)} misses, rms {rms:.1f} mm")


def tidy_up() -> None:
    """spare motions from masks, and what goes wrong from pictures"""
    table = _joined(_tables("tidy-up", "masks")["rainbow"])
    spare = _total(table, "motions") / _total(table, "true_fewest") - 1
    print(f"  {spare:.1%} over the fewest motions")
    errors = [("rainbow", f"error-{mm}mm") for mm in (0, 5, 10)]
    for case, after in (*errors, ("ur5e", "pictures"), ("so101", "pictures")):
        table = _joined(_tables("tidy-up-pictures", after)[case])
        # The referee cannot count motions that failed before the arm moved.
        tidied = sum(
            row["true_success"] and row["motions"] <= row["true_fewest"] + 2 for row in table
        )
        false_done = sum(row["success"] and not row["true_tidy"] for row in table)
        print(
            f"  {case}, {after}: {tidied} of {len(table)} tidied; {false_done} falsely done; "
            f"{_total(table, 'failed_motions')} of {_total(table, 'motions')} motions failed; "
            f"the largest force was {max(row['true_peak_force'] for row in table):.0f} N"
        )


def table() -> None:
    """optimal runs, the final trust, and feedback against none, paired by seed"""

    def is_optimal(rows: Table) -> bool:
        moves = {s: Counter(r["action"] for r in rows if r["state"] == s) for s in range(-2, 3)}
        return all(counts.most_common(1)[0][0] == state for state, counts in moves.items())

    for experiment in ("table", "table-paper"):
        for name, tables in _tables(experiment, "eval").items():
            optimal = sum(map(is_optimal, tables))
            print(f"  {name}: {optimal} of {len(tables)} optimal, {_rate(tables, 1, 250)}")
        for name, tables in _tables(experiment).items():
            trusts = [[row["trust"] for row in rows if row.get("trust")] for rows in tables]
            if all(trusts):
                print(
                    f"  {name}: trust {mean_interval(np.array([t[-1] for t in trusts])).round(2)}"
                )
    rates = {
        name: np.array([_total(rows, "true_success") / len(rows) for rows in tables])
        for name, tables in _tables("table-paper", "eval").items()
    }
    gains = rates["feedback-apart"] - rates["no-feedback"]
    print(
        "  feedback gains {:.1f} points ({:.1f} to {:.1f}),".format(*100 * mean_interval(gains)),
        f"more than none on {np.sum(gains > 0)} seeds and less on {np.sum(gains < 0)}",
    )


if __name__ == "__main__":
    main(flip, ball, tidy_up, table)
