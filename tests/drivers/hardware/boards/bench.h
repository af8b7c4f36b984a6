// What is wired to a board under test: a pty, a gripper, an MPU6050 and a log of its pins.
// It shares no code with the firmware. Usage: BENCH PORT_LINK LOG, with orders on standard input.
//
// A busy computer must not look like a fault, so the board's time is tied to the host's: it never
// rushes to catch up, and while a host has the port open it waits for the host's next frame.
#pragma once

#include <fcntl.h>
#include <poll.h>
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
  enum Event { STEP, VALVE, FINGERS, MOTORS, HEARD, MARK };
  static constexpr double FINGER_DELAY = 0.02, MAX_LEAD = 0.025, MIN_REPEAT = 0.008;

  double time = 0;  // The board's own.
  bool alarm = false, fingers_open = false, loaded = false, sensor = true, wants_reset = false;
  bool resets_on_open = false, in_bootloader = false;
  std::deque<uint8_t> incoming;

  Bench(const char* link, const char* log) : log_(fopen(log, "w")), origin_(wall()) {
    termios raw = {};
    cfmakeraw(&raw);
    int slave;
    if (openpty(&pty_, &slave, nullptr, &raw, nullptr) || symlink(ttyname(slave), link)) exit(1);
    close(slave);  // So that a hang-up says when no host has the port open.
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
    if (mark_at_ && time >= mark_at_) note(MARK, mark_at_ = 0);
    fflush(log_);
    if (write(pty_, outgoing_.data(), outgoing_.size())) outgoing_.clear();
    const double ahead = origin_ + time - wall();
    if (ahead > 0) usleep(1e6 * ahead);
    for (listen(); host_spoke_ && !mark_at_ && time > heard_at_ + MAX_LEAD; listen()) usleep(500);
    // The bootloader does catch up, since the host's silence for it is measured by the wall clock.
    if (!in_bootloader && origin_ + time < wall() - 0.005) origin_ = wall() - time;
  }

 private:
  static double wall() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
  }

  void listen() {
    pollfd port = {pty_, POLLIN, 0};
    poll(&port, 1, 0);
    const bool open = !(port.revents & POLLHUP);
    if (open && !port_open_ && resets_on_open) wants_reset = true, origin_ = wall() - time;
    port_open_ = open;
    if (port.revents & POLLIN && !waiting_since_) waiting_since_ = wall();
    uint8_t byte;
    if (!in_bootloader || (waiting_since_ && origin_ + time >= waiting_since_)) {
      while (read(pty_, &byte, 1) == 1) hear(byte);
      waiting_since_ = 0;
    }
    host_spoke_ &= open;
    for (ssize_t count; !mark_at_ && (count = read(0, &byte, 1)) >= 0;) {
      if (count == 0) exit(0);
      if (byte == '\n') obey(); else line_ += byte;
    }
  }

  // Repeats that piled up while the board was not running would never have been sent to a real one.
  void hear(uint8_t byte) {
    frame_ += byte;
    if (byte != 0xC0 || frame_.size() == 1) return;
    if (frame_ != last_frame_ || time > heard_at_ + MIN_REPEAT) {
      heard_at_ = time;
      host_spoke_ = true;
      note(HEARD, 0);
      for (uint8_t part : frame_) {
        if (spoil(part, request_noise_)) incoming.push_back(part);
      }
    }
    last_frame_ = frame_;
    frame_.clear();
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
    if (order == "identity") registers_[0x75] = value;
    if (order == "mark") mark_at_ = time + value + 1e-9;
    if (order == "reset") wants_reset = true;
    if (order == "spoil-requests") request_noise_ = value;
    if (order == "spoil-replies") reply_noise_ = value;
    if (order == "knock") knock_ = value, knock_until_ = time + 0.003;
    line_.clear();
  }

  FILE* log_;
  int pty_;
  double origin_, due_ = 0, valve_at_ = 0, knock_ = 0, knock_until_ = 0;
  double request_noise_ = 0, reply_noise_ = 0, heard_at_ = 0, mark_at_ = 0, waiting_since_ = 0;
  bool valve_ = false, port_open_ = false, host_spoke_ = false;
  uint8_t registers_[128] = {};
  std::string line_, outgoing_, frame_, last_frame_;
  std::mt19937 random_;
};
