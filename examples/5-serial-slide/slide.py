"""A motorised slide that carries a light sensor: its interface, its real driver and its twin."""

from abc import abstractmethod

import numpy as np

from trialtree import Box, Command, Config, Device, SimulatedDevice
from trialtree.core.errors import DeviceError
from trialtree.drivers.contract import ways
from trialtree.drivers.polled import PolledDevice
from trialtree.drivers.serial_link import SerialLink
from trialtree.sims.glide import Glide

TRAVEL, SPEED = Box.between(place=(0, 0.2)), 0.2


class Slide(Device):
    """It has `place`, `light` and `moving`."""

    def move_to(self, place):
        TRAVEL.require(place)  # Here, so that both drivers pass through it.
        return self._move_to(place)

    @abstractmethod
    def _move_to(self, place): ...


@ways(Slide)
def _for_the_contract(slide):
    return lambda: slide.place, slide.move_to, np.array([0.05]), np.array([0.15])


class Link(SerialLink):
    """It sends "go METRES", "stop" or "?", and each answer is "PLACE MOVING LIGHT"."""

    def _greet(self):
        self._serial.timeout = 0.5
        return self._exchange(None)

    def _exchange(self, request):
        self._serial.write(f"{request or '?'}\n".encode())
        if not (answer := self._serial.readline()).endswith(b"\n"):
            raise DeviceError("the slide does not answer")
        return [float(word) for word in answer.split()]


class Port(Config):
    port: str


class SerialSlide(PolledDevice, Slide):
    """Its board must stop by itself when the questions cease."""

    Settings = Port
    place = property(lambda self: np.array(self.link.status[:1]))
    moving = property(lambda self: bool(self.link.status[1] or self.motion.pending))
    light = property(lambda self: self.link.status[2])

    def __init__(self, settings, clock):
        super().__init__(settings, clock)
        self.link, self.motion = Link(settings.port), Command.finished()

    def connect(self):
        self.link.open()

    def stop(self):
        self.motion.cancel()
        if self.link.alive:
            self._finish(self.link.ask("stop"))

    def disconnect(self):
        self.link.close()

    def _check(self):
        self.link.check()

    def _move_to(self, place):
        def work():
            yield from self.link.ask(f"go {place.item():.5f}")
            yield from self._until(lambda: not self.link.status[1], 5, "the slide is stuck")

        self.motion.cancel()
        self.motion = self._begin(work(), on_cancel=lambda: self.link.send("stop"))
        return self.motion


class SimSlide(SimulatedDevice, Slide):
    place = property(lambda self: self.glide.place)
    moving = property(lambda self: self.glide.moving)
    light = property(lambda self: self.world.light(self.place.item()))

    def __init__(self, settings, clock, world):
        super().__init__(settings, clock, world)
        self.glide = Glide(clock, TRAVEL.low)

    def begin_trial(self, rng):
        self.glide = self.world.glide = Glide(self.clock, TRAVEL.low)

    def stop(self):
        self.glide.stop()

    def _move_to(self, place):
        self.stop()
        return self.glide.go(place, abs(place - self.place).item() / SPEED)
