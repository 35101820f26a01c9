// The two ends of each measurement, cheap enough to leave the time to what stands between them.
//
//   server                          an MCP server whose one tool echoes its text
//   client pipes|sockets COMMAND... starts a server, prints its id and the time to its first reply, and then
//                                   the time for each line of input: "KIND BYTES IN-FLIGHT ROUNDS"
//   time COMMAND...                 prints how long a command took
//   save COUNT                      writes that many files, each under another name first, as editors do
//   sink PORT                       takes TCP connections, and closes each after its end
//   pour ADDRESS PORT COUNT BYTES   sends BYTES over each of COUNT open connections, and prints the time
//
// Times are in milliseconds.

#include <arpa/inet.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kChunk = size_t{256} << 10;
constexpr std::string_view kStart = R"({"jsonrpc":"2.0","id":)";
constexpr std::string_view kCall = R"(,"method":"tools/call","params":{"name":"echo","arguments":{"text":")";
constexpr std::string_view kCallEnd = "\"}}}\n";
constexpr std::string_view kResult = R"(,"result":{"content":[{"type":"text","text":")";
constexpr std::string_view kResultEnd = "\"}]}}\n";
constexpr std::string_view kInitialize =
    R"({"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25",)"
    R"("capabilities":{},"clientInfo":{"name":"bench","version":"1"}}})"
    "\n";
constexpr std::string_view kInitialized =
    R"({"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},)"
    R"("serverInfo":{"name":"echo","version":"1"}}})"
    "\n";

void require(bool condition, const char* problem) {
  if (!condition) throw std::runtime_error(problem);
}

double since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

void put(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    require(count > 0, "a write failed");
    bytes.remove_prefix(static_cast<size_t>(count));
  }
}

/// Keeps its buffer, so that a large line costs page faults only once.
class Lines {
 public:
  explicit Lines(int fd) : fd_(fd) {}

  /// With its newline. Empty at the end.
  std::string_view next() {
    for (size_t searched = 0;;) {
      const std::string_view unread(buffer_.data() + start_, end_ - start_);
      if (const size_t newline = unread.find('\n', searched); newline != std::string_view::npos) {
        start_ += newline + 1;
        return unread.substr(0, newline + 1);
      }
      searched = unread.size();
      if (start_ > 0) std::memmove(buffer_.data(), unread.data(), unread.size());
      start_ = 0;
      end_ = unread.size();
      if (buffer_.size() < 2 * end_) buffer_.resize(4 * end_);
      const ssize_t count = read(fd_, buffer_.data() + end_, buffer_.size() - end_);
      if (count <= 0) return {};
      end_ += static_cast<size_t>(count);
    }
  }

 private:
  int fd_;
  std::string buffer_ = std::string(4096, '\0');
  size_t start_ = 0;
  size_t end_ = 0;
};

void serve() {
  Lines input(STDIN_FILENO);
  std::string reply;
  for (std::string_view line = input.next(); !line.empty(); line = input.next()) {
    if (line == kInitialize) {
      put(STDOUT_FILENO, kInitialized);
      continue;
    }
    const size_t after_id = line.find(kCall);
    require(after_id != std::string_view::npos, "an unknown request");
    line.remove_suffix(kCallEnd.size());
    reply.assign(line.substr(0, after_id)).append(kResult).append(line.substr(after_id + kCall.size()));
    put(STDOUT_FILENO, reply.append(kResultEnd));
  }
}

pid_t start(char** command, int input, int output) {
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, output, STDOUT_FILENO);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, command[0], &streams, nullptr, command, environ);
  posix_spawn_file_actions_destroy(&streams);
  require(error == 0, "cannot start the command");
  return pid;
}

void await_success(pid_t pid) {
  int status = -1;
  waitpid(pid, &status, 0);
  require(status == 0, "the command failed");
}

/// What goes between a string's quotes: "plain" like base64, "escaped" like source code, or "structured",
/// which leaves the string for an array of small objects.
std::string make_text(std::string_view kind, size_t size) {
  const bool structured = kind == "structured";
  const std::string_view piece = structured ? R"({"id":12345,"name":"alpha","ok":true},)"
                                 : kind == "escaped"
                                     ? R"(  const name = read(\"settings\", options) ?? fallback(name);\n)"
                                     : "x";
  const std::string_view end = structured ? R"({}],"rest":")" : "";
  std::string text = structured ? R"(","rows":[)" : "";
  while (text.size() + piece.size() + end.size() <= size) text += piece;
  text += end;
  text.resize(size, 'x');
  return text;
}

