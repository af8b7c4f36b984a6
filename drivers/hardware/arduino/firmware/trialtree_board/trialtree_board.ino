// Trialtree's controller for three step-and-direction drives, a valve and a net's accelerometer.
// It builds for the Arduino Due and the Mega 2560. docs/firmware.md has the pins and the protocol.

#include "controller.h"

static Controller controller;

void on_tick() { controller.tick(); }

void setup() { board::begin(); }

void loop() { controller.loop(); }
