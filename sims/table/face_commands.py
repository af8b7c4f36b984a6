"""The commands of `trialtree faces`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from trialtree.perception.faces.training import FaceScore

app = typer.Typer(help="Train or score a model that reads faces.", no_args_is_help=True)

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Folder = Annotated[
    Path,
    Argument(metavar="FOLDER", help="A subfolder for each emotion, a CSV file, JAFFE or CK+."),
]


@app.command()
def train(
    folder: Folder,
    out: Annotated[Path, Option(metavar="MODEL", help="The new model. Nothing is replaced.")],
    estimator: Annotated[
        Literal["gradients", "eigenfaces"], Option(help="The second is the paper's.")
    ] = "gradients",
    leave_one_out: Annotated[
        bool, Option("--leave-one-out", help="Hold out each picture, as the paper does.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Fit a model, and print how it does on people who were held out."""
    from trialtree.core.files import require_free
    from trialtree.perception.faces import folders, training

    require_free(out)
    samples, faceless = folders.read_faces(folder)
    model, held_out = training.train(estimator, samples, leave_one_out=leave_one_out)
    model.save(out)
    _print_score(held_out, faceless, folders.skipped_files(folder), as_json)


@app.command()
def score(
    model: Annotated[
        str, Argument(metavar="MODEL", help="`pretrained`, or from `faces train` or `calibrate`.")
    ],
    folder: Folder,
    as_json: Json = False,
) -> None:
    """Print how a model does on a folder."""
    from trialtree.perception.faces import folders, training
    from trialtree.perception.faces.readers import open_reader

    loaded = open_reader(model)
    samples, faceless = folders.read_faces(folder)
    _print_score(training.score(loaded, samples), faceless, folders.skipped_files(folder), as_json)


@app.command()
def draw(
    out: Annotated[Path, Argument(metavar="FOLDER", help="A new folder.")],
    people: Annotated[int, Option(metavar="N", min=1, max=500, help="How many to draw.")] = 100,
    seed: Annotated[int, Option(metavar="N", min=0, help="One seed gives one result.")] = 0,
) -> None:
    """Write the simulator's drawn faces, with each person in all nine emotions."""
    from trialtree.core.files import require_free
    from trialtree.sims.table.portrait import write_portraits

    require_free(out)
    write_portraits(out, people, seed)
    print(out)


def _print_score(
    score: "FaceScore", faceless: list[Path], skipped: dict[Path, str], as_json: bool
) -> None:
    for file in faceless:
        print(f"no face in {file}", file=sys.stderr)
    for file, reason in skipped.items():
        print(f"skipped {file}: {reason}", file=sys.stderr)
    if as_json:
        left_out = {"no_face": list(map(str, faceless)), "skipped": list(map(str, skipped))}
        print(json.dumps(asdict(score) | left_out))
    else:
        print("\n".join(f"{name:15} {value:.4g}" for name, value in asdict(score).items()))
