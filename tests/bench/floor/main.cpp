// The least that Cordon's rules cost. cordon-floor PART... -- COMMAND... surveys the host and does the named
// parts, in the fewest system calls. It reads no profile, has no rules and refuses nothing, so it is no
// sandbox.
//
//   namespaces  makes all but the network's, mounts, and starts this program again as their confined init
//   network     makes that one too
//   files       stops the file calls that Cordon sees, looks their paths up, and makes each new file itself
//   opens       like `files`, but it sees lstat too and makes every open, as the landlock back end must
//   relay       stands between the command and its client

#include <future>
#include <set>
#include <string_view>
#include <thread>

#include "floor.hpp"

int main(int /*argc*/, char** argv) {
  using namespace cordon::floor;
  std::set<std::string_view> parts;
  char** command = argv + 1;
  while (*command != std::string_view("--")) parts.insert(*command++);
  ++command;
  if (getpid() == 1) {
    confine_init();
  } else if (parts.contains("namespaces")) {
    enter_namespaces(parts.contains("network"));
    require(execv("/proc/self/exe", argv), "start init");
  } else {
    survey();
  }
  if (parts.contains("relay")) start_relay([](std::string_view /*line*/) {});
  const bool makes_all_opens = parts.contains("opens");
  std::promise<int> listener;
  std::jthread starter([&] {
    listener.set_value(makes_all_opens || parts.contains("files") ? listen_to_file_calls(makes_all_opens)
                                                                  : -1);
    if (getpid() == 1) wait_for_survey();
    const pid_t child = fork();
    if (child == 0) _exit(execvp(*command, command));
    exit_with(child);
  });
  if (const int fd = listener.get_future().get(); fd >= 0) answer_calls(fd, makes_all_opens);
}
