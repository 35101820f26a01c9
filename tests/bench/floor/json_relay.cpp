// cordon-floor-relay COMMAND... is the floor for calls: a relay that runs simdjson's first pass over each
// line, which finds the tokens and checks no grammar. It is a program apart, because loading simdjson would
// count against the start.

#include <simdjson.h>

#include "floor.hpp"

int main(int /*argc*/, char** argv) {
  using namespace cordon::floor;
  start_relay([](std::string_view line) {
    static simdjson::ondemand::parser parser;
    const auto error =
        parser.iterate(line.data(), line.size(), line.size() + simdjson::SIMDJSON_PADDING).error();
    require(error == simdjson::SUCCESS ? 0 : -1, simdjson::error_message(error));
  });
  const pid_t child = fork();
  if (child == 0) _exit(execvp(argv[1], argv + 1));
  exit_with(child);
}
