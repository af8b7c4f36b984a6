// Frames on the serial line: a payload and its CRC-32, escaped and delimited as in SLIP.
#pragma once

#include <string.h>

#include "board.h"

class Framing {
 public:
  // The length of the payload that this byte completes, or 0.
  uint8_t take(uint8_t byte) {
    if (byte == END) {
      const uint8_t length = length_;
      length_ = 0;
      escaped_ = false;
      if (length <= CRC_BYTES || length > sizeof payload) return 0;
      uint32_t sent;
      memcpy(&sent, payload + length - CRC_BYTES, CRC_BYTES);
      return sent == crc32(payload, length - CRC_BYTES) ? length - CRC_BYTES : 0;
    }
    if (byte == ESCAPE) {
      escaped_ = true;
      return 0;
    }
    if (escaped_) byte = byte == ESCAPED_END ? END : ESCAPE;
    escaped_ = false;
    if (length_ < sizeof payload) payload[length_] = byte;
    if (length_ <= sizeof payload) ++length_;  // One beyond marks a frame that is too long.
    return 0;
  }

  static void send(const void* data, uint8_t length) {
    const uint32_t crc = crc32(static_cast<const uint8_t*>(data), length);
    board::send(END);
    send_escaped(data, length);
    send_escaped(&crc, CRC_BYTES);
    board::send(END);
  }

  uint8_t payload[32] = {};

 private:
  static constexpr uint8_t END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD;
  static constexpr uint8_t CRC_BYTES = 4;

  static uint32_t crc32(const uint8_t* data, uint8_t length) {
    uint32_t crc = 0xFFFFFFFF;
    while (length--) {
      crc ^= *data++;
      for (uint8_t bit = 0; bit < 8; ++bit) crc = crc & 1 ? crc >> 1 ^ 0xEDB88320 : crc >> 1;
    }
    return ~crc;
  }

  static void send_escaped(const void* data, uint8_t length) {
    for (const uint8_t* byte = static_cast<const uint8_t*>(data); length--; ++byte) {
      if (*byte == END || *byte == ESCAPE) {
        board::send(ESCAPE);
        board::send(*byte == END ? ESCAPED_END : ESCAPED_ESCAPE);
      } else {
        board::send(*byte);
      }
    }
  }

  uint8_t length_ = 0;
  bool escaped_ = false;
};
