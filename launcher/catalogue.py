"""Everything that can be named: in a command, a rig file or a tree."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from trialtree.core.errors import InputError
from trialtree.core.registry import Registry
from trialtree.drivers.device import Device
from trialtree.learners.learner import Learner
from trialtree.sims.world import World
from trialtree.skills.skill import Skill

if TYPE_CHECKING:
    from trialtree.trees.task import Task

TASKS: "Registry[Task]" = Registry(
    "task",
    {
        "bottle-flip": "trialtree.trees.bottle_flip:task",
        "ball-throw": "trialtree.trees.ball_throw:task",
        "tidy-up": "trialtree.trees.tidy_up:task",
        "bicycle": "trialtree.trees.bicycle:task",
        "table-balance": "trialtree.trees.table_balance:task",
        "putt": "trialtree.trees.built_in:putt",
        "pick-place": "trialtree.trees.built_in:pick_place",
        "gymnasium": "trialtree.trees.gymnasium_task:task",
    },
)
SKILLS = Registry[type[Skill]](
    "skill",
    {
        name: f"trialtree.skills.{module}:{name}"
        for module, names in {
            "learning": ["DrawContext", "Propose", "Score", "Reward", "Update"],
            "flow": [
                "AlwaysSuccess",
                "AlwaysFailure",
                "Sleep",
                "KeepRate",
                "Confirm",
                "Ask",
                "PutBack",
                "GiveUp",
            ],
            "arm": ["MoveJoints", "MoveTo", "MoveLine", "MoveUntilContact", "ReadArm"],
            "manipulation": ["Pick", "Place", "Push", "Strike"],
            "mechanisms": ["PushHome", "PullOut"],
            "motion": ["PlayMotion"],
            "camera": ["Locate"],
            "gripper": ["OpenGripper", "CloseGripper", "Grip", "EmptyGripper"],
            "judging": ["JudgeSuccess"],
            "measuring": ["Measure", "InRegion"],
            "scripts": ["Script", "ScriptCondition", "SetBlackboard"],
            "environment": ["ReadEnvironment", "StepEnvironment"],
            "stepping": ["Act", "Observe", "TrialsHaveEnded"],
            "tasks.throwing": ["PlanSwing", "Grasp", "Swing", "Release"],
            "tasks.bottle_flip": ["WatchFlip"],
            "tasks.ball_throw": ["MoveGoal", "ReadNet", "WatchMiss"],
            "tasks.bicycle.riding": ["SetOff", "Sense", "Drive", "GuardAgainstFalls", "JudgeRide"],
            "faces": ["FeedbackIsDue", "ReadFace"],
            "tasks.table_balance": [
                "TakeHold",
                "AskForTilt",
                "LookAtTable",
                "MoveTable",
                "RewardTilt",
            ],
            "tasks.tidy_up.looking": ["Look", "LookAtGoal"],
            "tasks.tidy_up.manipulating": ["DescribeMotion", "FindRoute", "MoveToLookPose"],
            "tasks.tidy_up.tidying": [
                *("Eliminate", "Judge", "LearnFromMotion"),
                *("SelectMotion", "PerformAtOnce", "NoteFailedMotion"),
            ],
        }.items()
        for name in names
    }
    | {"Learned": "trialtree.trees.engine.learned:Learned"},
)
LEARNERS = Registry[type[Learner]](
    "learner",
    {
        "random": "trialtree.learners.random:Random",
        "bayes-opt": "trialtree.learners.episodic.bayes_opt.learner:BayesOpt",
        "cma-es": "trialtree.learners.episodic.cma_es:CmaEs",
        "optuna": "trialtree.learners.episodic.optuna_bridge:Optuna",
        "local-model": "trialtree.learners.episodic.local_model.learner:LocalModel",
        "finite-difference": "trialtree.learners.episodic.gradient:FiniteDifference",
        "weighted-sum": "trialtree.learners.episodic.gradient:WeightedSum",
        "linear-regression": "trialtree.learners.episodic.gradient:LinearRegression",
        "ballistic": "trialtree.learners.episodic.ballistic.learner:BallisticSearch",
        "ballistic-miss": "trialtree.learners.episodic.ballistic.learner:BallisticSearchWithMiss",
        "success-net": "trialtree.learners.episodic.success_net.learner:SuccessNet",
        "rainbow": "trialtree.learners.rl.rainbow.learner:Rainbow",
        "dqn": "trialtree.learners.rl.dqn:Dqn",
        "kernel": "trialtree.learners.rl.kernel:KernelChoice",
        "sac": "trialtree.learners.rl.sac.learner:Sac",
        "evolution": "trialtree.learners.rl.evolution:Evolution",
        "ddpg": "trialtree.learners.rl.ddpg:Ddpg",
        "naf": "trialtree.learners.rl.naf:Naf",
        "ppo": "trialtree.learners.rl.ppo:Ppo",
    },
)
DRIVERS = Registry[type[Device]](
    "driver",
    {
        "scene-arm": "trialtree.sims.scene.arm:SceneArm",
        "scene-gripper": "trialtree.sims.scene.gripper:SceneGripper",
        "scene-camera": "trialtree.sims.scene.camera:SceneCamera",
        "sim-arm": "trialtree.sims.throwing.arm:SimArm",
        "sim-gripper": "trialtree.sims.throwing.gripper:SimGripper",
        "sim-operator": "trialtree.sims.operator:SimOperator",
        "sim-bottle-camera": "trialtree.sims.bottle.camera:SimBottleCamera",
        "sim-rendered-camera": "trialtree.sims.bottle.rendered_camera:RenderedBottleCamera",
        "sim-goal": "trialtree.sims.ball.goal:SimGoal",
        "sim-ball-camera": "trialtree.sims.ball.camera:SimBallCamera",
        "sim-desk-arm": "trialtree.sims.desk.robot:DeskArm",
        "sim-desk-panda": "trialtree.sims.desk.robot:DeskArm",
        "sim-desk-gripper": "trialtree.sims.desk.robot:DeskGripper",
        "sim-desk-camera": "trialtree.sims.desk.cameras:DeskCamera",
        "sim-desk-masks": "trialtree.sims.desk.cameras:DeskMasks",
        "sim-desk-mover": "trialtree.sims.desk.training_devices:DeskMover",
        "sim-desk-teacher": "trialtree.sims.desk.training_devices:DeskTeacher",
        "sim-bicycle": "trialtree.sims.bicycle.driver:SimBicycle",
        "sim-table-nao": "trialtree.sims.table.devices:TableNao",
        "sim-partner": "trialtree.sims.table.devices:Partner",
        "sim-level": "trialtree.sims.table.devices:SimLevel",
        "sim-table-camera": "trialtree.sims.table.cameras:TableCamera",
        "sim-table-pictures": "trialtree.sims.table.cameras:TablePictures",
        "sim-face-camera": "trialtree.sims.table.cameras:FaceCamera",
        "sim-environment": "trialtree.sims.gymnasium_world:SimEnvironment",
        "sim-kinematic-arm": "trialtree.sims.bare:KinematicArm",
        "sim-panda": "trialtree.sims.bare:SimPanda",
        "sim-nao": "trialtree.sims.table.nao:SimNao",
        "arduino-arm": "trialtree.drivers.hardware.arduino.arm:ArduinoArm",
        "arduino-gripper": "trialtree.drivers.hardware.arduino.gripper:ArduinoGripper",
        "arduino-goal": "trialtree.drivers.hardware.arduino.goal:ArduinoGoal",
        "webcam": "trialtree.drivers.hardware.cameras.usb:Webcam",
        "zed": "trialtree.drivers.hardware.cameras.usb:Zed",
        "azure-kinect": "trialtree.drivers.hardware.cameras.usb:AzureKinect",
        "video-file": "trialtree.drivers.video_file:VideoCamera",
        "picture-file": "trialtree.drivers.hardware.cameras.picture_file:PictureCamera",
        "robotiq-2f85": "trialtree.drivers.hardware.robotiq:Robotiq",
        "panda": "trialtree.drivers.hardware.franka:Panda",
        "so101": "trialtree.drivers.hardware.so101.arm:So101Arm",
        "so101-gripper": "trialtree.drivers.hardware.so101.gripper:So101Gripper",
        "so101-leader": "trialtree.drivers.hardware.so101.leader:So101Leader",
        "nao": "trialtree.drivers.hardware.nao:Nao",
        "nao-camera": "trialtree.drivers.hardware.nao:NaoCamera",
        "viewer": "trialtree.drivers.operator:ViewerOperator",
        "terminal": "trialtree.drivers.hardware.terminal:TerminalOperator",
    },
)
WORLDS = Registry[type[World]](
    "world",
    {
        "scene": "trialtree.sims.scene.world:SceneWorld",
        "bottle": "trialtree.sims.bottle.world:BottleWorld",
        "ball": "trialtree.sims.ball.world:BallWorld",
        "desk": "trialtree.sims.desk.world:DeskWorld",
        "bicycle": "trialtree.sims.bicycle.world:BicycleWorld",
        "whipple": "trialtree.sims.bicycle.whipple_world:WhippleWorld",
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
        """Return the catalogue with a task's own classes added, each under its name."""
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
