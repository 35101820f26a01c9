#include "gateway/cli/program.hpp"

int main(int argc, char** argv) {
  return cordon::run_program(argc, argv);
}
