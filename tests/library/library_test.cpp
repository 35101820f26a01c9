#include <sys/syscall.h>

#include <atomic>
#include <clocale>
#include <csignal>
#include <future>

#include "support.hpp"

namespace cordon::test {
namespace {

using namespace std::chrono_literals;

constexpr int kKilled = 128 + SIGKILL;

// One sandbox

TEST_F(Library, RunsUnderThePolicyWithTheGivenStreams) {
  Script script("read; echo \"$WORD ${HOME-unset}\"; true > granted; true > ../outside; exit 7");
  script.command.environment["WORD"] = "hello";
  Sandbox sandbox(policy, script.command);
  EXPECT_EQ(sandbox.wait_for(1ms), std::nullopt);
  script.go_on();
  EXPECT_EQ(script.line(), "hello unset");
  EXPECT_EQ(exit_code(sandbox.wait()), 7);
  EXPECT_EQ(sandbox.wait_for(std::chrono::milliseconds::max()), sandbox.wait());
  EXPECT_TRUE(exists("project/granted"));
  EXPECT_FALSE(exists("outside"));
  const std::vector<Violation> violations = sandbox.recent_violations();
  ASSERT_EQ(violations.size(), 1U);
  EXPECT_EQ(violations[0].kind, ViolationKind::file_write);
  EXPECT_EQ(violations[0].target, home + "/outside");

  policy.filesystem.allow_write = {"~"};
  EXPECT_EQ(run("true > ../outside"), 0);
}

TEST_F(Library, TakesTheProcessesFoldersWhereThePolicyNamesNone) {
  std::filesystem::current_path(policy.working_directory);
  setenv("HOME", home.c_str(), 1);
  policy = {};
  policy.filesystem.allow_write = {"~/project"};
  EXPECT_EQ(run("true > here"), 0);
  EXPECT_TRUE(exists("project/here"));
  std::filesystem::current_path("/");
}

TEST_F(Library, RefusesBadInputBeforeAnythingRuns) {
  const Script script("true > ran");
  const auto failure = [&](const std::function<void(Policy&, Command&)>& spoil) {
    Policy bad_policy = policy;
    Command bad_command = script.command;
    spoil(bad_policy, bad_command);
    try {
      Sandbox(bad_policy, bad_command).wait();
    } catch (const Error& error) {
      return std::to_string(error.status()) + " " + error.what();
    }
    return std::string();
  };
  const std::string nul("a\0b", 3);
  EXPECT_EQ(failure([](auto&, auto& c) { c.arguments = {}; }), "125 no command to run");
  EXPECT_EQ(failure([](auto&, auto& c) { c.arguments = {"absent"}; }), "127 absent: command not found");
  EXPECT_EQ(failure([&](auto&, auto& c) { c.arguments.push_back(nul); }), "125 an argument holds a NUL byte");
  EXPECT_EQ(failure([](auto&, auto& c) { c.environment["A=B"]; }), "125 the name of a variable holds '='");
  EXPECT_EQ(failure([](auto&, auto& c) { c.stdio[1] = -1; }), "125 descriptor -1 is not open");
  EXPECT_EQ(failure([&](auto& p, auto&) { p.filesystem.deny_read = {nul}; }),
            "125 a path rule holds a NUL byte");
  EXPECT_EQ(failure([](auto& p, auto&) { p.filesystem.allow_write = {""}; }), "125 a path rule is empty");
  EXPECT_EQ(failure([](auto& p, auto&) { p.home = "me"; }),
            "125 the home folder must be an absolute path, and is \"me\"");
  EXPECT_FALSE(exists("project/ran"));
}

TEST_F(Library, SignalsAndKills) {
  Script script("trap 'echo caught' USR1; sleep 999 & echo ready; while true; do wait; done");
  Sandbox sandbox(policy, script.command);
  EXPECT_EQ(script.line(), "ready");
  sandbox.signal_command(SIGUSR1);
  EXPECT_EQ(script.line(), "caught");
  sandbox.kill();
  EXPECT_EQ(exit_code(sandbox.wait()), kKilled);
  EXPECT_EQ(script.line(), "");
  sandbox.kill();
  sandbox.set_hosts({});
  EXPECT_EQ(exit_code(sandbox.wait()), kKilled);
}

TEST_F(Library, DestructionEndsEveryProcess) {
  const Listener server;
  policy.network.hosts.allowed = {HostPattern::parse(server.name())};
  Script script("setsid sleep 999 & " + server.dial() + "sleep 999");
  {
    const Sandbox sandbox(policy, script.command);
    EXPECT_EQ(script.line(), "yes");
    EXPECT_TRUE(has_children());
  }
  EXPECT_FALSE(has_children());
  EXPECT_EQ(script.line(), "");
}

TEST_F(Library, KeepsTheLastViolations) {
  Script script("for i in {1..130}; do true > ../$i; done; echo done; read");
  std::atomic<size_t> heard = 0;
  Sandbox sandbox(policy, script.command, {.violation = [&](const Violation&) { ++heard; }});
  EXPECT_EQ(script.line(), "done");
  sandbox.deliver_violations();
  EXPECT_EQ(heard, 130U);
  EXPECT_EQ(sandbox.violation_count(), 130U);
  const std::vector<Violation> recent = sandbox.recent_violations();
  ASSERT_EQ(recent.size(), Sandbox::kRecentViolations);
  EXPECT_EQ(recent.front().target, home + "/31");
  EXPECT_EQ(recent.back().target, home + "/130");
}

// The network

TEST_F(Library, UpdatesTheNetworkRules) {
  const Listener server;
  Script script(server.dial() + "read\n" + server.dial() + "read <&3; echo closed\n" + server.dial());
  Sandbox sandbox(policy, script.command);
  EXPECT_EQ(script.line(), "no");
  sandbox.set_hosts({{HostPattern::parse(server.name())}, {}});
  script.go_on();
  EXPECT_EQ(script.line(), "yes");
  sandbox.set_hosts({}, true);
  EXPECT_EQ(script.line(), "closed");
  EXPECT_EQ(script.line(), "no");
}

TEST_F(Library, AsksAboutUnlistedHosts) {
  const std::array<Listener, 5> servers;
  const auto& [allowed, refused, dropped, later, denied] = servers;
  policy.network.hosts.denied = {HostPattern::parse(denied.name())};
  std::promise<std::function<void(bool)>> held;
  std::vector<std::string> asked;
  SandboxEvents events;
  events.ask = [&](const Destination& to, const std::function<void(bool)>& answer) {
    asked.push_back(to.text());
    if (asked.size() <= 2) answer(asked.size() == 1);
    if (asked.size() == 2) answer(true);  // Only the first answer counts.
    if (asked.size() == 4) held.set_value(answer);
  };
  Script script(allowed.dial() + refused.dial() + dropped.dial() + later.dial() + denied.dial());
  Sandbox sandbox(policy, script.command, events);
  held.get_future().get()(true);
  for (const char* outcome : {"yes", "no", "no", "yes", "no"}) EXPECT_EQ(script.line(), outcome);
  sandbox.wait();
  EXPECT_EQ(asked, (std::vector{allowed.name(), refused.name(), dropped.name(), later.name()}));
  EXPECT_EQ(sandbox.violation_count(), 3U);
}

TEST_F(Library, AnAnswerMayOutliveTheSandbox) {
  const Listener server;
  std::promise<std::function<void(bool)>> held;
  std::function<void(bool)> answer;
  Script script(server.dial());
  {
    const Sandbox sandbox(policy, script.command, {.ask = [&](auto&, auto given) { held.set_value(given); }});
    answer = held.get_future().get();
  }
  answer(true);
  // The broker dies a moment before the command, which may see its call fail.
  const std::string said = script.line();
  EXPECT_TRUE(said.empty() || said == "no") << said;
}

// Callbacks, on the sandbox's thread and on the caller's loop

class Callbacks : public Library, public testing::WithParamInterface<bool> {
 protected:
  /// The script goes on only when `sandbox` is set.
  void start(const std::string& text, const SandboxEvents& events) {
    script.emplace("read\n" + text);
    sandbox = GetParam() ? std::make_unique<Sandbox>(loop.emplace(), policy, script->command, events)
                         : std::make_unique<Sandbox>(policy, script->command, events);
  }

