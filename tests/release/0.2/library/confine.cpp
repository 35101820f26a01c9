// confine COMMAND [ARG...]: runs a command for at most a minute, and says what it was refused.

#include <sys/wait.h>

#include <cordon/sandbox.hpp>
#include <iomanip>
#include <iostream>

int main(int argc, char** argv) try {
  cordon::Policy policy;
  policy.filesystem.allow_write = {"."};
  policy.filesystem.deny_read = {"~/.ssh"};
  policy.network.hosts.allowed = {cordon::HostPattern::parse("*.example.com")};

  cordon::SandboxEvents events;
  events.notice = [](const std::string& text) { std::cerr << text << "\n"; };
  events.ask = [](const cordon::Destination& to, const auto& answer) {
    answer(to.host.text() == "example.org" && to.port == 443);
  };

  const cordon::Command command{{argv + 1, argv + argc}, {{"PATH", "/usr/bin:/bin"}}};
  cordon::Sandbox sandbox(policy, command, events);
  if (!sandbox.wait_for(std::chrono::minutes(1))) sandbox.kill();
  const int status = sandbox.wait();

  for (cordon::Violation violation : sandbox.recent_violations()) {
    std::erase_if(violation.target, [](unsigned char byte) { return byte < ' ' || byte > '~'; });
    std::cerr << name_of(violation.kind) << " " << std::quoted(violation.target) << ": " << violation.rule
              << "\n";
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
} catch (const cordon::Error& error) {
  std::cerr << error.what() << "\n";
  return error.status();
}
