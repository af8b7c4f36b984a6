"""Every task runs and the viewer opens, with all that the package must carry."""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import mkdtemp
from urllib.request import ProxyHandler, build_opener

import trialtree
from trialtree.launcher.catalogue import TASKS

assert Path(trialtree.__file__).is_relative_to(sys.prefix), trialtree.__file__
command, own = Path(sys.executable).with_name("trialtree"), Path(mkdtemp(dir="."), "own")
subprocess.run([command, "new", own], check=True, capture_output=True)
for task in [*TASKS, own]:
    result = trialtree.run(task, trials=2)
    assert "completed" in result.statuses, result
    assert trialtree.write_report([result.run]).stat().st_size
    if task == "tidy-up":  # This is what needs the segmenter.
        assert trialtree.evaluate(result.run, trials=1, settings={"most_motions": 1}).trials == 1
assert trialtree.run("table-balance", preset="paper", trials=1).trials == 1
assert trialtree.write_report([trialtree.sweep(own, seeds="0", out=own / "sweep").folder]).exists()

sketch = files("trialtree.drivers.hardware.arduino") / "firmware/trialtree_board"
checkout = Path(__file__).parent.parent
assert {f.name for f in sketch.iterdir()} == {
    f.name for f in (checkout / "drivers/hardware/arduino/firmware/trialtree_board").iterdir()
}
with trialtree.Viewer(result.run) as viewer:
    page = [file.name for file in (checkout / "launcher/viewer/page").iterdir()]
    for path in ["", "run", "frame?trial=1&at=-1", *page]:
        with build_opener(ProxyHandler({})).open(viewer.url + path) as answer:
            assert answer.read(), path
print(f"Every task runs from {Path(trialtree.__file__).parent}")
