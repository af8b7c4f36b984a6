// The Due's timer and step pins. No test builds or runs this file.
#ifdef ARDUINO_ARCH_SAM

#include <Arduino.h>

#include "board.h"
#include "pins.h"

static bool pulsing = false;

// digitalWrite is too slow for a tick.
static void write_pins(uint8_t first, uint8_t bits) {
  for (uint8_t axis = 0; axis < AXES; ++axis) {
    const PinDescription& pin = g_APinDescription[first + axis];
    if (bits >> axis & 1) {
      pin.pPort->PIO_SODR = pin.ulPin;
    } else {
      pin.pPort->PIO_CODR = pin.ulPin;
    }
  }
}

namespace board {

const uint8_t TICKS_PER_MS = 50;

void raise_steps(uint8_t axes) {
  pulsing = axes != 0;
  write_pins(FIRST_STEP_PIN, axes);
}

void lower_steps_and_aim(uint8_t forward) {
  if (pulsing) delayMicroseconds(3);  // Here a tick's own work may be shorter than a pulse must be.
  write_pins(FIRST_STEP_PIN, 0);
  write_pins(FIRST_DIRECTION_PIN, forward);
}

}  // namespace board

void start_ticking() {
  pmc_set_writeprotect(false);
  pmc_enable_periph_clk(ID_TC3);
  TC_Configure(TC1, 0, TC_CMR_WAVE | TC_CMR_WAVSEL_UP_RC | TC_CMR_TCCLKS_TIMER_CLOCK1);
  TC_SetRC(TC1, 0, VARIANT_MCK / 2 / 1000 / board::TICKS_PER_MS);
  TC1->TC_CHANNEL[0].TC_IER = TC_IER_CPCS;
  NVIC_EnableIRQ(TC3_IRQn);
  TC_Start(TC1, 0);
}

void TC3_Handler() {
  TC_GetStatus(TC1, 0);  // Reading it clears the interrupt.
  on_tick();
}

#endif
