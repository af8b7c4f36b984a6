"""Telling apart a sweep's runs whose code or libraries differ, so that they are not pooled."""

from collections.abc import Mapping, Sequence

from trialtree.launcher.storage.run_spec import RunSpec


class Versions:
    """Numbers each distinct set of code and libraries, in the order in which the jobs show them.

    Args:
        jobs: For each, its run's spec under "", and each follow-up's under its name.
    """

    def __init__(self, jobs: Sequence[Mapping[str, RunSpec]]) -> None:
        self._versions: list[dict[str, str]] = []
        histories = [{name: self._history(spec) for name, spec in job.items()} for job in jobs]
        self.labels = [self._label(*pair) for pair in zip(jobs, histories, strict=True)]
        """For each job, a text that only jobs made alike share. Empty if there is no need."""
        self.notes = [
            f"Version {number} differs from version 1 in {', '.join(names)}."
            for number, version in enumerate(self._versions, 1)
            if (names := _differences(self._versions[0], version))
        ]
        """Sentences that explain the labels."""
        if any(self.labels):
            self.notes.insert(0, "Runs whose code, libraries or settings differ are not pooled.")

    def _history(self, spec: RunSpec) -> dict[int, int]:
        """The number of the version, by the first trial that was made with it."""
        firsts = {1, *(c.trial for c in spec.changes if c.kind in ("code", "library", "file"))}
        return {trial: self._number(spec, trial) for trial in sorted(firsts)}

    def _number(self, spec: RunSpec, trial: int) -> int:
        code = spec.code | spec.before(trial, "code")
        version = {f"the code of {owner}": digest for owner, digest in code.items()}
        version |= spec.versions | spec.before(trial, "library")
        version |= spec.files | spec.before(trial, "file")
        for number, known in enumerate(self._versions, 1):
            if not _differences(known, version):
                known |= version  # Another learner may bring a plug-in of its own.
                return number
        self._versions.append(version)
        return len(self._versions)

    def _label(self, job: Mapping[str, RunSpec], histories: Mapping[str, Mapping[int, int]]) -> str:
        words, last = [], 1 if len(self._versions) == 1 else None
        for name, spec in job.items():
            prefix = f"{name}: " if name else ""
            for trial, number in histories[name].items():
                if number != last:
                    since = f" from trial {trial}" if trial > 1 else ""
                    words.append(f"{prefix}version {number}{since}")
                last = number
            edits = (c for c in spec.changes if c.kind in ("setting", "result"))
            words += [f"{prefix}from trial {change.trial} {change}" for change in edits]
        return ", ".join(words)


def _differences(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [name for name, value in old.items() if new.get(name, value) != value]
