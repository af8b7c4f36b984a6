"""Everything that can be named: in a command, a rig file or a tree."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from trialtree.core.errors import InputError
from trialtree.core.registry import Registry
from trialtree.drivers.device import Device
from trialtree.learners.learner import Learner
from trialtree.sims.world import World
from trialtree.skills.skill import Skill
from trialtree.trees.task import Task

TASKS = Registry[Task](
    "task",
    {
        "bottle-flip": "trialtree.trees.bottle_flip:task",
        "ball-throw": "trialtree.trees.ball_throw:task",
        "tidy-up": "trialtree.trees.tidy_up:task",
        "bicycle": "trialtree.trees.bicycle:task",
        "table-balance": "trialtree.trees.table_balance:task",
        "gymnasium": "trialtree.trees.gymnasium_task:task",
    },
)
SKILLS = Registry[type[Skill]](
    "skill",
    {
        name: f"trialtree.skills.{module}:{name}"
        for module, names in {
            "learning": ["DrawContext", "Propose", "Score", "Reward", "Update"],
            "flow": ["AlwaysSuccess", "AlwaysFailure", "Sleep", "Confirm", "GiveUp"],
            "environment": ["ReadEnvironment", "StepEnvironment"],
            "stepping": ["Act", "Observe", "TrialsHaveEnded"],
            "throwing": ["PlanSwing", "MoveJoints", "Grasp", "Swing", "Release"],
            "bottle": ["WatchFlip"],
            "ball": ["MoveGoal", "ReadNet", "WatchMiss"],
            "riding": ["SetOff", "Sense", "Drive", "GuardAgainstFalls", "JudgeRide"],
            "faces": ["FeedbackIsDue", "ReadFace"],
            "table": ["TakeHold", "AskForTilt", "LookAtTable", "MoveTable", "RewardTilt"],
            "looking": ["Look", "LookAtGoal", "FindRoute"],
            "manipulating": [
                *("CheckReach", "Approach", "Follow", "MoveToLookPose"),
                *("OpenGripper", "CloseGripper", "Grip", "EmptyGripper"),
            ],
            "tidying": [
                *("Eliminate", "Judge", "LearnFromMotion"),
                *("SelectMotion", "PerformAtOnce", "NoteFailedMotion"),
            ],
        }.items()
        for name in names
    },
)
LEARNERS = Registry[type[Learner]](
    "learner",
    {
        "random": "trialtree.learners.random:Random",
        "local-model": "trialtree.learners.local_model:LocalModel",
        "finite-difference": "trialtree.learners.gradient:FiniteDifference",
        "weighted-sum": "trialtree.learners.gradient:WeightedSum",
        "linear-regression": "trialtree.learners.gradient:LinearRegression",
        "ballistic": "trialtree.learners.ballistic_search:BallisticSearch",
        "ballistic-miss": "trialtree.learners.ballistic_search:BallisticSearchWithMiss",
        "success-net": "trialtree.learners.success_net:SuccessNet",
        "rainbow": "trialtree.learners.rainbow.learner:Rainbow",
        "dqn": "trialtree.learners.rainbow.dqn:Dqn",
        "kernel": "trialtree.learners.kernel:KernelChoice",
        "evolution": "trialtree.learners.control.evolution:Evolution",
        "ddpg": "trialtree.learners.control.ddpg:Ddpg",
        "naf": "trialtree.learners.control.naf:Naf",
        "ppo": "trialtree.learners.control.ppo:Ppo",
    },
)
DRIVERS = Registry[type[Device]](
    "driver",
    {
        "sim-arm": "trialtree.sims.throwing.arm:SimArm",
        "sim-gripper": "trialtree.sims.throwing.gripper:SimGripper",
        "sim-operator": "trialtree.sims.operator:SimOperator",
        "sim-bottle-camera": "trialtree.sims.bottle.camera:SimBottleCamera",
        "sim-rendered-camera": "trialtree.sims.bottle.rendered_camera:RenderedBottleCamera",
        "sim-goal": "trialtree.sims.ball.goal:SimGoal",
        "sim-ball-camera": "trialtree.sims.ball.camera:SimBallCamera",
        "sim-desk-panda": "trialtree.sims.desk.robot:DeskPanda",
        "sim-desk-gripper": "trialtree.sims.desk.robot:DeskGripper",
        "sim-desk-camera": "trialtree.sims.desk.cameras:DeskCamera",
        "sim-desk-masks": "trialtree.sims.desk.cameras:DeskMasks",
        "sim-desk-mover": "trialtree.sims.desk.shortcuts:DeskMover",
        "sim-desk-teacher": "trialtree.sims.desk.shortcuts:DeskTeacher",
        "sim-bicycle": "trialtree.sims.bicycle.driver:SimBicycle",
        "sim-table-nao": "trialtree.sims.table.devices:TableNao",
        "sim-partner": "trialtree.sims.table.devices:Partner",
        "sim-level": "trialtree.sims.table.devices:SimLevel",
        "sim-table-camera": "trialtree.sims.table.cameras:TableCamera",
        "sim-table-pictures": "trialtree.sims.table.cameras:TablePictures",
        "sim-face-camera": "trialtree.sims.table.cameras:FaceCamera",
        "sim-environment": "trialtree.sims.gymnasium_world:SimEnvironment",
        "sim-panda": "trialtree.sims.bare:SimPanda",
        "sim-nao": "trialtree.sims.bare:SimNao",
        "arduino-arm": "trialtree.drivers.arduino.arm:ArduinoArm",
        "arduino-gripper": "trialtree.drivers.arduino.gripper:ArduinoGripper",
        "arduino-goal": "trialtree.drivers.arduino.goal:ArduinoGoal",
        "webcam": "trialtree.drivers.usb_camera:Webcam",
        "zed": "trialtree.drivers.usb_camera:Zed",
        "azure-kinect": "trialtree.drivers.usb_camera:AzureKinect",
        "video-file": "trialtree.drivers.video_file:VideoCamera",
        "picture-file": "trialtree.drivers.picture_file:PictureCamera",
        "robotiq-2f85": "trialtree.drivers.robotiq:Robotiq",
        "panda": "trialtree.drivers.panda:Panda",
        "nao": "trialtree.drivers.nao:Nao",
        "nao-camera": "trialtree.drivers.nao:NaoCamera",
        "viewer": "trialtree.drivers.operator:ViewerOperator",
        "terminal": "trialtree.drivers.terminal_operator:TerminalOperator",
    },
)
WORLDS = Registry[type[World]](
    "world",
    {
        "bottle": "trialtree.sims.bottle.world:BottleWorld",
        "ball": "trialtree.sims.ball.world:BallWorld",
        "desk": "trialtree.sims.desk.world:DeskWorld",
        "bicycle": "trialtree.sims.bicycle.world:BicycleWorld",
        "table": "trialtree.sims.table.world:TableWorld",
        "gymnasium": "trialtree.sims.gymnasium_world:GymnasiumWorld",
        "bare": "trialtree.sims.bare:BareWorld",
    },
)


@dataclass(frozen=True)
class Catalogue:
    """The names that one task can use: ours, those of installed packages, and its own."""

    skills: Registry[type[Skill]]
    learners: Registry[type[Learner]]
    drivers: Registry[type[Device]]
    worlds: Registry[type[World]]

    @classmethod
    def of(cls, provided: Mapping[str, type]) -> "Catalogue":
        for name, kind in provided.items():
            if not (isinstance(kind, type) and issubclass(kind, Skill | Learner | Device | World)):
                raise InputError(f"provides: {name!r} is no Skill, Learner, Device or World class")

        def own(base: type) -> dict[str, Any]:
            return {name: kind for name, kind in provided.items() if issubclass(kind, base)}

        return cls(
            SKILLS.including(own(Skill)),
            LEARNERS.including(own(Learner)),
            DRIVERS.including(own(Device)),
            WORLDS.including(own(World)),
        )
