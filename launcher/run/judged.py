"""The pictures that a success judge saw in a real run, by which a correction reaches its lesson."""

import logging
from pathlib import Path

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.files import read_text, storing, write_atomically
from trialtree.core.frame import Image
from trialtree.core.images import write_picture
from trialtree.core.trial import Trial

log = logging.getLogger("trialtree")


class Judged(Config):
    """What became of the last picture that was judged in a trial."""

    lesson: Path
    success: bool | None
    """The verdict that the tree was given."""
    number: int | None
    """The picture's number in the lesson, if it is there."""


def keep_judged(run: Path, trial: int, image: Image, judged: Judged) -> None:
    """Store a judged picture in a run's folder."""
    file = _file(run, trial)
    with storing(file):
        file.parent.mkdir(exist_ok=True)
        write_picture(file.with_suffix(".png"), image)
    write_atomically(file, judged.model_dump_json().encode())


def teach_correction(run: Path, before: Trial, after: Trial) -> None:
    """Label a trial's judged picture in its lesson, if the operator has changed its success."""
    file = _file(run, after.number)
    if after.success in (None, before.success) or not file.exists():
        return
    from trialtree.perception.taught.lesson import Lesson

    try:
        judged = Judged.model_validate_json(read_text(file))
        if judged.success != before.success:  # The trial's success was not the judge's word.
            return
        lesson, number = Lesson(judged.lesson), judged.number
        if number is None:
            picture, source = file.with_suffix(".png"), f"trial {after.number}"
            number = lesson.add_picture(
                picture, after.success, source=source, judged=judged.success
            )
        else:
            lesson.label(number, after.success)
    except (InputError, ValueError) as error:
        log.warning("Trial %d is corrected, but its judge was not taught: %s", after.number, error)
        return
    judged = Judged(lesson=judged.lesson, success=after.success, number=number)
    write_atomically(file, judged.model_dump_json().encode())


def _file(run: Path, trial: int) -> Path:
    return run / "judged" / f"{trial:04}.json"
