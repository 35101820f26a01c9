#pragma once

#include <fcntl.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/fd.hpp"

namespace cordon {

enum class FileType { missing, folder, symlink, socket, other };

FileType type_from_mode(mode_t mode);
/// Like lstat: a symlink at the end of the path is not followed.
FileType type_at(const std::string& path, int folder = AT_FDCWD);

/// While one exists, its thread's `type_at` asks about each absolute path only once, and may not set errno.
/// For work that resolves many paths that start alike.
class KnownTypes {
 public:
  /// Work that creates files must remember nothing but folders.
  enum class Of { folders, everything };

  explicit KnownTypes(Of scope);
  KnownTypes(const KnownTypes&) = delete;
  KnownTypes& operator=(const KnownTypes&) = delete;
  ~KnownTypes();

  FileType type_at(const std::string& path);

 private:
  Of scope_;
  std::unordered_map<std::string, FileType> types_;
  KnownTypes* outer_;
};

using FileId = std::pair<dev_t, ino_t>;

// These return nothing, with errno set, on failure.
std::optional<FileId> id_of(int fd);
/// `flags` are those of fstatat(2).
std::optional<FileId> id_at(const std::string& path, int flags = 0, int folder = AT_FDCWD);
std::optional<std::string> read_all(int fd, size_t limit = SIZE_MAX);
/// A pipe or a device reads as empty, since a symlink in a project could lead to one that never ends.
std::optional<std::string> read_file(const std::string& path, size_t limit = SIZE_MAX, int folder = AT_FDCWD);
std::optional<std::string> read_file_or_pipe(const std::string& path, size_t limit);
std::optional<std::string> read_symlink(const std::string& path, int folder = AT_FDCWD);

struct FolderEntry {
  std::string name;
  FileType type;
};
std::optional<std::vector<FolderEntry>> list_folder(int fd);

/// Calls `visit` for each entry down to `depth` levels under `folder`. Follows no symlink, and skips /proc,
/// /sys and mounts that do not answer.
void walk(const std::string& folder, size_t depth,
          const std::function<void(const std::string&, FileType)>& visit);
/// Whether `walk` finds anything directly in `folder`. If `counts` is given, it judges each name.
bool has_entry(const std::string& folder, bool (*counts)(std::string_view name) = nullptr);

bool write_all(int fd, std::string_view bytes);
/// openat2(2), always close-on-exec.
Fd open_resolving(int folder, const std::string& path, std::uint64_t flags, std::uint64_t resolve);

struct Pipe {
  Fd read;
  Fd write;
};
Pipe make_pipe();

/// The null-terminated pointer list that exec wants. It points into `strings`.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

}  // namespace cordon
