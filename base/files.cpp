#include "base/files.hpp"

#include <dirent.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <climits>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/remote_mounts.hpp"

namespace cordon {
namespace {

/// So a FIFO without a writer reads as empty.
Fd open_without_waiting(const std::string& path, int folder) {
  Fd file(openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  // A file server such as Samba has a lease on it, and gives that up when asked.
  if (!file && errno == EWOULDBLOCK) file = Fd(openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  return file;
}

FileType look_up_type(const std::string& path, int folder) {
  // A file's type never changes, so a network file system need not ask its server, which may be gone.
  constexpr int kFlags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
  struct statx status {};
  if (statx(folder, path.c_str(), kFlags, STATX_TYPE, &status) != 0) return FileType::missing;
  return type_from_mode(status.stx_mode);
}

thread_local KnownTypes* known_types = nullptr;

}  // namespace

FileType type_from_mode(mode_t mode) {
  if (S_ISDIR(mode)) return FileType::folder;
  if (S_ISLNK(mode)) return FileType::symlink;
  return S_ISSOCK(mode) ? FileType::socket : FileType::other;
}

FileType type_at(const std::string& path, int folder) {
  return known_types != nullptr && path.starts_with('/') ? known_types->type_at(path)
                                                         : look_up_type(path, folder);
}

KnownTypes::KnownTypes(Of scope) : scope_(scope), outer_(std::exchange(known_types, this)) {}

KnownTypes::~KnownTypes() {
  known_types = outer_;
}

FileType KnownTypes::type_at(const std::string& path) {
  if (const auto known = types_.find(path); known != types_.end()) return known->second;
  const FileType type = look_up_type(path, AT_FDCWD);
  if (type == FileType::folder || scope_ == Of::everything) types_.emplace(path, type);
  return type;
}

std::optional<FileId> id_of(int fd) {
  return id_at("", AT_EMPTY_PATH, fd);
}

std::optional<FileId> id_at(const std::string& path, int flags, int folder) {
  struct stat status {};
  if (fstatat(folder, path.c_str(), &status, flags) != 0) return std::nullopt;
  return FileId(status.st_dev, status.st_ino);
}

std::optional<std::string> read_all(int fd, size_t limit) {
  std::string bytes;
  std::array<char, 16384> chunk;
  while (bytes.size() < limit) {
    const ssize_t count = read(fd, chunk.data(), std::min(chunk.size(), limit - bytes.size()));
    if (count == 0) break;
    if (count > 0) {
      bytes.append(chunk.data(), static_cast<size_t>(count));
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
  return bytes;
}

std::optional<std::string> read_file(const std::string& path, size_t limit, int folder) {
  const Fd file = open_without_waiting(path, folder);
  if (!file) return std::nullopt;
  struct stat status {};
  fstat(file.get(), &status);
  return S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) ? "" : read_all(file.get(), limit);
}

std::optional<std::string> read_file_or_pipe(const std::string& path, size_t limit) {
  const Fd file = open_without_waiting(path, AT_FDCWD);
  if (!file) return std::nullopt;
  fcntl(file.get(), F_SETFL, 0);
  return read_all(file.get(), limit);
}

std::optional<std::string> read_symlink(const std::string& path, int folder) {
  std::array<char, PATH_MAX> text;
  const ssize_t length = readlinkat(folder, path.c_str(), text.data(), text.size());
  if (length < 0) return std::nullopt;
  if (static_cast<size_t>(length) == text.size()) {
    errno = ENAMETOOLONG;
    return std::nullopt;
  }
  return std::string(text.data(), static_cast<size_t>(length));
}

std::optional<std::vector<FolderEntry>> list_folder(int fd) {
  std::vector<FolderEntry> entries;
  alignas(dirent64) std::array<char, 16384> records;
  for (;;) {
    const ssize_t filled = getdents64(fd, records.data(), records.size());
    if (filled < 0) return std::nullopt;
    if (filled == 0) return entries;
    for (ssize_t at = 0; at < filled;) {
      const auto* record = reinterpret_cast<const dirent64*>(records.data() + at);
      at += record->d_reclen;
      std::string name = record->d_name;
      if (name == "." || name == "..") continue;
      const FileType type =
          record->d_type == DT_UNKNOWN ? type_at(name, fd) : type_from_mode(DTTOIF(record->d_type));
      entries.push_back({std::move(name), type});
    }
  }
}

void walk(const std::string& folder, size_t depth,
          const std::function<void(const std::string&, FileType)>& visit) {
  if (depth == 0 || folder == "/proc" || folder == "/sys" || is_silent_mount(folder)) return;
  Fd handle(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  const auto entries = handle ? list_folder(handle.get()) : std::nullopt;
  handle.reset();
  if (!entries) return;
  for (const FolderEntry& entry : *entries) {
    const std::string path = join_path(folder, entry.name);
    visit(path, entry.type);
    if (entry.type == FileType::folder) walk(path, depth - 1, visit);
  }
}

bool has_entry(const std::string& folder, bool (*counts)(std::string_view name)) {
  bool found = false;
  walk(folder, 1, [&](const std::string& path, FileType) {
    found = found || counts == nullptr || counts(name_of(path));
  });
  return found;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

Fd open_resolving(int folder, const std::string& path, std::uint64_t flags, std::uint64_t resolve) {
  open_how how{.flags = flags | O_CLOEXEC, .mode = 0, .resolve = resolve};
  return Fd(syscall(SYS_openat2, folder, path.c_str(), &how, sizeof how));
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace cordon