  int finish() {
    Sandbox& running = *sandbox;
    script->go_on();
    return exit_code(running.wait());
  }

  void TearDown() override {
    sandbox.reset();
    script.reset();
    loop.reset();
    Library::TearDown();
  }

  std::optional<Loop> loop;
  std::optional<Script> script;
  std::unique_ptr<Sandbox> sandbox;
};

INSTANTIATE_TEST_SUITE_P(Library, Callbacks, testing::Bool(),
                         [](const auto& info) { return info.param ? "OnLoop" : "OnThread"; });

TEST_P(Callbacks, MayCallBack) {
  SandboxEvents events;
  events.notice = events.debug = nullptr;
  events.violation = [&](const Violation& violation) {
    sandbox->deliver_violations();
    sandbox->set_hosts({});
    EXPECT_EQ(sandbox->recent_violations().back().target, violation.target);
    EXPECT_THROW(sandbox->wait(), Error);
    sandbox->kill();
  };
  start("true > ../outside; sleep 999", events);
  EXPECT_EQ(finish(), kKilled);
}

TEST_P(Callbacks, MayDestroyTheSandbox) {
  std::promise<void> started;
  std::promise<void> destroyed;
  SandboxEvents events;
  events.violation = [&](const Violation&) {
    // The script's `read` gives this order too, but ThreadSanitizer cannot see into another process.
    started.get_future().wait();
    sandbox.reset();
    if (loop) loop->post([&] { loop->post([&] { loop->stop(); }); });
    destroyed.set_value();
  };
  events.exit = [](int) { ADD_FAILURE() << "a callback came after destruction"; };
  start("true > ../one; true > ../two; sleep 999", events);
  started.set_value();
  script->go_on();
  if (loop) loop->run();
  destroyed.get_future().wait();
  EXPECT_EQ(script->line(), "");
  while (other_threads() > 0) usleep(1000);
}

TEST_P(Callbacks, ThatThrowEndTheSandbox) {
  start("true > ../outside; sleep 999", {.violation = [](const Violation&) { throw std::range_error(""); }});
  EXPECT_THROW(finish(), std::range_error);
  EXPECT_EQ(script->line(), "");
}

TEST_P(Callbacks, ThatThrowAllowNoHost) {
  const Listener server;
  start(server.dial(), {.ask = [](auto&&...) { throw std::range_error(""); }});
  EXPECT_THROW(finish(), std::range_error);
  EXPECT_NE(script->line(), "yes");
}

TEST_P(Callbacks, ThatThrowAtANoticeStopTheLaunch) {
  policy.sockets.allow_all = true;
  EXPECT_THROW(start("", {.notice = [](const std::string&) { throw std::range_error(""); }}),
               std::range_error);
}

// Several sandboxes

TEST_F(Library, OneLoopServesSeveralWithoutAThread) {
  Loop loop;
  std::vector<int> codes;
  SandboxEvents events;
  events.exit = [&](int status) {
    codes.push_back(exit_code(status));
    loop.stop();
  };
  Script first("read; true > ../first; exit 1");
  Script second("read; exit 2");
  Sandbox one(loop, policy, first.command, events);
  Sandbox two(loop, policy, second.command, events);
  EXPECT_EQ(one.wait_for(1ms), std::nullopt);
  EXPECT_EQ(other_threads(), 0U);
  for (Script* script : {&second, &first}) {
    loop.post([script] { script->go_on(); });
    loop.run();
  }
  EXPECT_EQ(codes, (std::vector{2, 1}));
  EXPECT_EQ(one.violation_count(), 1U);
  EXPECT_EQ(two.violation_count(), 0U);
}

TEST_F(Library, NoSandboxHoldsAnothersDescriptors) {
  const int inheritable = fcntl(STDERR_FILENO, F_DUPFD, 50);
  Script first("cat; echo ended");
  Sandbox one(policy, first.command);
  Script second("cd /proc/self/fd; echo *; sleep 999");
  const Sandbox two(policy, second.command);
  EXPECT_EQ(second.line(), "0 1 2 3");  // The last is the listing's own.
  first.end_input();
  EXPECT_EQ(first.line(), "ended");
  EXPECT_EQ(first.line(), "");
  EXPECT_EQ(one.wait(), 0);
  close(inheritable);
}

// What the program does meanwhile

TEST_F(Library, StartsWhileOtherThreadsHoldLocks) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "GCC 12's sanitizer does not release its allocator's locks in a fork";
#endif
  policy.filesystem.deny_write = {"*.k?y"};
  std::vector<std::jthread> busy;
  busy.emplace_back([](const std::stop_token& stop) {
    for (size_t i = 0; !stop.stop_requested(); ++i) EXPECT_EQ(std::string(2000 + i % 9000, 'x').back(), 'x');
  });
  busy.emplace_back([](const std::stop_token& stop) {
    while (!stop.stop_requested()) freelocale(newlocale(LC_ALL_MASK, "C.UTF-8", nullptr));
  });
  std::array<std::jthread, 4> starters;
  for (std::jthread& thread : starters) {
    thread = std::jthread([&] {
      for (int round = 0; round < 6; ++round) {
        EXPECT_EQ(run("true > é && ! true > é.key"), 0);
        EXPECT_THROW(Sandbox(policy, {{"/etc/passwd"}}), Error);
      }
    });
  }
}

TEST_F(Library, OutlivesTheThreadThatStartedIt) {
  Script script("read; exit 3");
  Loop loop;
  std::optional<Sandbox> sandbox;
  std::thread([&] { sandbox.emplace(loop, policy, script.command); }).join();
  script.go_on();
  EXPECT_EQ(exit_code(sandbox->wait()), 3);
}

TEST_F(Library, ManyThreadsMayUseOne) {
  Script script("while true; do true > ../outside; done");
  Sandbox sandbox(policy, script.command);
  std::array<std::jthread, 4> users;
  for (std::jthread& thread : users) {
    thread = std::jthread([&] {
      while (sandbox.violation_count() < 200) {
        sandbox.set_hosts({});
        sandbox.deliver_violations();
        EXPECT_LE(sandbox.recent_violations().size(), Sandbox::kRecentViolations);
      }
      sandbox.kill();
      EXPECT_EQ(exit_code(sandbox.wait()), kKilled);
    });
  }
}

TEST_F(Library, WorksWhoeverReapsChildren) {
  policy.enable_weaker_nested_sandbox = true;  // Which is tried in a child.
  const auto reap = [](int) {
    const int saved = errno;
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    errno = saved;
  };
  for (const sighandler_t handler : {SIG_IGN, +reap}) {
    signal(SIGCHLD, handler);
    EXPECT_EQ(
        run("exit 5", {.notice = [](const std::string& text) { EXPECT_FALSE(has_namespaces()) << text; }}),
        5);
    Loop loop;
    EXPECT_EQ(exit_code(Sandbox(loop, policy, Script("exit 6").command).wait()), 6);
  }
  signal(SIGCHLD, SIG_DFL);
}

TEST_F(Library, InitKeepsNoSignalHandlerAndTheThreadTakesNoSignal) {
  signal(SIGUSR2, [](int) { ADD_FAILURE() << "the sandbox's thread took the program's signal"; });
  Script script("mask=$(sed -n 's/^SigCgt:\\s*//p' /proc/1/status); echo $((0x$mask >> " +
                std::to_string(SIGUSR2 - 1) + " & 1)); read");
  Sandbox sandbox(policy, script.command);
  EXPECT_EQ(script.line(), "0");
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, SIGUSR2);
  pthread_sigmask(SIG_BLOCK, &own, nullptr);
  kill(getpid(), SIGUSR2);
  sandbox.deliver_violations();
  const timespec at_once{};
  EXPECT_EQ(sigtimedwait(&own, nullptr, &at_once), SIGUSR2);
  pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  signal(SIGUSR2, SIG_DFL);
}

