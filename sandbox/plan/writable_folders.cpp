#include "sandbox/plan/writable_folders.hpp"

#include <algorithm>

#include "base/path.hpp"

namespace cordon {

bool WritableFolders::contains(const std::string& real_path) const {
  return is_within_any(real_path, paths);
}

const Symlink* WritableFolders::untrusted_symlink(const Trace& trace) const {
  const auto found = std::find_if(trace.symlinks.begin(), trace.symlinks.end(),
                                  [&](const Symlink& symlink) { return contains(symlink.path); });
  return found == trace.symlinks.end() ? nullptr : &*found;
}

}  // namespace cordon
