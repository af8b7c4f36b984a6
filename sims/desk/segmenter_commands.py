"""The commands of `trialtree segmenter`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

TRAINING_STEPS = 4000
TUNING_STEPS = 500

app = typer.Typer(help="Train, score or fine-tune the tidy-up's segmenter.", no_args_is_help=True)

Out = Annotated[Path, Option(metavar="FILE", help="The new model. Nothing is replaced.")]
Model = Annotated[Path | None, Option(metavar="FILE", help="Instead of the shipped model.")]
Desk = Annotated[Path | None, Option(metavar="FILE", help="Render desks like this desk file's.")]
Steps = Annotated[int, Option(metavar="N", min=1, max=10**7, help="Batches to train on.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="One seed gives one result.")]
PHOTOGRAPHS = Argument(metavar="FOLDER", help="A lesson, or masks from CVAT or LabelMe.")


@app.command()
def train(out: Out, steps: Steps = TRAINING_STEPS, desk: Desk = None, seed: Seed = 0) -> None:
    """Train a new model on randomised renders."""
    from trialtree.sims.desk.segmenter_training import train_from_scratch

    with _progress(steps) as on_step:
        train_from_scratch(out, steps, desk, seed, on_step)
    print(out)


@app.command("fine-tune")
def fine_tune(
    folder: Annotated[Path, PHOTOGRAPHS],
    out: Out,
    steps: Steps = TUNING_STEPS,
    model: Model = None,
    desk: Desk = None,
    seed: Seed = 0,
) -> None:
    """Train a model further, on labelled photographs of your own desk."""
    from trialtree.sims.desk.segmenter_training import fine_tune

    with _progress(steps) as on_step:
        fine_tune(folder, out, steps, model, seed, on_step, desk)
    _list_unlabelled(folder)
    print(out)


@app.command()
def score(
    folder: Annotated[Path | None, PHOTOGRAPHS] = None, model: Model = None, desk: Desk = None
) -> None:
    """Print each class's intersection over union, on photographs or else on unseen renders."""
    from trialtree.sims.desk.segmenter_training import mean_iou, score

    ious = score(model, folder, desk)
    if folder:
        _list_unlabelled(folder)
    for name, iou in (ious | {"mean": mean_iou(ious)}).items():
        print(f"{name:12} {iou:.3f}")


def _list_unlabelled(folder: Path) -> None:
    from trialtree.perception.desk.photographs import unlabelled_photographs

    for file in unlabelled_photographs(folder):
        print(f"no mask for {file}", file=sys.stderr)


@contextmanager
def _progress(steps: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Rendering", total=steps)
        yield lambda done: bar.update(task, completed=done, description="Training")
