#include "mcp/session/server_requests.hpp"

#include <algorithm>
#include <utility>

#include "mcp/json_text.hpp"

namespace cordon::mcp {
namespace {

constexpr size_t kMaxServerRequests = 4096;
constexpr size_t kMaxIdBytes = 256;

}  // namespace

void ServerRequests::add(const Envelope& request, const Handshake& handshake) {
  if (pending_.size() >= kMaxServerRequests || request.id.size() >= kMaxIdBytes) return;
  const auto client_has = [&](std::string_view capability) {
    return handshake.is_complete() &&
           json_type(member(member(handshake.initialize_params(), "capabilities"), capability)) == '{';
  };
  const bool waits_for_user = (request.method == "elicitation/create" && client_has("elicitation")) ||
                              (request.method == "sampling/createMessage" && client_has("sampling"));
  pending_[id_key(request.id)] = {.id = std::string(request.id), .waits_for_user = waits_for_user};
}

void ServerRequests::cancel(std::string_view id) {
  pending_.erase(id_key(id));
}

bool ServerRequests::accept_reply(std::string_view id) {
  const std::string key = id_key(id);
  return pending_.erase(key) > 0 || orphaned_.erase(key) == 0;
}

std::vector<std::string> ServerRequests::orphan_all() {
  std::vector<std::string> ids;
  orphaned_.clear();
  for (const auto& [key, request] : std::exchange(pending_, {})) {
    ids.push_back(request.id);
    orphaned_.insert(key);
  }
  return ids;
}

bool ServerRequests::any_waits_for_user() const {
  return std::any_of(pending_.begin(), pending_.end(),
                     [](const auto& entry) { return entry.second.waits_for_user; });
}

}  // namespace cordon::mcp
