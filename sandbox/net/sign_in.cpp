#include "sandbox/net/sign_in.hpp"

#include <algorithm>
#include <utility>

namespace cordon {
namespace {

constexpr std::chrono::minutes kSignInTime{10};
/// In `kSignInTime`. It bounds both the prompts and the host's ports that the command can take.
constexpr size_t kMaxSignIns = 8;

}  // namespace

Task<> serve_browser_stub(GatePtr gate, StreamPtr client) {
  const Deadline deadline(gate->loop, client, limits::kHandshake);
  std::string line = co_await client->take_through("\n", limits::kHeaderBytes);
  if (line.empty()) co_return;
  line.pop_back();
  if (gate->browse && gate->browse(line.substr(kBrowseVerb.size()))) co_await client->write("shown\n");
}

bool SignIns::begin(const std::string& url) {
  if (!is_web_address(url)) return false;
  if (recent_.size() == kMaxSignIns) {
    if (!std::exchange(has_told_of_limit_, true)) {
      gate_->events.notice("no more than " + std::to_string(kMaxSignIns) +
                           " sign-in addresses are shown in " + std::to_string(kSignInTime.count()) +
                           " minutes");
    }
    return false;
  }
  SignIn sign_in{.end = std::chrono::steady_clock::now() + kSignInTime};
  if (const auto port = callback_port_in(url)) {
    sign_in.port = *port;
    sign_in.listeners = open_callback(*port);
  }
  recent_.push_back(std::move(sign_in));
  expire();
  if (gate_->events.sign_in) gate_->events.sign_in(url);
  return true;
}

std::shared_ptr<void> SignIns::open_callback(std::uint16_t port) {
  if (std::ranges::count(gate_->policy.publish_ports, port) > 0) return nullptr;
  for (const SignIn& earlier : recent_) {
    if (earlier.port == port && earlier.listeners) return earlier.listeners;
  }
  const std::string shown = "localhost:" + std::to_string(port);
  // The command chose it, and a gateway that runs as root could bind any port.
  constexpr std::uint16_t kFirstUnprivilegedPort = 1024;
  if (port < kFirstUnprivilegedPort || port == layout::kProxyPort) {
    gate_->events.notice("the sign-in cannot finish: its callback " + shown + " is a reserved port");
    return nullptr;
  }
  std::shared_ptr<void> listeners = publish_(port);
  if (listeners) {
    gate_->events.notice(shown + " leads into the sandbox for " + std::to_string(kSignInTime.count()) +
                         " minutes, for the sign-in's callback");
  }
  return listeners;
}

void SignIns::expire() {
  const auto now = std::chrono::steady_clock::now();
  while (!recent_.empty() && recent_.front().end <= now) recent_.pop_front();
  has_told_of_limit_ = false;
  if (recent_.empty()) return;
  expiry_.start(std::chrono::ceil<std::chrono::milliseconds>(recent_.front().end - now),
                [this] { expire(); });
}

}  // namespace cordon
