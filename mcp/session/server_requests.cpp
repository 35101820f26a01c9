#include "mcp/session/server_requests.hpp"

#include <algorithm>
#include <utility>

namespace cordon::mcp {
namespace {

constexpr size_t kMaxServerRequests = 4096;
constexpr size_t kMaxIdBytes = 256;

}  // namespace

void ServerRequests::add(const Envelope& request, bool client_takes_requests) {
  if (pending_.size() >= kMaxServerRequests || request.id.size() >= kMaxIdBytes) return;
  const bool involves_user =
      request.method == "elicitation/create" || request.method == "sampling/createMessage";
  pending_[id_key(request.id)] = {.id = std::string(request.id),
                                  .waits_for_user = involves_user && client_takes_requests};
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
