// The firmware's portable logic, compiled for this computer.
#include <new>

#include "bench.h"
#include "controller.h"

static Bench* bench;
static Controller controller;
static uint8_t direction_pins = 0;
static double next_byte_at = 0;

namespace board {

const uint8_t TICKS_PER_MS = 20;

void raise_steps(uint8_t axes) {
  for (int axis = 0; axis < AXES; ++axis) {
    if (axes >> axis & 1) bench->note(Bench::STEP, axis, direction_pins >> axis & 1 ? 1 : -1);
  }
}
void lower_steps_and_aim(uint8_t forward) { direction_pins = forward; }
void set_motors(bool on) { bench->note(Bench::MOTORS, on); }
void set_valve(bool open) { bench->valve(open); }
bool drive_alarm() { return bench->alarm; }
bool fingers_open() { return bench->fingers_open; }
bool fingers_holding() { return bench->holding(); }
void send(uint8_t byte) { bench->send(byte); }

int16_t receive() {
  if (bench->incoming.empty() || bench->time < next_byte_at) return -1;
  next_byte_at = bench->time + 10.0 / 115200;
  const uint8_t byte = bench->incoming.front();
  bench->incoming.pop_front();
  return byte;
}

bool i2c_write(uint8_t address, uint8_t reg, uint8_t value) {
  bench->write_register(reg, value);
  return address == 0x68 && bench->sensor;
}

bool i2c_read(uint8_t address, uint8_t reg, uint8_t* values, uint8_t count) {
  while (count--) *values++ = bench->read_register(reg++);
  return address == 0x68 && bench->sensor;
}

Uninterrupted::Uninterrupted() {}
Uninterrupted::~Uninterrupted() {}

}  // namespace board

int main(int, char** arguments) {
  bench = new Bench(arguments[1], arguments[2]);
  for (uint64_t tick = 0;; ++tick) {
    bench->time = tick / 1000.0 / board::TICKS_PER_MS;
    bench->keep_up();
    if (bench->wants_reset) {
      new (&controller) Controller();
      board::set_motors(false);
      board::set_valve(bench->wants_reset = false);
    }
    controller.tick();
    controller.loop();
  }
}
