// All that the portable logic needs of a board.
#pragma once

#include <stdint.h>

constexpr uint8_t AXES = 3;

// The board calls this from a timer interrupt, TICKS_PER_MS times a millisecond.
void on_tick();

namespace board {

extern const uint8_t TICKS_PER_MS;

// Leaves the motors off and the valve closed.
void begin();

// Both take a bit for each axis, and are called in every tick, with its work between them.
void raise_steps(uint8_t axes);
void lower_steps_and_aim(uint8_t forward);

void set_motors(bool on);
void set_valve(bool open);
bool drive_alarm();
bool fingers_open();
bool fingers_holding();

// The next byte from the host, or -1.
int16_t receive();
void send(uint8_t byte);

bool i2c_write(uint8_t address, uint8_t reg, uint8_t value);
bool i2c_read(uint8_t address, uint8_t reg, uint8_t* values, uint8_t count);

// Holds off the tick while it lives. It must not be nested.
struct Uninterrupted {
  Uninterrupted();
  ~Uninterrupted();
};

}  // namespace board
