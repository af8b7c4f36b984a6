import pytest

from trialtree.core.clock import VirtualClock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError
from trialtree.drivers.device import Device
from trialtree.drivers.rig import Rig


class Spy(Device):
    def __init__(self, name, log, **faults):
        self.name, self.log, self.faults = name, log, faults

    def call(self, method):
        if fault := self.faults.pop(method, None):
            raise fault
        self.log.append(f"{method} {self.name}")

    def connect(self):
        self.call("connect")

    def stop(self):
        self.call("stop")

    def disconnect(self):
        self.call("disconnect")


def use(log, **faults):
    devices = {"a": Spy("a", log), "b": Spy("b", log, **faults)}
    with Rig(devices, VirtualClock(), Config()).connected():
        pass


def test_every_device_stops_before_any_link_closes():
    use(log := [])
    assert log[2:] == ["stop b", "stop a", "disconnect b", "disconnect a"]


def test_a_failed_stop_is_named_and_the_others_still_stop():
    with pytest.raises(DeviceError, match="the b did not stop"):
        use(log := [], stop=OSError("cable out"))
    assert "stop a" in log


def test_a_stop_that_is_interrupted_is_made_again():
    with pytest.raises(KeyboardInterrupt):
        use(log := [], stop=KeyboardInterrupt())
    assert {"stop a", "stop b"} <= set(log)


def test_a_failed_connection_stops_the_devices_before_it():
    with pytest.raises(DeviceError, match="busy"):
        use(log := [], connect=DeviceError("busy"))
    assert "stop a" in log
