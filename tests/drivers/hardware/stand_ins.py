"""Counterparts for the NAO and for USB cameras."""

import subprocess
import sys
import time
from collections import deque
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from tests.support import require


@contextmanager
def nao():
    """The stand-in's process, and the settings that point the example rig at it."""
    require(find_spec("qi"), "the extra stand-ins")
    command = [sys.executable, Path(__file__).with_name("nao_stand_in.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            address = next(line for line in process.stdout if line.startswith("at ")).split()[1]
            roles = ("robot", "table_camera", "face")
            yield process, {f"{role}.address": address for role in roles}
        finally:
            process.kill()


class QueueingCapture:
    """For cv2.VideoCapture: like V4L2, it queues four frames and drops the rest until it is read.

    Each frame's first pixels hold the time at which it was really taken.
    """

    stamps = True
    rate_share = 1.0
    """Of the rate that it agrees to."""
    current = None

    def __init__(self, device):
        self.properties, self.queue, self.next_at = {}, deque(), time.monotonic() - 5
        self.stall, self.plugged_in, type(self).current = 0.0, True, self

    def isOpened(self):
        return True

    def set(self, name, value):
        self.properties[name] = value

    def get(self, name):
        return self.properties.get(name, -1)

    def read(self):
        stall, self.stall = self.stall, 0.0
        time.sleep(stall if self.queue or stall else max(self.next_at - time.monotonic(), 0))
        while self.next_at <= time.monotonic() or not self.queue:
            if len(self.queue) < 4:
                self.queue.append(self.next_at)
            self.next_at += 1 / (self.get(cv2.CAP_PROP_FPS) * self.rate_share)
        taken = self.queue.popleft()
        if self.stamps:
            self.set(cv2.CAP_PROP_POS_MSEC, 1000 * (taken + 12_345))
        size = self.get(cv2.CAP_PROP_FRAME_HEIGHT), self.get(cv2.CAP_PROP_FRAME_WIDTH)
        image = np.zeros((*size, 3), np.uint8)
        image[0, :8, 0] = np.array([taken]).view(np.uint8)
        return self.plugged_in, image

    def release(self):
        self.plugged_in = False

    @staticmethod
    def taken_at(image):
        return image[0, :8, 0].copy().view(float).item()
