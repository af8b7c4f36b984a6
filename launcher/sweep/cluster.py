"""Running a sweep's jobs on Dask. No disk is shared: folders travel as archives."""

import os
import shutil
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from zipfile import ZIP_DEFLATED, ZipFile

from trialtree.core.errors import InputError, import_extra
from trialtree.launcher.storage.run_folder import SPEC, RunFolder
from trialtree.launcher.storage.run_names import SWEEP
from trialtree.launcher.sweep.folder import DONE, SweepJob
from trialtree.launcher.sweep.workers import attempt

MAX_TASK_BYTES = 100 * 2**20
CONNECTING_SECONDS = 10
_ONE_AT_A_TIME = Lock()
"""In each worker's process, since torch's generator and the thread limits are global."""


def on_cluster(jobs: Sequence[SweepJob], address: str) -> Generator[SweepJob, None, None]:
    """Run jobs through the Dask scheduler at `address`, and yield each when it has ended."""
    distributed = import_extra("distributed", "cluster")
    references = {job.variant.spec.task_reference for job in jobs}
    tasks = {name: _pack_task(Path(name)) for name in references if Path(name).is_absolute()}
    try:
        client = distributed.Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster {address}: {error}") from None
    with client:

        def attempts(batch: Sequence[SweepJob]) -> Iterator[tuple[SweepJob, bool]]:
            """Each job as it ends, and whether it came home."""
            # As tasks and not as scattered data, which would be lost with the worker that held it.
            shipped = {
                name: client.submit(bytes, zipped, pure=False) for name, zipped in tasks.items()
            }
            futures = {}
            for job in batch:
                begun = _pack(_files(job.folder, with_runs=True), job.folder)
                task = shipped.get(job.variant.spec.task_reference)
                futures[client.submit(_work, job, begun, task, pure=False)] = job
            for future in distributed.as_completed(list(futures), loop=client.loop):
                job, returned = futures.pop(future), False
                with suppress(distributed.KilledWorker):
                    _unpack_result(job, future.result())
                    returned = True
                future.release()
                yield job, returned

        suspects = []
        for job, returned in attempts(jobs):
            if returned:
                yield job
            else:
                suspects.append(job)
        # Dask blames a worker's death on every job that was waiting there, started or not.
        for suspect in suspects:
            [(_, returned)] = attempts([suspect])
            if not returned:
                suspect.fail("every worker that ran it died, also when it ran alone")
            yield suspect


def _work(job: SweepJob, begun: bytes, task: bytes | None) -> bytes:
    """On a worker: unpack a job and its task, run it, and return its folder as an archive."""
    with _ONE_AT_A_TIME, TemporaryDirectory() as scratch:
        job, task_folder = replace(job, folder=Path(scratch, "job")), Path(scratch, "task")
        ZipFile(BytesIO(begun)).extractall(job.folder)
        if task:
            ZipFile(BytesIO(task)).extractall(task_folder)
        attempt(job, task_folder if task else None)
        return _pack(_files(job.folder, with_runs=True), job.folder)


def _unpack_result(job: SweepJob, archive: bytes) -> None:
    """Replace a job's folder with a worker's archive, and point its paths at this machine."""
    arriving = job.folder.with_suffix(".partial")
    shutil.rmtree(arriving, ignore_errors=True)
    ZipFile(BytesIO(archive)).extractall(arriving)
    for spec in arriving.glob(f"*/{SPEC}"):
        with RunFolder.write(spec.parent) as run:
            parent = run.spec.parent and str((job.folder / "run").resolve())
            changes = {"task_reference": job.variant.spec.task_reference, "parent": parent}
            run.save_spec(run.spec.model_copy(update=changes))
    (job.folder / DONE).unlink(missing_ok=True)
    shutil.rmtree(job.folder, ignore_errors=True)
    arriving.rename(job.folder)


def _pack_task(folder: Path) -> bytes:
    files = list(_files(folder, with_runs=False))
    if sum(file.stat().st_size for file in files) > MAX_TASK_BYTES:
        raise InputError(f"{folder}: over the limit of 100 MiB that can be sent to a cluster")
    return _pack(files, folder)


def _files(folder: Path, with_runs: bool) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if not with_runs and {SPEC, SWEEP} & set(names):
            folders[:] = names = []
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def _pack(files: Iterator[Path] | list[Path], folder: Path) -> bytes:
    with ZipFile(data := BytesIO(), "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in files:
            archive.write(file, file.relative_to(folder))
    return data.getvalue()
