"""A sweep on disk: what it is to hold, and a folder of runs for each variant."""

import re
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from trialtree.core.errors import InputError
from trialtree.core.files import write_atomically
from trialtree.core.layers import leaves
from trialtree.launcher.config.plan import plan_of, stored_plan
from trialtree.launcher.config.task_folders import load_task, stored_task
from trialtree.launcher.run.lifecycle import continue_run, start_run
from trialtree.launcher.storage.run_folder import SPEC, RunFolder, read_versioned
from trialtree.launcher.storage.run_names import SWEEP
from trialtree.launcher.storage.run_spec import FORMAT, OWN_CODE, RunSpec
from trialtree.launcher.sweep.request import Measures, Variant

DONE = "done.json"
FAILED = "failed.txt"


class Completion(BaseModel):
    """What done.json holds: the lengths at which a job's runs last finished."""

    runs: dict[str, int]
    """The trials in each of the seed's run folders."""
    cpu_seconds: float


@dataclass(frozen=True)
class SweepJob:
    """One seed of one variant: its run, and those that follow from it."""

    name: str
    variant: Variant
    seed: int
    folder: Path

    @property
    def specs(self) -> dict[str, RunSpec]:
        """The spec of each of its runs, by folder name.

        A run that is made longer gets new follow-ups, and keeps the old.
        """
        spec, after = self.variant.spec, self.variant.after
        return {"run": spec} | {
            f"{name}-after-{spec.trials}": follow_up for name, follow_up in after.items()
        }

    @property
    def _so_far(self) -> Completion:
        try:
            return Completion.model_validate_json((self.folder / DONE).read_bytes())
        except (OSError, ValueError):
            return Completion(runs={}, cpu_seconds=0)

    @property
    def _lengths(self) -> dict[str, int]:
        return {name: spec.trials for name, spec in self.specs.items()}

    @property
    def done(self) -> Completion | None:
        """Its completion, if all its runs have finished at their present lengths, or else None."""
        done = self._so_far
        return done if self._lengths.items() <= done.runs.items() else None

    @property
    def failure(self) -> str | None:
        """Why its last attempt failed, or None."""
        file = self.folder / FAILED
        return file.read_text("utf-8", errors="replace") if file.exists() else None

    def stored_specs(self) -> dict[str, RunSpec]:
        """Return its specs as they are on disk: its own under "", and each follow-up's by name."""
        specs = {}
        for name, folder in zip(("", *self.variant.after), self.specs, strict=True):
            with suppress(InputError):  # The report lists a damaged run.
                specs[name] = read_versioned(RunSpec, self.folder / folder / SPEC)
        return specs

    def fail(self, why: str) -> None:
        """Write into its folder why this attempt failed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / FAILED, why.encode(errors="replace"))

    def run(self, task_folder: Path | None = None) -> None:
        """Start or resume each of its runs."""
        began, parent = time.process_time(), None
        task = (
            load_task(task_folder) if task_folder else stored_task(self.folder, self.variant.spec)
        )
        for name, spec in self.specs.items():
            out = self.folder / name
            if (out / SPEC).exists():
                with RunFolder.write(out) as run:  # As it was stored: a worker reads no rig file.
                    continue_run(run, replace(stored_plan(run, task_folder), trials=spec.trials))
            else:
                shutil.rmtree(out, ignore_errors=True)  # Cut short before its first trial.
                plan = plan_of(task, spec, self.name)
                start_run(replace(plan, seed=self.seed, parent=parent, learned_in=parent), out)
            parent = parent or out
        seconds = self._so_far.cpu_seconds + time.process_time() - began
        done = Completion(runs=self._lengths, cpu_seconds=seconds)
        write_atomically(self.folder / DONE, done.model_dump_json().encode())


class Sweep(BaseModel, frozen=True):
    """What sweep.json holds: the variants by name, and how they are measured."""

    format: int = FORMAT
    variants: dict[str, Variant]
    measures: Measures

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read the sweep in a folder."""
        return read_versioned(cls, folder / SWEEP)

    def save(self, folder: Path) -> None:
        """Replace a folder's sweep.json atomically."""
        write_atomically(folder / SWEEP, self.model_dump_json(indent=1).encode())

    def adding(self, new: "Sweep", folder: Path) -> "Sweep":
        """Return this sweep with the variants, seeds and trials of `new` added.

        Raises:
            InputError: A variant of the same name has other settings, or more trials.
        """
        variants = dict(self.variants)
        for name, variant in new.variants.items():
            old = variants.get(name, variant)
            pairs = [(old.spec, variant.spec)]
            pairs += [
                (old.after[n], follow_up)
                for n, follow_up in variant.after.items()
                if n in old.after
            ]
            if found := [what for a, b in pairs for what in _differences(a, b)]:
                raise InputError(
                    f"{folder}: it holds {name!r} with other settings or more trials "
                    f"({', '.join(dict.fromkeys(found))}). Choose another folder"
                )
            seeds = list(dict.fromkeys([*old.seeds, *variant.seeds]))
            variants[name] = Variant(
                spec=variant.spec, seeds=seeds, after=old.after | variant.after
            )
        return Sweep(variants=variants, measures=new.measures)

    def jobs(self, folder: Path) -> Iterator[SweepJob]:
        """Yield a job for each seed of each variant, for a sweep that lies in `folder`."""
        for name, variant in self.variants.items():
            plain = re.sub(r"[^\w.=-]+", "_", name)[:60].lstrip(".")
            own = plain if plain == name.lower() else f"{plain}-{zlib.crc32(name.encode()):08x}"
            for seed in variant.seeds:
                yield SweepJob(name, variant, seed, folder / "runs" / own / f"seed-{seed}")


def _differences(old: RunSpec, new: RunSpec) -> list[str]:
    """What forbids the new one to take the old one's place in a variant."""
    before, after = _identity(old), _identity(new)
    # Other code may have other keys, and its runs are never pooled with these.
    names = before | after if old.code == new.code else [n for n in before if n in after]
    if old.code.get(OWN_CODE) != new.code.get(OWN_CODE):  # Another release has other defaults.
        settings = _settings(old)
        names = [name for name in names if name not in settings]
    found = [name for name in names if before.get(name) != after.get(name)]
    return [*found, "trials"] if new.trials < old.trials else found


def _settings(spec: RunSpec) -> dict[str, object]:
    return {".".join(key): value for key, value in leaves(spec.settings)}


def _identity(spec: RunSpec) -> dict[str, object]:
    return {
        **_settings(spec),
        "the task": spec.task,
        "the learner": (spec.learner, spec.learning),
        "the tree": spec.tree.outline(),
    }
