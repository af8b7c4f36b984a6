from pathlib import Path

import numpy as np
import pybullet_data
import pytest

from tests.drivers.robots.judge import in_bullet
from trialtree.core.errors import InputError
from trialtree.drivers.robots.model import load_model
from trialtree.launcher.workbench.rig import open_rig

BULLET = Path(pybullet_data.getDataPath())
CUBE = "".join(f"v {x} {y} {z}\n" for x in (-1, 1) for y in (-1, 1) for z in (-1, 1))
CUBE += "f 1 2 3\nf 2 3 4\nf 5 6 7\nf 6 7 8\n"
BOX = '<collision><geometry><box size=".02 .02 .02"/></geometry></collision>'
MESH = '<geometry><mesh filename="package://gantry/meshes/my%20{}" scale=".02 .02 .02"/></geometry>'
ENDLESS = '<axis xyz="0 0 2"/><limit velocity="2" effort="5"/>'
MIMIC = '<axis xyz="0 1 0"/><mimic joint="elbow" multiplier="-1"/>'
LIMIT = '<limit lower="0" upper="{}" velocity="1" effort="9"/>'


def joint(name, kind, parent, child, xyz, inside):
    links = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{links}<origin xyz="{xyz}"/>{inside}</joint>\n'


# A slide, an endless turn, and an elbow whose wrist mimics it. No link states a mass.
GANTRY = f"""<robot name="gantry" xmlns:xacro="http://www.ros.org/wiki/xacro"><!-- café -->
<link name="base"/><link name="head">{BOX}</link><link name="boom">{BOX}</link>
<link name="carriage"><collision>{MESH.format("cube.obj")}</collision>
  <visual>{MESH.format("absent.dae")}</visual></link>
<link name="forearm">{BOX}</link><link name="hand">{BOX}</link><link name="tool0"/>
{joint("nod", "revolute", "base", "head", "-1 0 0", LIMIT.format(1))}
{joint("slide", "prismatic", "base", "carriage", "0 0 .5", LIMIT.format(0.4))}
{joint("turn", "continuous", "carriage", "boom", "0 0 .1", ENDLESS)}
{joint("elbow", "revolute", "boom", "forearm", ".2 0 0", '<axis xyz="0 1 0"/>' + LIMIT.format(1))}
{joint("wrist", "revolute", "forearm", "hand", ".2 0 0", MIMIC)}
{joint("mount", "fixed", "hand", "tool0", "0 0 -.1", "")}
<gazebo><sensor:camera name="${{odd}}"/></gazebo>
</robot>"""


@pytest.fixture
def gantry():
    Path("gantry-main/meshes").mkdir(parents=True)  # As a download names the package's folder.
    Path("gantry-main/urdf").mkdir()
    Path("gantry-main/meshes/my cube.obj").write_text(CUBE)
    (path := Path("gantry-main/urdf/gantry.urdf")).write_text(GANTRY, encoding="utf-8")
    return path


def test_slides_endless_turns_mimics_and_branches(gantry):
    model = load_model(str(gantry))
    assert (model.joint_names, model.tip_link) == (("slide", "turn", "elbow"), "tool0")
    assert model.joint_range.high == pytest.approx([0.4, 2 * np.pi, 1])
    expected = [0.3, 0.2 + 0.2 * np.cos(0.5), 0.5 - 0.2 * np.sin(0.5)]
    assert model.forward([0.3, np.pi / 2, 0.5])[:3, 3] == pytest.approx(expected)
    target = model.forward([0.1, 1, 0.8])
    np.testing.assert_allclose(model.forward(model.inverse(target)), target, atol=1e-3)
    with in_bullet(model.urdf) as arm:
        arm.set(["slide", "turn", "elbow", "wrist"], [0.3, np.pi / 2, 0.5, -0.5])
        assert arm.pose("tool0")[:3, 3] == pytest.approx(expected, abs=1e-6)
        masses = {name: arm.bullet.getDynamicsInfo(arm.body, i)[0] for name, i in arm.links.items()}
        assert arm.infos[arm.joints["wrist"]][8:10] == (-1, 0)
    assert (masses["carriage"], masses["tool0"]) == pytest.approx((500 * 0.04**3, 0))


@pytest.mark.parametrize(
    "saved",
    [
        GANTRY.encode("utf-8-sig"),
        GANTRY.replace("\n", "\r\n").encode("utf-16"),
        f'\n<?xml version="0.0" encoding="ISO-8859-1"?>{GANTRY}'.encode("latin-1"),
    ],
    ids=["BOM", "UTF-16", "Latin-1"],
)
def test_however_it_was_saved_it_is_the_same_arm(gantry, saved):
    expected = load_model(str(gantry)).urdf.read_bytes()
    gantry.write_bytes(saved)
    assert load_model(str(gantry)).urdf.read_bytes() == expected


