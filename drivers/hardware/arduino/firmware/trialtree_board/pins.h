// The same pin numbers on both boards. On the Mega, 22 to 29 are port A.
#pragma once

#include <stdint.h>

constexpr uint8_t FIRST_STEP_PIN = 22;       // and 23, 24
constexpr uint8_t FIRST_DIRECTION_PIN = 25;  // and 26, 27
constexpr uint8_t VALVE_PIN = 28;
constexpr uint8_t MOTORS_PIN = 29;

// Inputs are pulled up, and a contact pulls them low. So a broken wire reads as an alarm.
constexpr uint8_t DRIVES_HEALTHY_PIN = 37;
constexpr uint8_t FINGERS_OPEN_PIN = 36;
constexpr uint8_t FINGERS_HOLDING_PIN = 35;

// What each board's own file adds to board_arduino.cpp.
void start_ticking();
