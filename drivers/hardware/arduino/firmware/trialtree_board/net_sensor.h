// An MPU6050 on the net. A hit is too brief for the host to poll, so its peak is latched here.
#pragma once

#include "board.h"

class NetSensor {
 public:
  bool works() const { return works_; }

  // The WHO_AM_I of a chip that answered but was not accepted, or else 0.
  uint8_t unknown_identity() const { return is_known(identity_) ? 0 : identity_; }

  void begin() {
    identity_ = 0;
    works_ = board::i2c_read(ADDRESS, WHO_AM_I, &identity_, 1) && is_known(identity_) &&
             board::i2c_write(ADDRESS, PWR_MGMT_1, AWAKE) &&
             board::i2c_write(ADDRESS, ACCEL_CONFIG, RANGE_16_G);
    settling_ = SETTLING_SAMPLES;
  }

  // Call once a millisecond.
  void sample() {
    uint8_t bytes[6];
    works_ = works_ && board::i2c_read(ADDRESS, ACCEL_XOUT, bytes, sizeof bytes);
    if (!works_) return;
    uint32_t squared = 0;
    uint8_t any_bit = 0;
    for (uint8_t axis = 0; axis < 3; ++axis) {
      const int16_t counts = static_cast<uint16_t>(bytes[2 * axis]) << 8 | bytes[2 * axis + 1];
      any_bit |= bytes[2 * axis] | bytes[2 * axis + 1];
      // Gravity is what changes slowly, however the net hangs.
      int32_t& gravity = gravity_[axis];
      gravity = settling_ ? counts * SLOWNESS : gravity + counts - gravity / SLOWNESS;
      const int32_t acceleration = (counts - gravity / SLOWNESS) / 2;  // Halved, so that the sum fits.
      squared += static_cast<uint32_t>(acceleration * acceleration);
    }
    if (settling_) {
      --settling_;
    } else if (!any_bit) {
      works_ = false;  // Not even gravity: it lost power for a moment, and came back asleep.
    } else if (squared > peak_) {
      peak_ = squared;
    }
  }

  // The peak acceleration since the last call, squared, in units of 1/1024 g.
  uint32_t take_peak() {
    const uint32_t peak = peak_;
    peak_ = 0;
    return peak;
  }

 private:
  // Many modules sold as an MPU6050 hold an MPU6500 (0x70) or a clone (0x98), with its registers.
  static bool is_known(uint8_t identity) {
    return identity == 0x68 || identity == 0x70 || identity == 0x98;
  }

  static constexpr uint8_t ADDRESS = 0x68;
  static constexpr uint8_t ACCEL_CONFIG = 0x1C, ACCEL_XOUT = 0x3B, PWR_MGMT_1 = 0x6B, WHO_AM_I = 0x75;
  static constexpr uint8_t AWAKE = 0x01, RANGE_16_G = 0x18;
  static constexpr uint8_t SETTLING_SAMPLES = 100;
  static constexpr int32_t SLOWNESS = 256;

  bool works_ = false;
  uint8_t identity_ = 0, settling_ = 0;
  int32_t gravity_[3] = {};
  uint32_t peak_ = 0;
};
