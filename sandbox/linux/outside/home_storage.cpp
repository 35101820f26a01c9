#include "sandbox/linux/outside/home_storage.hpp"

#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/plan/git_identity.hpp"

namespace cordon {
namespace {

constexpr std::string_view kNul("\0", 1);

std::string parent_in_copy(const std::string& path) {
  return contains(path, "/") ? path.substr(0, path.rfind('/')) : ".";
}

/// `step` is null for a folder on the way.
bool suits(const Fd& folder, const std::string& name, FileType type, const MountStep* step) {
  if (step != nullptr && step->kind == MountStep::Kind::symlink)
    return read_symlink(name, folder.get()) == step->text;
  return type == (step == nullptr || step->is_folder ? FileType::folder : FileType::other);
}

/// A launch that cleans up holds the lock for a moment. One that is stopped must not hold this one up.
void share_lock(const Fd& file) {
  for (int tries = 0; flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
    if (tries == 5000) throw Error("another launch of this server keeps its private home locked");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

HomeStorage::HomeStorage(const Survey& survey) : survey_(survey) {
  const std::string copy = survey.home_plan.copy();
  mkdir(copy.c_str(), S_IRWXU);
  chmod(copy.c_str(), S_IRWXU);
  copy_ = Fd(check(open(copy.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), "open", copy));
  const std::string record = survey.home_plan.storage + "/mount-points";
  record_ = Fd(check(open(record.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600), "open", record));
  // Programs take these for granted.
  for (const std::string path : {".cache", ".config", ".local", ".local/share", ".local/state"})
    mkdirat(open_folder(parent_in_copy(path)).get(), std::string(name_of(path)).c_str(), S_IRWXU);
  if (!survey.home_plan.git_files.contains(std::string(kGitIdentityFile))) return;
  const Fd settings(openat(copy_.get(), ".gitconfig", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (settings) write_all(settings.get(), "[include]\n\tpath = " + std::string(kGitIdentityFile) + "\n");
}

Fd HomeStorage::open_folder(const std::string& path) const {
  return open_resolving(copy_.get(), path, O_PATH | O_DIRECTORY, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

std::vector<std::string> HomeStorage::dot_folders() const {
  std::vector<std::string> names;
  walk(survey_.home_plan.copy(), 1, [&](const std::string& path, FileType type) {
    if (type == FileType::folder && name_of(path).starts_with('.')) names.emplace_back(name_of(path));
  });
  return names;
}

std::string HomeStorage::path_in_copy(const MountStep& step) const {
  const std::string& home = survey_.rules.private_home.own_home;
  const bool has_parent_there =
      step.parent_tmpfs == home || survey_.rules.private_home.is_own_copy(step.parent_tmpfs);
  return has_parent_there ? step.path.substr(home.size() + 1) : "";
}

void HomeStorage::remove_if_unused(const std::string& path) const {
  const Fd folder = open_folder(parent_in_copy(path));
  const std::string name(name_of(path));
  struct stat status {};
  if (fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return;
  if (!S_ISREG(status.st_mode) || status.st_size == 0)
    unlinkat(folder.get(), name.c_str(), S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0);
}

std::vector<std::string> HomeStorage::prepare(const std::vector<MountStep>& steps) {
  // Removing a mount point would take the mount away from a launch that is running.
  if (flock(record_.get(), LOCK_EX | LOCK_NB) == 0) {
    PathSet needed;
    for (const MountStep& step : steps) {
      if (step.kind == MountStep::Kind::unmount) continue;
      for (std::string path = path_in_copy(step); !path.empty() && path != "."; path = parent_in_copy(path))
        needed.insert(path);
    }
    const std::string text = read_all(record_.get()).value_or("");
    const auto listed = split(text, kNul);
    const PathSet recorded(listed.begin(), listed.end());
    std::string kept;
    for (auto path = recorded.rbegin(); path != recorded.rend(); ++path)
      needed.contains(*path) ? static_cast<void>(kept.append(*path).append(kNul)) : remove_if_unused(*path);
    if (kept.size() != text.size() && ftruncate(record_.get(), 0) == 0) write_all(record_.get(), kept);
  }
  share_lock(record_);
  std::vector<std::string> notices = clear_unmounted(steps);
  for (std::string& notice : add_mount_points(steps)) notices.push_back(std::move(notice));
  return notices;
}

std::vector<std::string> HomeStorage::clear_unmounted(const std::vector<MountStep>& steps) const {
  std::vector<std::string> notices;
  for (const MountStep& step : steps) {
    if (const std::string path = path_in_copy(step); !path.empty() && step.kind == MountStep::Kind::unmount)
      clear(path, notices);
  }
  return notices;
}

void HomeStorage::clear(const std::string& path, std::vector<std::string>& notices) const {
  remove_if_unused(path);
  const Fd folder = open_folder(parent_in_copy(path));
  const std::string name(name_of(path));
  const std::string suffix = ".moved-" + std::to_string(time(nullptr));
  if (renameat2(folder.get(), name.c_str(), folder.get(), (name + suffix).c_str(), RENAME_NOREPLACE) == 0)
    notices.push_back("the server's own ~/" + path + " was in the way of a grant, and is now ~/" + path +
                      suffix);
}

std::vector<std::string> HomeStorage::add_mount_points(const std::vector<MountStep>& steps) {
  std::vector<std::string> notices;
  for (const MountStep& step : steps) {
    const std::string path = path_in_copy(step);
    if (path.empty() || step.kind == MountStep::Kind::unmount) continue;
    for (size_t end = path.find('/'); end != npos; end = path.find('/', end + 1))
      make_entry(path.substr(0, end), nullptr, notices);
    make_entry(path, &step, notices);
  }
  return notices;
}

// A failure here shows when the mount is made.
void HomeStorage::make_entry(const std::string& path, const MountStep* step,
                             std::vector<std::string>& notices) {
  const Fd folder = open_folder(parent_in_copy(path));
  const std::string name(name_of(path));
  const FileType type = type_at(name, folder.get());
  if (suits(folder, name, type, step)) return;
  if (type != FileType::missing) clear(path, notices);
  write_all(record_.get(), path + std::string(kNul));
  if (step == nullptr || step->is_folder) {
    mkdirat(folder.get(), name.c_str(), S_IRWXU);
  } else if (step->kind != MountStep::Kind::symlink) {
    mknodat(folder.get(), name.c_str(), S_IFREG, 0);
  } else if (symlinkat(step->text.c_str(), folder.get(), name.c_str()) != 0 && errno != EEXIST) {
    notices.push_back("cannot make the symlink ~/" + path + " in the private home: " + errno_text());
  }
}

}  // namespace cordon
