// What frames hold. drivers/arduino/protocol.py is the host's side. Both boards are little-endian.
#pragma once

#include "board.h"

constexpr uint8_t PROTOCOL_VERSION = 1;

// Speeds are in steps a tick and accelerations in steps a tick squared, both times ONE_STEP.
constexpr int32_t ONE_STEP = INT32_C(1) << 30;

enum class Opcode : uint8_t { HELLO = 1, POLL, LIMIT, MOTORS_OFF, HOME, LOAD, PLAY, BRAKE, VALVE };

enum class Result : uint8_t { OK, NO_SESSION, BAD_REQUEST, BUSY, NOT_HOMED, OVER_LIMIT, ALARM };

// Why the last motion ended.
enum class Ending : uint8_t { FINISHED, BRAKED, SILENCE, ALARM };

enum Flag : uint8_t {
  MOVING = 1,
  HOMED = 2,
  MOTORS_ON = 4,
  DRIVE_ALARM = 8,
  VALVE_OPEN = 16,
  FINGERS_OPEN = 32,
  FINGERS_HOLDING = 64,
  SENSOR_WORKS = 128,
};

struct Limits {
  int32_t low, high, speed, acceleration;
};

struct Segment {
  uint32_t ticks;
  int32_t acceleration[AXES];
};

// The answer to every request.
struct __attribute__((packed)) Status {
  uint8_t sequence, version, ticks_per_ms;
  Result result;
  Ending ending;
  uint8_t flags;
  int32_t position[AXES];
  uint32_t ticks_since_opening;
  uint32_t sensed;  // With SENSOR_WORKS the peak acceleration, squared. Without, an unknown WHO_AM_I or 0.
};
