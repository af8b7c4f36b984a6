"""Tasks without Python: a folder with task.toml, tree.xml and sim.toml."""
