import numpy as np

from trialtree.drivers.hardware.arduino.protocol import END, frame, unframe


def payloads(count):
    rng = np.random.default_rng(0)
    awkward = [0xC0, 0xDB, 0xDC, 0xDD, 0, 255]
    return [bytes(rng.choice(awkward, rng.integers(1, 28)).tolist()) for _ in range(count)]


def test_any_payload_survives_framing():
    stream = b"".join(map(frame, payloads(500)))
    assert [unframe(part) for part in stream.split(END) if part] == payloads(500)


def test_a_frame_with_a_byte_changed_or_lost_never_passes_for_another():
    for payload in payloads(40):
        sent = frame(payload)
        for index in range(len(sent)):
            for instead in (b"", b"\xdb", END, bytes([sent[index] ^ 1])):
                damaged = sent[:index] + instead + sent[index + 1 :]
                assert set(map(unframe, damaged.split(END))) <= {None, payload}


def test_the_checksum_is_the_standard_crc_32():
    assert frame(b"123456789")[-5:-1] == (0xCBF43926).to_bytes(4, "little")
