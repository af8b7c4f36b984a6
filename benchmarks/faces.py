"""Face readers on real photographs: python -m benchmarks.faces LONDON WILD YALE

None of the pictures is included, and nothing that ships was fitted to them.

LONDON has the folders `happy` and `neutral` of the Face Research Lab London Set (DeBruine and
Jones 2017). WILD is https://github.com/muxspace/facial_expressions: news photographs and stills,
labelled by the students of that project. YALE has the Yale Face Database's `subject01.happy`...
"""

import csv
import re
import sys
import zlib
from pathlib import Path

import numpy as np

from trialtree.core.images import read_picture
from trialtree.perception.faces.detector import FaceDetector
from trialtree.perception.faces.emotions import Emotion
from trialtree.perception.faces.folders import read_faces
from trialtree.perception.faces.pretrained_reader import PretrainedReader
from trialtree.perception.faces.training import FaceSample, FaceScore, score

WILD_LABELS = {
    "happiness": Emotion.HAPPINESS,
    "neutral": Emotion.NEUTRAL,
    "anger": Emotion.ANGER,
    "sadness": Emotion.SADNESS,
    "disgust": Emotion.DISPLEASURE,
}
YALE_POSES = {
    "happy": Emotion.HAPPINESS,
    "surprised": Emotion.SURPRISE,
    "sad": Emotion.SADNESS,
    "sleepy": Emotion.SLEEPY,
    "normal": Emotion.NEUTRAL,
}
YALE_LIGHTS = dict.fromkeys(("centerlight", "leftlight", "rightlight"), Emotion.NEUTRAL)
PER_REACTION = 100
DETECTOR = FaceDetector()


def samples(files: dict[Path, Emotion], person: str = "") -> list[FaceSample]:
    faces = {file: DETECTOR.find(read_picture(file)) for file in files if file.is_file()}
    return [FaceSample(f.pixels, files[file].point, person) for file, f in faces.items() if f]


def report(name: str, result: FaceScore) -> None:
    print(
        f"{name}, {result.images} faces: {result.right_reaction:.0%} right, "
        f"{result.wrong_sign:.1%} of the wrong sign, {result.unsure:.0%} unsure"
    )


def wild(folder: Path) -> list[FaceSample]:
    """Equally many of each reaction. The framing was chosen on the people with an even hash."""
    with (folder / "data/legend.csv").open() as legend:
        rows = [(row["image"], row["emotion"].lower()) for row in csv.DictReader(legend)]
    np.random.default_rng(0).shuffle(rows)
    groups: dict[object, dict[Path, Emotion]] = {}
    for name, label in rows:
        if label in WILD_LABELS and zlib.crc32(re.sub(r"[_\d]*\..*", "", name).encode()) % 2:
            group = groups.setdefault(WILD_LABELS[label].reaction, {})
            if len(group) < PER_REACTION:
                group[folder / "images" / name] = WILD_LABELS[label]
    return [sample for group in groups.values() for sample in samples(group)]


def main(london: Path, wild_folder: Path, yale: Path) -> None:
    reader = PretrainedReader.load()
    report("London", score(reader, read_faces(london)[0]))
    report("In the wild", score(reader, wild(wild_folder)))
    posed, relit, adapted = [], [], []
    for number in range(1, 16):
        poses, lights = (
            {yale / f"subject{number:02}.{name}": emotion for name, emotion in kinds.items()}
            for kinds in (YALE_POSES, YALE_LIGHTS)
        )
        # There is one picture of each pose, so it serves as both sittings.
        own, _ = reader.adapt(samples(poses, "first") + samples(poses, "second"))
        posed += samples(poses)
        relit += (theirs := samples(lights))
        adapted += [own.read(sample.face) for sample in theirs]
    report("Yale, posed", score(reader, posed))
    report("Yale, neutral in other lights", score(reader, relit))
    report("The same, calibrated", FaceScore.of(adapted, relit))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
