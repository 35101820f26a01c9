// cordon-floor-relay COMMAND... is the floor for calls: a relay that finds the tokens of each line, which is
// less than a check of its JSON. It is a program apart, because loading simdjson would count against the
// start.

#include <simdjson.h>
#include <sys/wait.h>

#include "floor.hpp"

int main(int /*argc*/, char** argv) {
  using namespace cordon::floor;
  start_relay([](std::string& line) {
    static simdjson::ondemand::parser parser;
    line.reserve(line.size() + simdjson::SIMDJSON_PADDING);
    const auto error = parser.iterate(line.data(), line.size(), line.capacity()).error();
    require(error == simdjson::SUCCESS ? 0 : -1, simdjson::error_message(error));
  });
  if (fork() == 0) _exit(execvp(argv[1], argv + 1));
  int status = -1;
  wait(&status);
  _exit(status == 0 ? 0 : 1);
}
