import re
import struct
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from serial.tools.list_ports_common import ListPortInfo

from tests.drivers.hardware.rigs import ready_rig, unready_rig
from tests.drivers.hardware.stand_ins import QueueingCapture
from tests.support import wait_until
from trialtree.core.errors import DeviceError, InputError
from trialtree.core.frame import Frame
from trialtree.drivers.video_file import read_video, write_video
from trialtree.launcher.workbench import doctor
from trialtree.trees.procedures import photograph


@pytest.fixture
def usb(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", QueueingCapture)


def camera_rig(driver, rig=ready_rig, **settings):
    values = {f"camera.{key}": v for key, v in {"driver": driver, "latency": 0, **settings}.items()}
    return rig("tidy-up", ["camera"], values)


@pytest.mark.realtime
@pytest.mark.parametrize("stamps", [True, False])
def test_after_a_stall_no_queued_frame_passes_for_a_fresh_one(usb, monkeypatch, stamps):
    monkeypatch.setattr(QueueingCapture, "stamps", stamps)
    with camera_rig("zed") as rig:
        camera, QueueingCapture.current.stall = rig.devices["camera"], 0.5
        stall_ends = rig.clock.now() + 0.5
        wait_until(lambda: len(camera.frames(since=stall_ends)) > 10)
        frames = camera.frames(since=0)
    assert np.diff([frame.time for frame in frames]).max() > 0.4
    # A queued frame would be 0.5 s out. Without stamps, a busy computer adds its own delays.
    for frame in frames:
        taken_at = QueueingCapture.taken_at(frame.image())
        assert frame.time == pytest.approx(taken_at, abs=0.03 if stamps else 0.3)


def damaged_jpeg(capture):
    raise cv2.error("!buf.empty()")


@pytest.mark.realtime
@pytest.mark.parametrize(
    "bad_read",
    [lambda _: (False, None), damaged_jpeg, lambda _: (True, np.zeros((8, 8, 3), np.uint8))],
    ids=["failed", "raised", "wrong size"],
)
def test_one_bad_read_is_dropped(usb, monkeypatch, bad_read):
    read, faults = QueueingCapture.read, []
    monkeypatch.setattr(QueueingCapture, "read", lambda c: (faults.pop() if faults else read)(c))
    with camera_rig("webcam") as rig:
        faults.append(bad_read)
        wait_until(lambda: not faults)
        assert photograph(rig).shape == (480, 640, 3)


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("share", "verdict"),
    [(1, r"ok .*: [23]\d\.\d fps"), (1 / 3, r"FAIL .*sends (\d|1\d)\.\d fps, not 30")],
)
def test_doctor_measures_the_frame_rate(usb, monkeypatch, share, verdict):
    monkeypatch.setattr(QueueingCapture, "rate_share", share)
    with camera_rig("webcam", unready_rig) as rig:
        assert doctor.try_devices(rig, (lines := []).append) == (share == 1)
    assert re.match(verdict, lines[0])


