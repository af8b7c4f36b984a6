// What the Arduino core does alike on both boards.
#ifdef ARDUINO

#include <Arduino.h>
#include <Wire.h>

#include "board.h"
#include "pins.h"

namespace board {

void begin() {
  for (uint8_t pin = FIRST_STEP_PIN; pin <= MOTORS_PIN; ++pin) {
    digitalWrite(pin, LOW);
    pinMode(pin, OUTPUT);
  }
  for (uint8_t pin = FINGERS_HOLDING_PIN; pin <= DRIVES_HEALTHY_PIN; ++pin) {
    pinMode(pin, INPUT_PULLUP);
  }
  Serial.begin(115200);
  Wire.begin();
  Wire.setClock(400000);
  start_ticking();
}

void set_motors(bool on) { digitalWrite(MOTORS_PIN, on); }
void set_valve(bool open) { digitalWrite(VALVE_PIN, open); }
bool drive_alarm() { return digitalRead(DRIVES_HEALTHY_PIN) == HIGH; }
bool fingers_open() { return digitalRead(FINGERS_OPEN_PIN) == LOW; }
bool fingers_holding() { return digitalRead(FINGERS_HOLDING_PIN) == LOW; }

int16_t receive() { return Serial.read(); }
void send(uint8_t byte) { Serial.write(byte); }

bool i2c_write(uint8_t address, uint8_t reg, uint8_t value) {
  Wire.beginTransmission(address);
  Wire.write(reg);
  Wire.write(value);
  return Wire.endTransmission() == 0;
}

bool i2c_read(uint8_t address, uint8_t reg, uint8_t* values, uint8_t count) {
  Wire.beginTransmission(address);
  Wire.write(reg);
  if (Wire.endTransmission() != 0 || Wire.requestFrom(address, count) != count) return false;
  while (count--) *values++ = Wire.read();
  return true;
}

Uninterrupted::Uninterrupted() { noInterrupts(); }
Uninterrupted::~Uninterrupted() { interrupts(); }

}  // namespace board

#endif
