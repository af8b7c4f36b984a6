"""Find the brightest place on a slide. The device is in slide.py."""

from pathlib import Path

import numpy as np

from trialtree import Problem, Skill, Task, Verdict, World, node, port

from .slide import TRAVEL, SerialSlide, SimSlide, Slide

BRIGHT = 0.9


class Lamp(World):
    def begin_trial(self, rng):
        self.glide = None

    def light(self, place):
        return float(np.exp(-(((place - 0.14) / 0.04) ** 2)))

    def referee(self):
        return [Verdict(self.light(self.glide.place.item()) > BRIGHT)]


class MeasureLight(Skill):
    """Move the slide, and reward the trial with the light there."""

    ROLES = {"slide": Slide}
    INPUT_PORTS = {"at": port(np.ndarray, "from Propose")}

    def run(self):
        slide = self.device("slide", Slide)
        yield slide.move_to(self.get_input("at"))
        self.trial.reward, self.trial.success = slide.light, slide.light > BRIGHT


task = Task(
    name="serial-slide",
    summary="Find the brightest place on a slide.",
    folder=Path(__file__).parent,
    tree=node(
        "Sequence",
        node("Propose", parameters="{at}"),
        node(MeasureLight, at="{at}"),
        node("Update"),
    ),
    roles={"slide": Slide},
    problem=lambda settings, rig, rng: Problem(TRAVEL),
    learners={"finite-difference": {"learner": {"probes": 1}}},
    trials=40,
    provides={
        "lamp": Lamp,
        "MeasureLight": MeasureLight,
        "sim-slide": SimSlide,
        "serial-slide": SerialSlide,
    },
)
