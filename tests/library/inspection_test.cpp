// Secrets and request callbacks, over plain HTTP on loopback. The suite network-secrets covers TLS.

#include <future>

#include "support.hpp"

namespace cordon::test {
namespace {

/// Sends one request with the variable T, and prints the status line.
std::string send_request(const Listener& server, const std::string& line) {
  return "exec 3<> /dev/tcp/127.0.0.1/" + server.port + "; printf '" + line +
         " HTTP/1.1\\r\\nHost: localhost\\r\\nAuthorization: %s\\r\\n\\r\\n' \"$T\" >&3; read -r reply <&3; "
         "echo \"${reply%?}\"\n";
}

/// Accepts connections until one has a request, answers that, and gives its Authorization.
std::string answer_request(const Listener& server) {
  for (;;) {
    const int client = server.accept_client();
    std::string authorization;
    for (std::string line; (line = read_line(client)).size() > 1;) {
      if (line.starts_with("Authorization: ")) authorization = line.substr(15, line.size() - 16);
    }
    const std::string reply = "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n";
    send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
    close(client);
    if (!authorization.empty()) return authorization;
  }
}

TEST_F(Library, ASecretGoesToItsHostsOnlyAndTheyCanChange) {
  const Listener server;
  const std::vector hosts{HostPattern::parse(server.name())};
  const std::string value = "key-0123456789abcdefghij";
  policy.network.hosts.allowed = hosts;
  policy.network.inspection.secrets = {
      {.name = "T", .value = value, .hosts = hosts, .clear_text_hosts = hosts}};
  Script script("echo $T\n" + send_request(server, "GET /") + "read\n" + send_request(server, "GET /"));
  Sandbox sandbox(policy, script.command);
  const std::string placeholder = script.line();
  EXPECT_TRUE(placeholder.starts_with("key-") && placeholder.size() == value.size() && placeholder != value);
  EXPECT_EQ(answer_request(server), value);
  EXPECT_EQ(script.line(), "HTTP/1.1 204 No Content");
  sandbox.set_secret_hosts({{.name = "T", .value = "", .hosts = hosts}});
  script.go_on();
  EXPECT_EQ(answer_request(server), placeholder);
  sandbox.wait();
  ASSERT_EQ(sandbox.violation_count(), 1U);
  EXPECT_EQ(sandbox.recent_violations()[0].rule, "the secret T is never sent in clear text");
}

TEST_F(Library, CallbacksDecideRequests) {
  const Listener server;
  policy.network.hosts.allowed = {HostPattern::parse(server.name())};
  policy.network.inspection.rules = {RequestRule::parse(RequestRule::List::ask_write, "localhost/asked")};
  std::vector<std::string> calls;
  std::promise<std::function<void(bool)>> held;
  SandboxEvents events;
  events.filter_request = [&](const HttpRequest& request, const std::function<void(bool)>& answer) {
    calls.push_back(request.method + " " + request.target + " " + request.fields.back().second);
    answer(request.method != "DELETE");
  };
  events.ask_request = [&](const HttpRequest&, const RequestRule* rule,
                           const std::function<void(bool)>& answer) {
    calls.push_back(rule->label());
    held.set_value(answer);
  };
  Script script("T=a\n" + send_request(server, "DELETE /x?y") + send_request(server, "POST /asked"));
  Sandbox sandbox(policy, script.command, events);
  EXPECT_EQ(script.line(), "HTTP/1.1 403 Forbidden");
  held.get_future().get()(true);
  EXPECT_EQ(answer_request(server), "a");
  EXPECT_EQ(script.line(), "HTTP/1.1 204 No Content");
  sandbox.wait();
  EXPECT_EQ(calls, (std::vector<std::string>{"DELETE /x?y a", "network.askWrite: localhost/asked",
                                             "POST /asked a"}));
  EXPECT_EQ(sandbox.violation_count(), 1U);
}

}  // namespace
}  // namespace cordon::test
