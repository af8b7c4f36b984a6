// The Mega 2560's timer and step pins.
#ifdef ARDUINO_ARCH_AVR

#include <Arduino.h>
#include <Wire.h>

#include "board.h"
#include "pins.h"

namespace board {

const uint8_t TICKS_PER_MS = 20;

void raise_steps(uint8_t axes) { PORTA |= axes; }

// A tick's own work keeps a pulse high for over 10 us.
void lower_steps_and_aim(uint8_t forward) {
  PORTA &= 0b11111000;
  PORTA = (PORTA & 0b11000000) | forward << AXES;
}

}  // namespace board

void start_ticking() {
  Wire.setWireTimeout(3000, true);  // By default a stuck bus would hang the main loop for good.
  TCCR1A = 0;
  TCCR1B = _BV(WGM12) | _BV(CS10);  // Count every clock cycle, and restart at OCR1A.
  OCR1A = F_CPU / 1000 / board::TICKS_PER_MS - 1;
  TCNT1 = 0;
  TIMSK1 = _BV(OCIE1A);
}

ISR(TIMER1_COMPA_vect) { on_tick(); }

#endif
