#include <iostream>
#include <map>

#include "probe.hpp"

int main(int argc, char** argv) {
  const std::map<std::string, std::string (*)(const probe::Arguments&)> commands{
      {"syscall", probe::system_call},
      {"file", probe::file_operation},
      {"race", probe::race},
      {"random", probe::random_operations},
      {"storm", probe::signal_storm},
      {"without", probe::run_without},
      {"inject", probe::inject},
      {"memory", probe::search_memory},
      {"fuse-mount", probe::fuse_mount},
  };
  if (argc < 2 || !commands.contains(argv[1])) return 2;
  std::cout << commands.at(argv[1])({argv + 2, argv + argc});
}
