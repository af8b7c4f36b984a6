// What is wired to a board under test: a pty, a gripper, an MPU6050 and a log of its pins.
// It shares no code with the firmware. Usage: BENCH PORT_LINK LOG, with orders on standard input.
#pragma once

#include <fcntl.h>
#include <pty.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <random>
#include <string>

struct Bench {
  enum Event { STEP, VALVE, FINGERS, MOTORS, HEARD };
  static constexpr double FINGER_DELAY = 0.02;

  double time = 0;  // The board's own.
  bool alarm = false, fingers_open = false, loaded = false, sensor = true, wants_reset = false;
  std::deque<uint8_t> incoming;

  Bench(const char* link, const char* log) : log_(fopen(log, "w")), origin_(wall()) {
    termios raw = {};
    cfmakeraw(&raw);
    int slave;
    if (openpty(&pty_, &slave, nullptr, &raw, nullptr) || symlink(ttyname(slave), link)) exit(1);
    fcntl(pty_, F_SETFL, O_NONBLOCK);
    fcntl(0, F_SETFL, O_NONBLOCK);
    registers_[0x6B] = 0x40;
    registers_[0x75] = 0x68;
  }

  bool holding() const { return loaded && !fingers_open; }

  void note(Event event, int first, int second = 0) {
    fprintf(log_, "%d %d %d %.7f %.7f\n", event, first, second, time, origin_ + time);
  }

  void valve(bool open) {
    if (open == valve_) return;
    note(VALVE, valve_ = open);
    valve_at_ = time;
  }

  void send(uint8_t byte) {
    if (spoil(byte, reply_noise_)) outgoing_.push_back(byte);
  }

  void write_register(uint8_t index, uint8_t value) { registers_[index & 127] = value; }

  // Gravity along z and a knock along x, in counts of the range that was set. Asleep, zeros.
  uint8_t read_register(uint8_t index) const {
    if (index < 0x3B || index > 0x40) return registers_[index & 127];
    const double g[] = {time < knock_until_ ? knock_ : 0, 0, 1};
    const int16_t counts = g[(index - 0x3B) / 2] * (16384 >> (registers_[0x1C] >> 3 & 3));
    return registers_[0x6B] & 0x40 ? 0 : (index - 0x3B) % 2 ? counts : counts >> 8;
  }

  // Call as the board's time advances.
  void keep_up() {
    if (fingers_open != valve_ && time >= valve_at_ + FINGER_DELAY) {
      note(FINGERS, fingers_open = valve_, loaded);
      if (fingers_open) loaded = false;
    }
    if (time < due_) return;
    due_ = time + 0.001;
    fflush(log_);
    if (write(pty_, outgoing_.data(), outgoing_.size())) outgoing_.clear();
    const double ahead = origin_ + time - wall();
    if (ahead > 0) usleep(1e6 * ahead);
    // Never rush to catch up: the board would take its own pause for the host's silence.
    if (ahead < -0.005) origin_ -= ahead;
    uint8_t byte;
    while (read(pty_, &byte, 1) == 1) {
      if (byte == 0xC0) note(HEARD, 0);
      if (spoil(byte, request_noise_)) incoming.push_back(byte);
    }
    for (ssize_t count; (count = read(0, &byte, 1)) >= 0;) {
      if (count == 0) exit(0);
      if (byte == '\n') obey(); else line_ += byte;
    }
  }

 private:
  static double wall() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
  }

  // Half of the spoilt bytes are changed, and half are lost. Whether this one arrives.
  bool spoil(uint8_t& byte, double rate) {
    if (std::uniform_real_distribution<>()(random_) >= rate) return true;
    byte ^= 1 + random_() % 255;
    return random_() % 2;
  }

  void obey() {
    char word[32] = {};
    double value = 1;
    sscanf(line_.c_str(), "%31s %lf", word, &value);
    const std::string order = word;
    if (order == "alarm") alarm = value;
    if (order == "load") loaded = value;
    if (order == "sensor") sensor = value;
    if (order == "reset") wants_reset = true;
    if (order == "spoil-requests") request_noise_ = value;
    if (order == "spoil-replies") reply_noise_ = value;
    if (order == "knock") knock_ = value, knock_until_ = time + 0.003;
    line_.clear();
  }

  FILE* log_;
  int pty_;
  double origin_, due_ = 0, valve_at_ = 0, knock_ = 0, knock_until_ = 0;
  double request_noise_ = 0, reply_noise_ = 0;
  bool valve_ = false;
  uint8_t registers_[128] = {};
  std::string line_, outgoing_;
  std::mt19937 random_;
};
