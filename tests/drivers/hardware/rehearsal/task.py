"""The putt, unchanged, with the stand-ins for a bench that rig.toml names."""

from tests.drivers.hardware.so101_bench import Bench, BenchCamera, Person
from trialtree.trees.built_in import putt
from trialtree.trees.declared.task import declared_task

task = declared_task(putt.folder, {"mujoco": Bench, "mujoco-camera": BenchCamera, "person": Person})
