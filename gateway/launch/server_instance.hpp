#pragma once

#include <optional>

#include "cordon/sandbox.hpp"
#include "gateway/launch/process_state.hpp"
#include "profiles/config.hpp"
#include "profiles/launchers/cache_claim.hpp"

namespace cordon {

/// What belongs to one start of the command. A restart replaces it as a whole.
class ServerInstance {
 public:
  /// Claims a launcher cache, which may change `config.environment`. Throws an Error.
  explicit ServerInstance(Config& config);

  /// Throws an Error.
  void start(Loop& loop, const Policy& policy, const Command& command, SandboxEvents events);
  /// Null until `start` has returned.
  Sandbox* sandbox() { return sandbox_ ? &*sandbox_ : nullptr; }
  /// For when the launcher has finished installing.
  void release_cache() { cache_claim_.reset(); }

 private:
  std::optional<CacheClaim> cache_claim_;
  std::optional<Sandbox> sandbox_;
  std::optional<RaisedFileLimit> file_limit_;
};

}  // namespace cordon
