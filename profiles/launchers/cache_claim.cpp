#include "profiles/launchers/cache_claim.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "profiles/variables.hpp"

namespace cordon {

CacheClaim::CacheClaim(Config& config) {
  const std::string server_cache = config.folders.cache_of(config.server);
  const std::string first = launcher_cache(server_cache, 1);
  std::vector<std::string*> uses;
  for (auto& [name, value] : config.environment) {
    if (is_within(value, first)) uses.push_back(&value);
  }
  if (uses.empty()) return;

  // Outside the server's own folders, where it could hold a lock or plant a symlink.
  const std::string locks = config.folders.cache + "/claims/" + file_name_of(config.server);
  make_private_folder(locks);
  int number = 1;
  while (!try_lock(locks + "/" + std::to_string(number))) ++number;

  const std::string claimed = launcher_cache(server_cache, number);
  make_private_folder(server_cache);
  mkdir(claimed.c_str(), 0700);  // A failure is ignored: whatever is there belongs to the server.
  for (std::string* value : uses) value->replace(0, first.size(), claimed);
}

CacheClaim::~CacheClaim() {
  if (lock_) flock(lock_.get(), LOCK_UN);  // Closing would not unlock while a forked child has a copy.
}

bool CacheClaim::try_lock(const std::string& path) {
  lock_ = Fd(check(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), "open", path));
  // A file system without locks must not stop the launch.
  return flock(lock_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

}  // namespace cordon