/// The median time of a round, in which all requests are written and all replies read.
double time_calls(int to_server, Lines& from_server, const std::string& text, size_t in_flight,
                  size_t rounds) {
  std::string requests;
  std::string expected;
  for (size_t id = 1; id <= in_flight; ++id) {
    requests.append(kStart).append(std::to_string(id)).append(kCall).append(text).append(kCallEnd);
    expected.append(kStart).append(std::to_string(id)).append(kResult).append(text).append(kResultEnd);
  }
  std::vector<double> times;
  while (times.size() < rounds) {
    const auto begun = Clock::now();
    std::jthread writer;
    if (in_flight > 1) writer = std::jthread([&] { put(to_server, requests); });
    if (in_flight == 1) put(to_server, requests);
    for (std::string_view due = expected; !due.empty();) {
      const std::string_view reply = from_server.next();
      if (reply.size() == due.size()) times.push_back(since(begun));
      require(!reply.empty() && due.starts_with(reply), "a reply is not the one that was due");
      due.remove_prefix(reply.size());
    }
  }
  std::sort(times.begin(), times.end());
  return times.at(times.size() / 2);
}

void be_client(bool over_sockets, char** command) {
  std::array<int, 2> input{};
  std::array<int, 2> output{};
  for (int* ends : {input.data(), output.data()}) {
    require((over_sockets ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                          : pipe2(ends, O_CLOEXEC)) == 0,
            "cannot make the streams");
  }
  Lines replies(output[0]);
  const auto begun = Clock::now();
  const pid_t pid = start(command, input[0], output[1]);
  close(input[0]);
  close(output[1]);
  put(input[1], kInitialize);
  require(replies.next().find("\"serverInfo\"") != std::string_view::npos, "the server did not answer");
  std::cout << since(begun) << ' ' << pid << '\n' << std::flush;

  std::string kind;
  for (size_t size = 0, in_flight = 0, rounds = 0; std::cin >> kind >> size >> in_flight >> rounds;) {
    const size_t envelope = kStart.size() + 1 + kCall.size() + kCallEnd.size();
    const std::string text = make_text(kind, size - std::min(size, envelope));
    std::cout << time_calls(input[1], replies, text, in_flight, rounds) << '\n' << std::flush;
  }
  close(input[1]);
  await_success(pid);
}

void time_command(char** command) {
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  const auto begun = Clock::now();
  await_success(start(command, nothing, nothing));
  std::cout << since(begun) << '\n';
}

void save_files(size_t count) {
  const std::string text(1000, 'x');
  for (size_t number = 0; number < count; ++number) {
    const int file = open("draft.tmp", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    put(file, text);
    require(close(file) == 0 && rename("draft.tmp", ("note-" + std::to_string(number)).c_str()) == 0,
            "cannot save");
  }
}

/// `attach` is `bind` or `connect`.
int open_socket(decltype(connect) attach, const char* host, const char* port) {
  const sockaddr_in address{
      AF_INET, htons(static_cast<std::uint16_t>(std::stoi(port))), {inet_addr(host)}, {}};
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  require(attach(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
          "cannot use the address");
  return fd;
}

void sink(const char* port) {
  const int listener = open_socket(bind, "0.0.0.0", port);
  require(listen(listener, SOMAXCONN) == 0, "cannot listen");
  const int waiting = epoll_create1(0);
  const auto watch = [&](int fd) {
    epoll_event interest{EPOLLIN, {.fd = fd}};
    require(epoll_ctl(waiting, EPOLL_CTL_ADD, fd, &interest) == 0, "cannot watch a socket");
  };
  watch(listener);
  std::cout << "listening\n" << std::flush;
  std::string buffer(kChunk, '\0');
  for (epoll_event event{}; epoll_wait(waiting, &event, 1, -1) == 1;) {
    if (event.data.fd == listener) {
      watch(accept(listener, nullptr, nullptr));
    } else if (read(event.data.fd, buffer.data(), buffer.size()) <= 0) {
      close(event.data.fd);
    }
  }
}

/// Then waits for the end of its input, so that the memory of whatever carried the bytes can be read.
void pour(const char* host, const char* port, size_t count, size_t bytes) {
  std::string buffer(kChunk, 'x');
  const auto begun = Clock::now();
  std::vector<int> connections(count);
  for (int& fd : connections) fd = open_socket(connect, host, port);
  for (const int fd : connections) {
    for (size_t sent = 0; sent < bytes; sent += kChunk)
      put(fd, std::string_view(buffer).substr(0, bytes - sent));
  }
  for (const int fd : connections) shutdown(fd, SHUT_WR);
  for (const int fd : connections) require(read(fd, buffer.data(), 1) == 0, "a connection was cut");
  std::cout << since(begun) << '\n' << std::flush;
  std::cin.get();
}

void run(int argc, char** argv) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  const std::string_view role = argc > 1 ? argv[1] : "";
  if (role == "sink" || role == "pour") setrlimit(RLIMIT_NOFILE, &files);
  if (role == "server") return serve();
  if (role == "client" && argc > 3) return be_client(std::string_view(argv[2]) == "sockets", argv + 3);
  if (role == "time" && argc > 2) return time_command(argv + 2);
  if (role == "save" && argc == 3) return save_files(std::stoul(argv[2]));
  if (role == "sink" && argc == 3) return sink(argv[2]);
  require(role == "pour" && argc == 6, "the usage is at the top of tests/bench/driver.cpp");
  pour(argv[2], argv[3], std::stoul(argv[4]), std::stoul(argv[5]));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run(argc, argv);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "cordon-bench: " << error.what() << '\n';
    return 1;
  }
}
