// Step pulses from segments of constant acceleration.
#pragma once

#include <math.h>
#include <stdlib.h>

#include "protocol.h"

constexpr uint8_t MAX_SEGMENTS = 16;

// Only tick() runs in the interrupt. The rest holds it off wherever they share something.
class Motion {
 public:
  Limits limits[AXES] = {};
  Segment program[MAX_SEGMENTS] = {};
  volatile bool valve_open = false;

  void tick() {
    // Steps go out a tick after they are decided, which gives their direction time to settle.
    board::raise_steps(steps_due_);
    steps_due_ = 0;
    if (moving_) advance();
    board::lower_steps_and_aim(forward_);
  }

  bool moving() const { return moving_; }

  int32_t position(uint8_t axis) const {
    board::Uninterrupted guard;
    return axes_[axis].position;
  }

  void zero() {
    for (Axis& axis : axes_) axis = Axis();
  }

  // Whether the program keeps every limit from where the axes stand, and ends at rest.
  bool is_safe(uint8_t count) const {
    for (uint8_t axis = 0; axis < AXES; ++axis) {
      if (!is_safe(count, axis)) return false;
    }
    return true;
  }

  // A valve_tick of 0 leaves the valve alone.
  void play(uint8_t count, uint32_t valve_tick) {
    board::Uninterrupted guard;
    for (Axis& axis : axes_) axis.phase = ONE_STEP / 2;
    next_ = program;
    end_ = program + count;
    ticks_left_ = 0;
    ticks_to_valve_ = valve_tick;
    moving_ = true;
  }

  // How long the quickest stop would take now.
  uint32_t braking_ticks() const {
    uint32_t ticks = 0;
    for (uint8_t axis = 0; axis < AXES; ++axis) {
      const int32_t now = labs(speed(axis));
      const uint32_t own = now ? now / limits[axis].acceleration : 0;
      if (own > ticks) ticks = own;
    }
    return ticks + 1;
  }

  // All axes stop together, which keeps them on the line that they were following.
  void brake() {
    const int32_t ticks = braking_ticks();
    int32_t slowing[AXES];
    for (uint8_t axis = 0; axis < AXES; ++axis) slowing[axis] = -speed(axis) / ticks;
    board::Uninterrupted guard;
    for (uint8_t axis = 0; axis < AXES; ++axis) axes_[axis].acceleration = slowing[axis];
    end_ = next_;
    ticks_left_ = ticks;
    ticks_to_valve_ = 0;
  }

 private:
  struct Axis {
    int32_t position = 0, phase = 0, speed = 0, acceleration = 0;
  };

  int32_t speed(uint8_t axis) const {
    board::Uninterrupted guard;
    return axes_[axis].speed;
  }

  void advance() {
    if (ticks_left_ == 0 && !begin_stretch()) return;
    --ticks_left_;
    if (ticks_to_valve_ && --ticks_to_valve_ == 0) board::set_valve(valve_open = true);
    uint8_t bit = 1;
    for (Axis& axis : axes_) {
      axis.speed += axis.acceleration;
      axis.phase += axis.speed;
      if (axis.phase >= ONE_STEP) {
        axis.phase -= ONE_STEP;
        ++axis.position;
        steps_due_ |= bit;
        forward_ |= bit;
      } else if (axis.phase < 0) {
        axis.phase += ONE_STEP;
        --axis.position;
        steps_due_ |= bit;
        forward_ &= ~bit;
      }
      bit <<= 1;
    }
  }

  bool begin_stretch() {
    if (next_ == end_) {
      for (Axis& axis : axes_) axis.speed = 0;
      return moving_ = false;
    }
    for (uint8_t axis = 0; axis < AXES; ++axis) axes_[axis].acceleration = next_->acceleration[axis];
    ticks_left_ = next_++->ticks;
    return true;
  }

  bool is_safe(uint8_t count, uint8_t axis) const {
    const Limits& limit = limits[axis];
    const auto within = [&](float steps) { return limit.low <= steps && steps <= limit.high; };
    float steps = position(axis);
    int64_t speed = 0;
    for (const Segment* segment = program; segment < program + count; ++segment) {
      const int32_t acceleration = segment->acceleration[axis];
      if (acceleration > limit.acceleration || acceleration < -limit.acceleration) return false;
      const float before = speed;
      speed += static_cast<int64_t>(acceleration) * segment->ticks;
      if (speed > limit.speed || speed < -limit.speed) return false;
      const bool turns_back = before * speed < 0;
      if (turns_back && !within(steps - before * before / 2 / acceleration / ONE_STEP)) return false;
      steps += (before + speed) / 2 * segment->ticks / ONE_STEP;
      if (!within(steps)) return false;
    }
    return -AT_REST < speed && speed < AT_REST;
  }

  static constexpr int32_t AT_REST = ONE_STEP / 1024;

  Axis axes_[AXES];
  const Segment* next_ = program;
  const Segment* end_ = program;
  uint32_t ticks_left_ = 0, ticks_to_valve_ = 0;
  uint8_t steps_due_ = 0, forward_ = 0;
  volatile bool moving_ = false;
};
