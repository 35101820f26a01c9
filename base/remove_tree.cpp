#include "base/remove_tree.hpp"

#include <sys/stat.h>

#include <cstdio>

#include "base/files.hpp"

namespace cordon {

// Each subfolder is first moved to the top, so that no path or stack of descriptors grows with the depth.
void remove_tree(const std::string& folder) {
  constexpr int kListing = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  const Fd top(open(folder.c_str(), kListing));
  std::vector<std::string> pending{"."};
  for (size_t moved = 0; top && !pending.empty();) {
    const std::string current = std::move(pending.back());
    pending.pop_back();
    const Fd listing(openat(top.get(), current.c_str(), kListing));
    for (const auto& [name, type] : list_folder(listing.get()).value_or(std::vector<FolderEntry>())) {
      if (unlinkat(listing.get(), name.c_str(), type == FileType::folder ? AT_REMOVEDIR : 0) == 0) continue;
      // A symlink has been removed by now, unless another process is at work here.
      const Fd inner(openat(listing.get(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
      if (fchmodat(AT_FDCWD, ("/proc/self/fd/" + std::to_string(inner.get())).c_str(), S_IRWXU, 0) != 0)
        continue;
      const std::string flat = "removed-" + std::to_string(++moved);
      if (renameat(listing.get(), name.c_str(), top.get(), flat.c_str()) == 0) pending.push_back(flat);
    }
    unlinkat(top.get(), current.c_str(), AT_REMOVEDIR);
  }
  unlinkat(AT_FDCWD, folder.c_str(), AT_REMOVEDIR);
}

}  // namespace cordon
