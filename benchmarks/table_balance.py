"""The table balance's speed and its face reading: python -m benchmarks.table_balance [PART]..."""

from collections import Counter
from pathlib import Path

import trialtree
from benchmarks.common import ROOT, main
from trialtree.launcher.workbench.calibrate import calibrate
from trialtree.perception.faces.estimators import ESTIMATORS
from trialtree.perception.faces.folders import read_faces
from trialtree.perception.faces.training import train
from trialtree.sims.table.portrait import write_portraits

TASK = "table-balance"
PHOTOGRAPHS = ROOT.parent / "shared/data/faces"
HONEST_RIG = """extends = "sim-table.toml"
face.driver = "sim-face-camera"
world = {{ partner = {}, wrong = 0, absent = 0, late = 0 }}
"""


def faces() -> None:
    """both estimators, with each person held out, and with each picture"""
    write_portraits(drawn := Path("drawn"), people=40, seed=0)
    for name, folder in (("photographs", PHOTOGRAPHS), ("drawings", drawn)):
        if not folder.is_dir():
            print(f"  {name}: skipped, since there is no {folder}")
            continue
        samples, faceless = read_faces(folder)
        print(f"  {name}: {len(samples)} faces, and {len(faceless)} not found")
        for estimator in ESTIMATORS:
            for one_out in (False, True) if folder is PHOTOGRAPHS else (False,):
                how = "leave-one-out" if one_out else "by person"
                _, score = train(estimator, samples, leave_one_out=one_out)
                print(f"    {estimator}, {how}: {score}")


def video() -> None:
    """5 drawn trainers each calibrate in one seat, then teach from another in every trial"""
    counts, rates = Counter[tuple[str, str]](), []
    for partner in range(5):
        (rig := Path(f"{partner}.toml")).write_text(HONEST_RIG.format(partner))
        calibrate("face", rig)
        run = trialtree.run(TASK, rig=rig, seed=partner, trials=150)
        rates.append(run.recent_success_rate)
        for row in trialtree.rows(run.run):
            off = abs(row["state"] - row["action"])
            shown, meant = ("pleased", 0.5) if not off else ("unmoved", -0.3)
            shown, meant = ("displeased", -0.5) if off > 2 else (shown, meant)
            read = "abstained" if row["face"] is None else "right" if row["face"] == meant else ""
            counts[shown, read or ("wrong sign" if row["face"] * meant < 0 else "wrong size")] += 1
    print(f"  {dict(sorted(counts.items()))}\n  the last 20 moves: {rates}")


if __name__ == "__main__":
    main(faces, video)
