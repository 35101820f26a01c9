#include "sandbox/linux/landlock/run_folder.hpp"

#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/error.hpp"
#include "base/remove_tree.hpp"
#include "base/trace.hpp"

namespace cordon {
namespace {

bool is_in_memory(const std::string& folder) {
  struct statfs file_system {};
  return statfs(folder.c_str(), &file_system) != 0 || file_system.f_type == TMPFS_MAGIC ||
         file_system.f_type == RAMFS_MAGIC;
}

/// Those of launches that were killed before init knew of them, or together with init.
void remove_abandoned(const std::string& place) {
  constexpr time_t kSecondsToLock = 60;
  walk(place, 1, [&](const std::string& path, FileType /*type*/) {
    if (!name_of(path).starts_with(kRunFolderPrefix)) return;
    const Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    if (fstat(folder.get(), &status) == 0 && status.st_uid == geteuid() &&
        status.st_mtime + kSecondsToLock < time(nullptr) && flock(folder.get(), LOCK_EX | LOCK_NB) == 0)
      remove_tree(path);
  });
}

}  // namespace

RunFolder::RunFolder(bool on_disk) {
  for (const char* place : kRunFolderPlaces) {
    path_ = join_path(trace_path(place).real, kRunFolderPrefix) + "XXXXXX";
    if ((on_disk && is_in_memory(place)) || mkdtemp(path_.data()) == nullptr) continue;
    chmod(path_.c_str(), S_IRWXU);
    lock_ = Fd(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    flock(lock_.get(), LOCK_SH | LOCK_NB);
    return;
  }
  throw Error(
      on_disk ? "without namespaces, limits.memoryMiB needs a writable /tmp or /var/tmp that is not a tmpfs"
              : "without namespaces, one of /tmp, /var/tmp and /dev/shm must be writable");
}

RunFolder::~RunFolder() {
  remove_tree(path_);
  remove_abandoned(parent_of(path_));
}

void RunFolder::add_folder(const std::string& path) const {
  const std::string real = path_ + path;
  if (type_at(real) == FileType::folder) return;
  add_folder(parent_of(path));
  check(mkdir(real.c_str(), S_IRWXU) == 0 ? chmod(real.c_str(), S_IRWXU) : -1, "create", real);
}

void RunFolder::add_file(const std::string& path, const std::string& text) const {
  add_folder(parent_of(path));
  const std::string real = path_ + path;
  const Fd file(
      check(open(real.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0), "create", real));
  check(write_all(file.get(), text) ? fchmod(file.get(), text.starts_with("#!") ? 0755 : 0644) : -1, "write",
        real);
}

void deny_run_folders(FileRules& rules, const MountTable& mounts) {
  for (const char* place : kRunFolderPlaces) {
    const std::string real = trace_path(place).real;
    std::vector<std::string> names = mounts.other_names(real);
    names.push_back(real);
    for (const std::string& name : names) {
      const FileRule rule{PathPattern(name, std::string(kRunFolderPrefix) + "*"),
                          {RuleSource::Kind::out_of_view, "the private folders of a sandbox"}};
      rules.deny_read.push_back(rule);
      rules.unprotected_folders.push_back(rule);
    }
  }
}

}  // namespace cordon
