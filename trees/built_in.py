"""The built-in tasks that have no Python, and so no module of their own."""

from pathlib import Path

from trialtree.trees.declared.task import declared_task

putt = declared_task(Path(__file__).with_name("putt"))
pick_place = declared_task(Path(__file__).with_name("pick_place"))