def test_doctor_lists_paths_that_survive_replugging(monkeypatch, tmp_path):
    links = {
        "serial/by-id/usb-Due_85": "ttyACM0",
        "serial/by-path/usb-0:1": "ttyACM0",
        "serial/by-id/usb-Clone": "ttyUSB1",  # Two clones have one name, which the last takes.
        "serial/by-path/usb-0:2": "ttyUSB0",
        "serial/by-path/usb-0:3": "ttyUSB1",
        "v4l/by-id/usb-ZED-video-index0": "video2",
        "v4l/by-id/usb-ZED-video-index1": "video3",
    }
    for link, node in links.items():
        (tmp_path / link).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / link).symlink_to(f"../../{node}")
    for index, node in enumerate(["video2", "video3"]):
        (folder := tmp_path / "sys" / node).mkdir(parents=True)
        (folder / "name").write_text("ZED\n")
        (folder / "index").write_text(f"{index}\n")
    ports = []
    for node, number in {"ttyACM0": "85", "ttyUSB0": None, "ttyUSB1": None}.items():
        ports.append(port := ListPortInfo(str(tmp_path / node)))
        port.vid, port.serial_number = 1, number
    monkeypatch.setattr(doctor, "list_ports", SimpleNamespace(comports=lambda: ports))
    monkeypatch.setattr(doctor, "DEVICES", tmp_path)
    monkeypatch.setattr(doctor, "CAMERAS", tmp_path / "sys")
    doctor.list_hardware((lines := []).append)
    listed = [line.split()[0].removeprefix(f"{tmp_path}/") for line in lines if line[0] == " "]
    assert listed == [
        "serial/by-id/usb-Due_85",
        "serial/by-path/usb-0:2",
        "serial/by-path/usb-0:3",
        "v4l/by-id/usb-ZED-video-index0",
    ]


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("driver", "asked", "shape"),
    [
        ("zed", ["YUYV", 1344, 376, 100], (376, 672, 3)),
        ("azure-kinect", ["MJPG", 1280, 720, 30], (720, 1280, 3)),
        ("webcam", ["MJPG", 640, 480, 30], (480, 640, 3)),
    ],
)
def test_it_asks_for_format_size_and_rate_in_that_order(usb, driver, asked, shape):
    with camera_rig(driver) as rig:
        assert rig.devices["camera"].frames(since=0)[-1].image().shape == shape
    capture = QueueingCapture.current
    assert list(capture.properties.values())[:4] == [cv2.VideoWriter.fourcc(*asked[0]), *asked[1:]]
    assert not capture.plugged_in


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("fault", "value", "cause"),
    [("plugged_in", False, "stopped sending"), ("stall", 3.0, "no fresh frames")],
)
def test_a_camera_that_fails_is_named(usb, fault, value, cause):
    with camera_rig("zed", timeout=1) as rig:
        setattr(QueueingCapture.current, fault, value)
        with pytest.raises(DeviceError, match=f"the camera: .*{cause}"):
            rig.sleep(30)


def test_a_camera_that_gives_another_size_is_refused(usb, monkeypatch):
    monkeypatch.setattr(
        QueueingCapture, "read", lambda _: (True, np.zeros((480, 640, 3), np.uint8))
    )
    with pytest.raises(DeviceError, match="640×480, not 1344×376"), camera_rig("zed"):
        pass


def test_a_clip_keeps_its_times_across_dropped_frames():
    times = [9.98, 9.99, 10.0, 10.04, 10.05]
    frames = [
        Frame(t, lambda n=n: np.full((64, 64, 3), 40 * n, np.uint8)) for n, t in enumerate(times)
    ]
    write_video(Path("던지기.mp4"), frames, zero=10)
    back = read_video("던지기.mp4")
    assert [frame.time for frame in back] == pytest.approx(np.subtract(times, 10))
    assert [frame.image().mean() for frame in back] == pytest.approx(range(0, 200, 40), abs=5)
    for wrong in ("0 1", "0 1 1 2 3", "0 1 2 3 inf", "0 1 two 3 4"):
        Path("던지기.times.txt").write_text(wrong)
        with pytest.raises(InputError, match="a number for each of 5 frames"):
            read_video("던지기.mp4")


def write_bare_clip():
    """Three frames of 64×32 whose left half is white, with no file of times."""
    image = np.zeros((32, 64, 3), np.uint8)
    image[:, :32] = 255
    write_video(Path("clip.mp4"), [Frame(n / 30, lambda: image) for n in range(3)], zero=0)
    Path("clip.times.txt").unlink()


def test_a_clip_whose_frames_have_no_times_is_refused(monkeypatch):
    write_bare_clip()
    opened = cv2.VideoCapture

    def raw_stream(path):
        clip = opened(path)
        return SimpleNamespace(read=clip.read, set=clip.set, release=clip.release, get=lambda _: 0)

    monkeypatch.setattr(cv2, "VideoCapture", raw_stream)
    with pytest.raises(InputError, match="times do not increase"):
        read_video("clip.mp4")


def test_a_phones_clip_is_turned_upright_whatever_opencvs_default(monkeypatch):
    write_bare_clip()
    data, opened = bytearray(Path("clip.mp4").read_bytes()), cv2.VideoCapture
    matrix = data.index(b"tkhd") + 44  # The track's display matrix, here a quarter turn clockwise.
    struct.pack_into(">9i", data, matrix, 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    Path("clip.mp4").write_bytes(data)

    def as_in_4_11(path):
        (clip := opened(path)).set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        return clip

    monkeypatch.setattr(cv2, "VideoCapture", as_in_4_11)
    image = read_video("clip.mp4")[0].image()
    assert image.shape == (64, 32, 3)
    assert image[:30].min() > 200 > 50 > image[34:].max()
