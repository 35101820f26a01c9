#include "gateway/launch/server_instance.hpp"

#include <utility>

namespace cordon {

ServerInstance::ServerInstance(Config& config) : cache_claim_(std::in_place, config) {}

void ServerInstance::start(Loop& loop, const Policy& policy, const Command& command, SandboxEvents events) {
  sandbox_.emplace(loop, policy, command, std::move(events));
  file_limit_.emplace();  // Only now, or the command would inherit it.
}

}  // namespace cordon
