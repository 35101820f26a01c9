#pragma once

// These tests see the library as another program does: through its public headers alone.

#include <arpa/inet.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cordon/sandbox.hpp>
#include <filesystem>
#include <fstream>
#include <thread>

namespace cordon::test {

inline int exit_code(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

inline size_t entries_in(const char* folder) {
  return static_cast<size_t>(std::distance(std::filesystem::directory_iterator(folder), {}));
}

/// The threads beside the main one. ThreadSanitizer starts one of its own with the program's first.
inline size_t other_threads() {
#ifdef __SANITIZE_THREAD__
  constexpr size_t kPermanent = 2;
#else
  constexpr size_t kPermanent = 1;
#endif
  return entries_in("/proc/self/task") - kPermanent;
}

inline bool has_children() {
  siginfo_t info{};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

/// Empty at the end of the stream.
inline std::string read_line(int fd) {
  std::string line;
  for (char c = 0; TEMP_FAILURE_RETRY(read(fd, &c, 1)) == 1 && c != '\n';) line += c;
  return line;
}

/// A bash script, and pipes to talk to it.
class Script {
 public:
  explicit Script(const std::string& text)
      : command{{"bash", "--norc", "-c", "exec 2> /dev/null\n" + text}, {{"PATH", "/usr/bin:/bin"}}} {
    EXPECT_EQ(pipe2(input_.data(), O_CLOEXEC) | pipe2(output_.data(), O_CLOEXEC), 0);
    command.stdio = {input_[0], output_[1], output_[1]};
  }
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  ~Script() {
    for (const int fd : {input_[0], input_[1], output_[0], output_[1]}) close(fd);
  }

  void go_on() const { EXPECT_EQ(write(input_[1], "\n", 1), 1); }
  void end_input() { close(std::exchange(input_[1], -1)); }
  std::string line() {
    close(std::exchange(output_[1], -1));
    return read_line(output_[0]);
  }

  Command command;

 private:
  std::array<int, 2> input_{};
  std::array<int, 2> output_{};
};

/// A server on the host's loopback. The kernel completes connections to it, whether or not they are accepted.
class Listener {
 public:
  Listener() {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    EXPECT_TRUE(bind(socket_, generic, size) == 0 && listen(socket_, 16) == 0 &&
                getsockname(socket_, generic, &size) == 0);
    port = std::to_string(ntohs(address.sin_port));
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { close(socket_); }

  std::string name() const { return "localhost:" + port; }
  /// Connects as descriptor 3, and prints yes or no.
  std::string dial() const { return "exec 3<> /dev/tcp/127.0.0.1/" + port + " && echo yes || echo no\n"; }
  int accept_client() const { return accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC); }

  std::string port;

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

/// A home folder with a writable project. Every test must leave no process, thread or descriptor.
/// False when tests/integration/run has the tests run on the landlock back end.
inline bool has_namespaces() {
  return secure_getenv("CORDON_TEST_BACKEND") == nullptr;
}

class Library : public testing::Test {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_THREAD__
    std::thread([]{}).join();  // Starts the sanitizer's own thread, which other_threads leaves out.
#endif
    descriptors_ = entries_in("/proc/self/fd");
    ASSERT_NE(mkdtemp(home.data()), nullptr);
    policy.home = home;
    policy.working_directory = home + "/project";
    policy.filesystem.allow_write = {"."};
    std::filesystem::create_directory(policy.working_directory);
  }

  void TearDown() override {
    std::filesystem::remove_all(home);
    EXPECT_FALSE(has_children());
    // A thread that was joined can be listed a moment longer.
    for (int i = 0; i < 3000 && other_threads() > 0; ++i) usleep(10'000);
    EXPECT_EQ(other_threads(), 0U);
    EXPECT_EQ(entries_in("/proc/self/fd"), descriptors_);
  }

  int run(const std::string& text, SandboxEvents events = {}) const {
    return exit_code(Sandbox(policy, Script(text).command, std::move(events)).wait());
  }

  bool exists(const std::string& name) const {
    return std::filesystem::exists(home + "/" + name);
  }

  std::string home = "/var/tmp/cordon-test-XXXXXX";
  Policy policy;

 private:
  size_t descriptors_ = 0;
};

}  // namespace cordon::test