def test_a_rewritten_file_is_read_again(gantry):
    assert load_model(str(gantry)) is load_model(str(gantry))
    gantry.write_text(GANTRY.replace("0 0 -.1", "0 0 -.2"), encoding="utf-8")
    assert load_model(str(gantry)).forward([0, 0, 0])[2, 3] == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<gazebo>", '<xacro:include filename="a"/><gazebo>', "raw xacro.*xacrodoc"),
        (".2 0 0", "${length} 0 0", "raw xacro"),
        ('velocity="2"', 'velocity="10"', "turn are missing or placeholders.*Give max_speed"),
        ("cube.obj", "gone.obj", "the mesh package://gantry/meshes/my%20gone.obj is missing"),
        ("meshes/my%20cube.obj", "urdf/gantry.urdf", "cannot be read"),
        ("0 0 .5", "0 0 0,5", r"line \d+: <origin> needs 3 numbers"),
        ("</robot>", "", "not well-formed"),
        (GANTRY, "", "not well-formed"),
        (GANTRY, "solid cube", "not well-formed"),
        (GANTRY, "<mujoco/>", "not a URDF"),
        ('child link="boom"', 'child link="bom"', "did you mean 'boom'"),
        ('child link="tool0"', 'child link="head"', "two parents"),
        ('joint="elbow"', 'joint="wrist"', "mimics itself"),
        ("continuous", "floating", "unknown type 'floating'"),
        ("<gazebo>", "<joint/>" * 95 + "<gazebo>", "101 joints, and the limit is 100"),
        ("<gazebo>", "<link/>" * 50_000 + "<gazebo>", "50007 links, and the limit is 101"),
        ('"head">', '"head">' + BOX * 496, "501 collision shapes, and the limit is 500"),
        (
            '.02 .02 .02"/></geometry></collision>\n',
            '20 20 20"/></geometry></collision>',
            "40 m long.*millimetres",
        ),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(gantry, old, new, message):
    gantry.write_text(GANTRY.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=f"gantry.urdf: .*{message}"):
        load_model(str(gantry))


TRIANGLE = np.array([0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1], "<f4").tobytes() + bytes(2)
STL = b"solid, as CAD programs begin a binary one too".ljust(80) + bytes([1, 0, 0, 0]) + TRIANGLE


def with_mesh(gantry, replaced, name, content):
    Path("gantry-main/meshes", f"my {name}").write_bytes(content)
    gantry.write_text(GANTRY.replace(replaced, name), encoding="utf-8")
    return str(gantry)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obj", CUBE.encode("utf-8-sig"), "byte-order mark"),
        ("a.obj", CUBE.replace("-1 -1 1", "-1 -1 0,5").encode(), "line 2: .*decimal points"),
        ("a.obj", CUBE.replace("-1 -1 1", "-1 -1 nan").encode(), "line 2: .*three numbers"),
        ("a.obj", CUBE.encode("utf-16"), "not UTF-8"),
        ("a.obj", f"{CUBE}f 1/1 2/2 9/3".encode(), "vertex 9, and it has 8"),
        ("a.stl", b"solid a\nendsolid a\n", "ASCII STL"),
        ("a.stl", STL[:-1], "133 bytes, and its header promises 134"),
        ("a.stl", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.dae", b"<COLLADA><library_geometries/></COLLADA>", "lacks <asset>"),
    ],
    ids=range(9),
)
def test_a_mesh_that_pybullet_would_misread_is_refused(gantry, name, content, message):
    with pytest.raises(InputError, match=f"my {name} cannot be read: .*{message}"):
        load_model(with_mesh(gantry, "cube.obj", name, content))


def test_a_sound_mesh_is_read_and_a_bad_visual_one_is_passed_over(gantry):
    expected = load_model(str(gantry)).urdf.read_bytes()
    assert (
        load_model(with_mesh(gantry, "absent.dae", "a.dae", b"<COLLADA/>")).urdf.read_bytes()
        == expected
    )
    windows = f"# A cube\n{CUBE}".replace("\n", "\r\n").replace("1 1 1", "1. 1e0 +1.0 0.5")
    for name, content in (("a.STL", STL), ("a.obj", windows.encode("utf-8-sig"))):
        assert (
            name.encode()
            in load_model(with_mesh(gantry, "cube.obj", name, content)).urdf.read_bytes()
        )


def test_the_rig_may_supply_what_a_file_leaves_as_placeholders():
    with pytest.raises(InputError, match="placeholders"):
        load_model(path := str(BULLET / "kuka_iiwa/model.urdf"))
    model = load_model(path, base="behind", limits={"all": {"max_speed": 1.3}})
    assert model.max_speeds.tolist() == [1.3] * 7
    assert model.forward(model.home)[2, 2] == pytest.approx(-1)
    assert model.working_distance == pytest.approx(load_model("iiwa").working_distance, abs=0.1)


def test_a_gripper_of_linkages_is_no_part_of_the_arm_and_gets_a_tool_centre_point():
    model = load_model(str(BULLET / "xarm/xarm6_with_gripper.urdf"))
    assert len(model.joint_names) == len(model.fingers.joint_names) == 6
    assert (model.fingers.opened[0], model.fingers.closed[0]) == (0, 0.85)
    assert model.fingers.stroke == pytest.approx(0.086, abs=0.005)  # As its maker states.
    assert model.tool[:3, 3] == pytest.approx([0, 0, 0.165], abs=0.01)


def test_a_path_is_relative_to_the_rig_file_and_a_mistake_names_that(gantry):
    arm = 'world.name = "bare"\n[arm]\ndriver = "sim-kinematic-arm"\nmodel = "urdf/{}.urdf"'
    (rig_file := Path("gantry-main/rig.toml")).write_text(arm.format("gantry"))
    with open_rig(rig_file) as rig:
        assert (model := Path(rig.devices["arm"].settings.model)).is_absolute()
        assert gantry.samefile(model)
    rig_file.write_text(arm.format("gone"))
    with pytest.raises(InputError, match=r"rig.toml.*arm.*gone.urdf: No such"), open_rig(rig_file):
        pass
