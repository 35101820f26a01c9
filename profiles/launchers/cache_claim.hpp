#pragma once

#include <string>
#include "base/fd.hpp"
#include "profiles/config.hpp"

namespace cordon {

/// Keeps other launches of the same server out of a `${launcherCache}` while the launcher installs into it.
/// Older npm and pipx have no lock of their own. Nobody waits: each launch takes the first free cache.
class CacheClaim {
 public:
  /// Makes the cache's folder, and points the server's environment at it. Throws an Error.
  explicit CacheClaim(Config& config);
  CacheClaim(const CacheClaim&) = delete;
  CacheClaim& operator=(const CacheClaim&) = delete;
  ~CacheClaim();

 private:
  bool try_lock(const std::string& path);

  Fd lock_;
};

}  // namespace cordon
