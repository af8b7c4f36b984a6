"""Print docs/api.md from the docstrings. What that page lists is what is public."""

import re
from collections.abc import Iterator
from pathlib import Path

import griffe

SOURCE = Path(__file__).parent.parent / "src"
INTRODUCTION = """# API reference

What this page lists is public: a program that uses it keeps working in later releases, or the
[changelog](../CHANGELOG.md) gives its upgrade step. Everything else may change.
[Concepts](concepts.md) defines the terms, and `make docs` writes this page from the docstrings.
"""
# Beside every name of `trialtree` itself.
PUBLIC = {
    "core.errors": (
        "TrialtreeError InputError DeviceError LinkError StorageError TreeError LimitError"
    ),
    "core.clock": "Clock",
    "core.film": "Film Model Body Shape Joint slides Signals Snapshots Viewpoint",
    "core.images": "read_picture",
    "core.trial": "Trial",
    "drivers.rig": "Rig",
    "drivers.arm": "Arm ArmSettings",
    "drivers.robots.model": "RobotModel load_model tool_down",
    "drivers.robots.planning": "plan_joint_move plan_unfolding plan_line plan_spline",
    "drivers.robots.trajectory": "Trajectory",
    "drivers.contract": "ways clause",
    "drivers.gripper": "Gripper",
    "drivers.leader": "Leader Follower",
    "drivers.operator": "Operator OperatorRequest",
    "drivers.polled": "PolledDevice",
    "drivers.serial_link": "SerialLink",
    "drivers.table": "FaceSource DrawnFaceCamera",
    "drivers.video_file": "read_video",
    "learners.contract": "checks_for",
    "learners.graph": "Exportable Symbol",
    "learners.learner": "Learner Transitions",
    "learners.loss_curve": "LossCurves",
    "learners.random": "Random",
    "perception.bench": "BenchCalibration CameraCalibration ObjectCalibration",
    "perception.bottle_finder": "BottleView",
    "perception.faces.emotions": "Emotion",
    "perception.flip": "measure_flip Flip",
    "perception.taught.finder": "TaughtFinder",
    "perception.taught.judge": "SuccessJudge Judgement Accuracy",
    "sims.bicycle.environment": "BicycleEnvironment BicycleVectorEnvironment",
    "sims.bicycle.whipple_world": "WhippleSettings",
    "sims.bullet": "Bullet STEP pybullet",
    "sims.desk.environment": "DeskEnvironment",
    "sims.glide": "Glide",
    "sims.table.portrait": "Person Sitting act_out portrait",
    "skills.faces": "FaceCalibration",
    "trees.ball_throw": "task problem BallSettings",
    "trees.bottle_flip": "task problem FlipSettings",
    "trees.throwing": "ROLES",
}
SIGNATURE_WIDTH = 100


def load() -> griffe.Module:
    """The package as griffe reads it, without importing it."""
    return griffe.load("trialtree", search_paths=[SOURCE], resolve_aliases=True)


def public_names(package: griffe.Module) -> dict[str, list[str]]:
    """The public names, by the module that a program imports them from."""
    top = [name for name, member in package.members.items() if _is_exported(member)]
    others = {f"trialtree.{module}": names.split() for module, names in PUBLIC.items()}
    return {"trialtree": sorted(top, key=lambda name: (name[0].isupper(), name))} | others


def reference(package: griffe.Module) -> str:
    """The whole page, in Markdown."""
    parts = [INTRODUCTION]
    for module, names in public_names(package).items():
        parts.append(f"## {module}\n")
        for name in names:
            member = package.modules_collection[module].members[name]
            parts += [f"### {name}\n", *_describe(member)]
    return "\n".join(parts)


def _is_exported(member: griffe.Object | griffe.Alias) -> bool:
    return member.is_alias and member.target_path.startswith("trialtree.")


def _describe(member: griffe.Object | griffe.Alias) -> Iterator[str]:
    if member.name == "pybullet":  # It is imported at run time, to silence its greeting.
        yield "The library `pybullet`.\n"
        return
    if member.is_function or member.is_class:
        yield f"```text\n{_signature(member)}\n```\n"
    yield from _paragraphs(member)
    if not member.is_class:
        return
    members = [m for name, m in member.members.items() if _is_listed(name, m)]
    if attributes := [m for m in members if m.is_attribute]:
        yield "".join(f"- {_attribute(attribute)}\n" for attribute in attributes)
    for method in (m for m in members if m.is_function):
        must = " (a subclass must write it)" if "abstractmethod" in method.labels else ""
        yield f"**`{member.name}.{_signature(method, wrap=False)}`**{must}\n"
        yield from _paragraphs(method)


def _is_listed(name: str, member: griffe.Object | griffe.Alias) -> bool:
    """Documented members, a record's fields, and private methods that a subclass must write."""
    if name.startswith("_"):
        return "abstractmethod" in member.labels
    return member.has_docstring or (member.is_attribute and member.annotation is not None)


def _signature(member: griffe.Object | griffe.Alias, wrap: bool = True) -> str:
    function = member.members.get("__init__") if member.is_class else member
    if member.is_class and (function is None or not function.lineno):
        bases = ", ".join(map(str, member.bases))
        return f"class {member.name}({bases})" if bases else f"class {member.name}"
    words = []
    for parameter in function.parameters:
        kind = parameter.kind.name
        if kind == "keyword_only" and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {"var_positional": "*", "var_keyword": "**"}.get(kind, "")
        default = "" if parameter.default is None or stars else f" = {parameter.default}"
        if parameter.name not in ("self", "cls"):
            words.append(f"{stars}{parameter.name}: {parameter.annotation}{default}")
    start = f"class {member.name}" if member.is_class else member.name
    end = "" if member.is_class else f" -> {function.returns}"
    line = f"{start}({', '.join(words)}){end}"
    if wrap and len(line) > SIGNATURE_WIDTH:
        return f"{start}(\n" + "".join(f"    {word},\n" for word in words) + f"){end}"
    return line


def _attribute(attribute: griffe.Attribute) -> str:
    text = f"`{attribute.name}`" + (f" (`{attribute.annotation}`)" if attribute.annotation else "")
    return f"{text}: {_one_line(attribute.docstring.value)}" if attribute.docstring else text


def _paragraphs(member: griffe.Object | griffe.Alias) -> Iterator[str]:
    for section in member.docstring.parse("google", warnings=False) if member.docstring else ():
        if isinstance(section.value, str):
            yield f"{section.value}\n"
        elif isinstance(section.value, list):
            title = section.kind.value.capitalize()
            yield f"{title}:\n\n" + "".join(f"- {_item(item)}\n" for item in section.value)
        else:
            yield f"{section.title}:\n\n{section.value.description}\n"


def _item(item: griffe.DocstringElement | tuple[object, str]) -> str:
    if isinstance(item, tuple):  # An example.
        return _one_line(item[1])
    name = item.annotation if isinstance(item, griffe.DocstringRaise) else item.name
    return (f"`{name}`: " if name else "") + _one_line(item.description)


def _one_line(text: str) -> str:
    return re.sub(r"\s+", " ", text)


if __name__ == "__main__":
    print(reference(load()), end="")