TEST_F(Library, RaisesNoSigpipe) {
  static std::atomic<int> raised = 0;
  signal(SIGPIPE, [](int) { ++raised; });
  auto server = std::make_optional<Listener>();
  policy.network.hosts.allowed = {HostPattern::parse(server->name())};
  Loop loop;
  const Script script(server->dial() + "true > ../connected; yes >&3");
  Sandbox sandbox(loop, policy, script.command, {.violation = [&](const Violation&) { server.reset(); }});
  EXPECT_NE(sandbox.wait(), 0);
  sandbox.signal_command(SIGTERM);  // Nobody reads it.
  EXPECT_EQ(raised, 0);
  signal(SIGPIPE, SIG_DFL);
}

TEST_F(Library, TheProgramsMemoryIsNeitherReadableNorCounted) {
  const std::string ballast(size_t{64} << 20, 'x');
  policy.limits.memory_mib = 32;
  EXPECT_EQ(
      run("sleep 0.05; cat /proc/self/environ > /dev/null && ! true < /proc/1/mem && ! cat /proc/1/environ"),
      0);
  EXPECT_EQ(ballast.back(), 'x');
}

TEST_F(Library, AForkOfTheProgramDoesNotHoldUpTheEnd) {
  Script script("read; exit 4");
  Loop loop;
  Sandbox sandbox(loop, policy, script.command);
  // A thread that forks in the middle of the launch would hold such a copy of init's control channel.
  pid_t init = 0;
  std::ifstream("/proc/thread-self/children") >> init;
  const auto pidfd = static_cast<int>(syscall(SYS_pidfd_open, init, 0));
  const auto copy = static_cast<int>(syscall(SYS_pidfd_getfd, pidfd, 3, 0));
  ASSERT_GE(copy, 0);
  script.go_on();
  EXPECT_EQ(sandbox.wait(), W_EXITCODE(4, 0));
  close(copy);
  close(pidfd);
}

TEST_F(Library, FindsProtectedFilesInAProgramWithoutStandardStreams) {
  std::filesystem::create_directory(home + "/project/sub");
  std::ofstream(home + "/project/sub/.bashrc").put('\n');
  const Script script("grep -q sub/.bashrc /proc/self/mountinfo");
  Loop loop;
  EXPECT_EQ(Sandbox(loop, policy, script.command).wait(), 0);  // The loop now has its descriptors.
  std::array<int, 3> saved{};
  for (int stream = 0; stream <= 2; ++stream) saved.at(stream) = fcntl(stream, F_DUPFD_CLOEXEC, 3);
  std::vector<int> statuses;
  for (const int stream : {2, 1, 0}) {
    close(stream);
    statuses.push_back(Sandbox(loop, policy, script.command).wait());
  }
  for (int stream = 0; stream <= 2; ++stream) {
    dup2(saved.at(stream), stream);
    close(saved.at(stream));
  }
  EXPECT_EQ(statuses, (std::vector{0, 0, 0}));
}

}  // namespace
}  // namespace cordon::test
