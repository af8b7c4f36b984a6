// Obeys the host, and stops the motors when the host or a drive fails.
#pragma once

#include "framing.h"
#include "motion.h"
#include "net_sensor.h"

// After the host's last frame, every axis is at rest within this. The rest of 250 ms is margin.
constexpr uint32_t STOPPED_WITHIN_MS = 235;
// Limits that need longer than this to brake are refused, which leaves the host time to be heard.
constexpr uint32_t MAX_BRAKING_MS = 180;

class Controller {
 public:
  void tick() {
    motion_.tick();
    ticks_ = ticks_ + 1;
  }

  void loop() {
    for (uint8_t bytes = 0; bytes < sizeof framing_.payload; ++bytes) {
      const int16_t byte = board::receive();
      if (byte < 0) break;
      const uint8_t length = framing_.take(byte);
      if (length >= 2) answer(framing_.payload, length);
    }
    const uint32_t time = now();
    if (motors_on_ && board::drive_alarm()) {
      // The healthy drives stay on, or the arm would fall. But its steps no longer say where it is.
      homed_ = false;
      brake(Ending::ALARM);
      ending_ = Ending::ALARM;
    }
    if (time - heard_at_ + motion_.braking_ticks() >= STOPPED_WITHIN_MS * board::TICKS_PER_MS) {
      brake(Ending::SILENCE);
    }
    const bool open = board::fingers_open();
    if (open && !fingers_open_) opened_at_ = time;
    fingers_open_ = open;
    if (time - sampled_at_ >= board::TICKS_PER_MS) {
      sampled_at_ = time;
      sensor_.sample();
    }
  }

 private:
  uint32_t now() const {
    board::Uninterrupted guard;
    return ticks_;
  }

  void brake(Ending why) {
    if (!motion_.moving() || ending_ != Ending::FINISHED) return;
    motion_.brake();
    ending_ = why;
  }

  // The host repeats a request until it is answered. A repeat is answered again, but not obeyed.
  void answer(const uint8_t* request, uint8_t length) {
    const Opcode opcode = static_cast<Opcode>(request[1]);
    heard_at_ = now();
    if (opcode == Opcode::HELLO || request[0] != status_.sequence || !in_session_) {
      status_.sequence = request[0];
      status_.result = obey(opcode, request + 2, length - 2);
      status_.sensed = sensor_.take_peak();
    }
    if (!sensor_.works()) status_.sensed = sensor_.unknown_identity();
    status_.version = PROTOCOL_VERSION;
    status_.ticks_per_ms = board::TICKS_PER_MS;
    status_.ending = ending_;
    // Before the positions, so that an axis reported at rest is where it is said to be.
    status_.flags = MOVING * motion_.moving() | HOMED * homed_ | MOTORS_ON * motors_on_ |
                    DRIVE_ALARM * board::drive_alarm() | VALVE_OPEN * motion_.valve_open |
                    FINGERS_OPEN * fingers_open_ | FINGERS_HOLDING * board::fingers_holding() |
                    SENSOR_WORKS * sensor_.works();
    for (uint8_t axis = 0; axis < AXES; ++axis) status_.position[axis] = motion_.position(axis);
    status_.ticks_since_opening = now() - opened_at_;
    Framing::send(&status_, sizeof status_);
  }

  Result obey(Opcode opcode, const uint8_t* data, uint8_t length) {
    if (opcode == Opcode::HELLO) {
      in_session_ = true;
      brake(Ending::BRAKED);
      sensor_.begin();
      return Result::OK;
    }
    if (!in_session_) return Result::NO_SESSION;  // This is how a host learns of a reset.
    switch (opcode) {
      case Opcode::POLL:
        return Result::OK;
      case Opcode::BRAKE:
        brake(Ending::BRAKED);
        return Result::OK;
      case Opcode::VALVE:
        if (length != 1) return Result::BAD_REQUEST;
        board::set_valve(motion_.valve_open = data[0]);
        return Result::OK;
      default:
        return motion_.moving() ? Result::BUSY : obey_at_rest(opcode, data, length);
    }
  }

  Result obey_at_rest(Opcode opcode, const uint8_t* data, uint8_t length) {
    if (opcode == Opcode::LIMIT && length == 1 + sizeof(Limits)) return limit(data[0], data + 1);
    if (opcode == Opcode::LOAD && length == 1 + sizeof(Segment)) return load(data[0], data + 1);
    if (opcode == Opcode::PLAY && length == 1 + sizeof(uint32_t)) return play(data[0], data + 1);
    if (opcode == Opcode::MOTORS_OFF) return power(false);
    if (opcode == Opcode::HOME) return board::drive_alarm() ? Result::ALARM : power(true);
    return Result::BAD_REQUEST;
  }

  Result power(bool on) {
    board::set_motors(homed_ = motors_on_ = on);
    motion_.zero();
    ending_ = Ending::FINISHED;
    return Result::OK;
  }

  Result limit(uint8_t axis, const uint8_t* data) {
    Limits limits;
    memcpy(&limits, data, sizeof limits);
    if (axis >= AXES || limits.speed < 0 || limits.acceleration <= 0) return Result::BAD_REQUEST;
    const uint32_t braking = limits.speed / limits.acceleration;
    if (limits.speed >= ONE_STEP || braking > MAX_BRAKING_MS * board::TICKS_PER_MS) {
      return Result::OVER_LIMIT;
    }
    motion_.limits[axis] = limits;
    return Result::OK;
  }

  Result load(uint8_t index, const uint8_t* data) {
    if (index >= MAX_SEGMENTS || (index != 0 && index != loaded_)) return Result::BAD_REQUEST;
    memcpy(&motion_.program[index], data, sizeof(Segment));
    loaded_ = motion_.program[index].ticks ? index + 1 : 0;
    return loaded_ ? Result::OK : Result::BAD_REQUEST;
  }

  Result play(uint8_t count, const uint8_t* data) {
    const bool whole = count != 0 && count == loaded_;
    loaded_ = 0;  // A program is played once, whatever its request's sequence number.
    if (!whole) return Result::BAD_REQUEST;
    if (!homed_) return Result::NOT_HOMED;
    if (!motion_.is_safe(count)) return Result::OVER_LIMIT;
    uint32_t valve_tick;
    memcpy(&valve_tick, data, sizeof valve_tick);
    ending_ = Ending::FINISHED;
    motion_.play(count, valve_tick);
    return Result::OK;
  }

  Framing framing_;
  Motion motion_;
  NetSensor sensor_;
  Status status_ = {};
  Ending ending_ = Ending::FINISHED;
  volatile uint32_t ticks_ = 0;
  uint32_t heard_at_ = 0, opened_at_ = 0, sampled_at_ = 0;
  uint8_t loaded_ = 0;
  bool in_session_ = false, homed_ = false, motors_on_ = false, fingers_open_ = false;
};
