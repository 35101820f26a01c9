// The program that runs as PID 1 of each sandbox. The build embeds it in the library (see
// embedded_programs.cpp), so it is never installed.

#include "sandbox/linux/init/init.hpp"

int main() {
  cordon::run_init();
}
