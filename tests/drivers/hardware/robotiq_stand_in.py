"""A 2F-85's registers on a pymodbus serial server, which shares no code with our driver."""

import asyncio
import os
import select
import time
import tty
from contextlib import contextmanager
from threading import Event, Thread

from pymodbus.server import ModbusSerialServer
from pymodbus.simulator import DataType, SimData, SimDevice

STROKE_SECONDS = 0.3


class Fingers:
    def __init__(self):
        self.command, self.commanded_at = [0, 0, 0], 0.0
        self.contact, self.fault, self.item_inside = 3, 0x09, False
        self.thin_item_inside = False
        self.requests = b""
        self.spoil = lambda reply: reply

    def status(self):
        action, target, _ = self.command
        elapsed, fault = time.monotonic() - self.commanded_at, self.fault
        self.fault = 0 if fault == 0x09 else fault
        if not action & 0x100:
            return [0, fault << 8, 0]
        state = 0x11 if action == 0x100 and self.activating and elapsed < 0.1 else 0x31
        if action & 0x800:
            if elapsed > 0.05:  # Until then it describes the move before, as the real one may.
                arrived = 2 if self.item_inside and target == 255 else 3
                self.contact = arrived if elapsed > STROKE_SECONDS else 0
            state |= 0x08 | self.contact << 6
        closed_at = 189 if self.item_inside else 220 if self.thin_item_inside else 230
        return [state << 8, fault << 8 | target, (closed_at if target == 255 else 3) << 8]

    async def act(self, function, start, address, count, registers, values):
        if values:
            self.activating = not self.command[0] & 0x100
            self.fault *= not self.activating
            self.command, self.commanded_at = list(values), time.monotonic()
        registers[2000 - start : 2003 - start] = self.status()


@contextmanager
def robotiq():
    """The fingers, whose `port` is one end of a pair of ptys with the server on the other."""
    fingers, done = Fingers(), Event()
    (ours, our_end), (theirs, their_end) = os.openpty(), os.openpty()
    tty.setraw(our_end)
    fingers.port = os.ttyname(our_end)

    def cable():
        while not done.is_set():
            for end in select.select([ours, theirs], [], [], 0.02)[0]:
                data = os.read(end, 256)
                if end == ours:
                    fingers.requests += data
                    os.write(theirs, data)
                else:
                    os.write(ours, fingers.spoil(data))

    async def serve():
        blocks = [SimData(at, values=[0] * 3, datatype=DataType.REGISTERS) for at in (1000, 2000)]
        device = SimDevice(9, blocks, action=fingers.act)
        server = ModbusSerialServer(device, port=os.ttyname(their_end), baudrate=115200)
        await server.serve_forever(background=True)
        listening.set()
        await asyncio.to_thread(done.wait)
        await server.shutdown()

    listening = Event()
    threads = [Thread(target=cable), Thread(target=lambda: asyncio.run(serve()))]
    for thread in threads:
        thread.start()
    try:
        assert listening.wait(60)
        yield fingers
    finally:
        done.set()
        for thread in threads:
            thread.join()
        for end in (ours, our_end, theirs, their_end):
            os.close(end)
