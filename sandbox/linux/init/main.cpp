// The program that runs each sandbox. The build embeds it in the library (see embedded_programs.cpp), so it
// is never installed.

#include "sandbox/linux/init/init.hpp"

int main(int argc, char** /*argv*/) {
  // See `HelperProcess`.
  cordon::run_init(/*has_namespaces=*/argc == 1);
}
