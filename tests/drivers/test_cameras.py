from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.drivers.rigs import ready_rig
from tests.drivers.stand_ins import QueueingCapture
from trialtree.core.errors import DeviceError, InputError
from trialtree.core.frame import Frame
from trialtree.drivers.video_file import read_video, write_video

pytestmark = pytest.mark.realtime


@pytest.fixture
def usb(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", QueueingCapture)


def camera_rig(driver, **settings):
    values = {f"camera.{key}": v for key, v in {"driver": driver, "latency": 0, **settings}.items()}
    return ready_rig("tidy-up", ["camera"], values)


@pytest.mark.parametrize("stamps", [True, False])
def test_after_a_stall_no_queued_frame_passes_for_a_fresh_one(usb, monkeypatch, stamps):
    monkeypatch.setattr(QueueingCapture, "stamps", stamps)
    with camera_rig("zed") as rig:
        QueueingCapture.current.stall = 0.5
        rig.sleep(1)
        frames = rig.devices["camera"].frames(since=0)
    assert len(frames) > 30
    assert np.diff([frame.time for frame in frames]).max() > 0.4
    for frame in frames:
        assert frame.time == pytest.approx(QueueingCapture.taken_at(frame), abs=0.03)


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


@pytest.mark.parametrize(
    ("fault", "value", "cause"),
    [("plugged_in", False, "stopped sending"), ("stall", 1.0, "no fresh frames")],
)
def test_a_camera_that_fails_is_named(usb, fault, value, cause):
    with camera_rig("zed", timeout=0.5) as rig:
        setattr(QueueingCapture.current, fault, value)
        with pytest.raises(DeviceError, match=f"the camera: .*{cause}"):
            rig.sleep(2)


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
    Path("던지기.times.txt").write_text("0\n1\n")
    with pytest.raises(InputError, match="a number for each of 5 frames"):
        read_video("던지기.mp4")
