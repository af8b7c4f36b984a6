// The compiled sketch on an emulated Mega 2560, watched at its pins. Its ELF is the third argument.
// A fourth is a bootloader's hex file. The board then resets into it when its port is opened.
#include <avr_ioport.h>
#include <avr_twi.h>
#include <avr_uart.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <sim_hex.h>

#include "bench.h"

static avr_t* avr;
static Bench* bench;
static bool uart_has_room = false;

static avr_irq_t* pin(char port, int bit) {
  return avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(port), bit);
}
static avr_irq_t* uart(int line) { return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), line); }
static avr_irq_t* twi(int line) { return avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), line); }

// Port A is pins 22 to 29: three steps, three directions, the valve and the motors.
static void on_output(avr_irq_t*, uint32_t level, void* which) {
  static bool levels[8];
  const int bit = reinterpret_cast<intptr_t>(which);
  if (levels[bit] == static_cast<bool>(level & 1)) return;
  levels[bit] = level & 1;
  bench->time = avr->cycle / 16e6;
  if (bit < 3 && levels[bit]) bench->note(Bench::STEP, bit, levels[bit + 3] ? 1 : -1);
  if (bit == 6) bench->valve(levels[bit]);
  if (bit == 7) bench->note(Bench::MOTORS, levels[bit]);
}

static void on_i2c(avr_irq_t*, uint32_t value, void*) {
  static uint8_t address, index;
  static bool selected, wants_index;
  avr_twi_msg_irq_t message;
  message.u.v = value;
  const auto answer = [](uint8_t kind, uint8_t data) {
    avr_raise_irq(twi(TWI_IRQ_INPUT), avr_twi_irq_msg(kind, address, data));
  };
  if (message.u.twi.msg & TWI_COND_STOP) selected = false;
  if (message.u.twi.msg & TWI_COND_START) {
    address = message.u.twi.addr;
    selected = wants_index = bench->sensor && address >> 1 == 0x68;
    if (selected) answer(TWI_COND_ACK, 1);
  }
  if (selected && message.u.twi.msg & TWI_COND_WRITE) {
    if (wants_index) index = message.u.twi.data; else bench->write_register(index++, message.u.twi.data);
    wants_index = false;
    answer(TWI_COND_ACK, 1);
  }
  if (selected && message.u.twi.msg & TWI_COND_READ) answer(TWI_COND_READ, bench->read_register(index++));
}

static void quieten_uart() {
  uint32_t flags = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
}

// As the Mega's fuses have it: a reset starts the bootloader.
static void burn_bootloader(const char* path) {
  uint32_t size, start;
  uint8_t* code = read_ihex_file(path, &size, &start);
  if (!code) exit(1);
  avr_loadcode(avr, code, size, start);
  avr->pc = avr->reset_pc = start;
  avr->codeend = avr->flashend;
}

int main(int count, char** arguments) {
  elf_firmware_t firmware = {};
  if (elf_read_firmware(arguments[3], &firmware)) return 1;
  avr = avr_make_mcu_by_name("atmega2560");
  avr_init(avr);
  firmware.frequency = 16000000;
  avr_load_firmware(avr, &firmware);
  quieten_uart();
  if (count > 4) burn_bootloader(arguments[4]);
  bench = new Bench(arguments[1], arguments[2]);
  bench->resets_on_open = count > 4;
  for (intptr_t bit = 0; bit < 8; ++bit) {
    avr_irq_register_notify(pin('A', bit), on_output, reinterpret_cast<void*>(bit));
  }
  const auto listen = [](avr_irq_t* line, avr_irq_notify_t call) { avr_irq_register_notify(line, call, nullptr); };
  listen(twi(TWI_IRQ_OUTPUT), on_i2c);
  listen(uart(UART_IRQ_OUTPUT), [](avr_irq_t*, uint32_t byte, void*) { bench->send(byte); });
  listen(uart(UART_IRQ_OUT_XON), [](avr_irq_t*, uint32_t, void*) { uart_has_room = true; });
  listen(uart(UART_IRQ_OUT_XOFF), [](avr_irq_t*, uint32_t, void*) { uart_has_room = false; });
  for (;;) {
    for (const uint64_t until = avr->cycle + 400; avr->cycle < until;) {
      if (avr_run(avr) >= cpu_Done) return 1;
    }
    bench->time = avr->cycle / 16e6;
    bench->in_bootloader = avr->reset_pc && avr->pc >= avr->reset_pc;
    bench->keep_up();
    if (bench->wants_reset) {
      avr_reset(avr);
      quieten_uart();
      // A reset clears the inputs, and simavr passes on a level only when it changes.
      for (int bit = 0; bit < 3; ++bit) avr_raise_irq(pin('C', bit), 0);
      bench->wants_reset = uart_has_room = false;
    }
    // Pins 37, 36 and 35, each pulled low by its contact.
    avr_raise_irq(pin('C', 0), bench->alarm);
    avr_raise_irq(pin('C', 1), !bench->fingers_open);
    avr_raise_irq(pin('C', 2), !bench->holding());
    for (; uart_has_room && !bench->incoming.empty(); bench->incoming.pop_front()) {
      avr_raise_irq(uart(UART_IRQ_INPUT), bench->incoming.front());
    }
  }
}
