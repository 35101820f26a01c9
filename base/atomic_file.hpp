#pragma once

// Replaces files in one step. The file that a path leads to is replaced, and keeps its mode and owner. A new
// file, and any folder above it, is for the user alone. Every function throws an Error on failure.

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace cordon {

/// How long to wait for another Cordon process, which needs well under a millisecond unless it is stopped.
inline constexpr std::chrono::milliseconds kCommandPatience{5000};
inline constexpr std::chrono::milliseconds kEventLoopPatience{100};

/// The next content of a file. It goes to disk without a name, so an interruption leaves nothing behind.
class PendingFile {
 public:
  /// `bytes` must outlive the object.
  PendingFile(const std::string& path, std::string_view bytes, std::chrono::milliseconds patience);

  void commit();
  /// Commits only if the file holds `expected`, where `nullopt` means that it is missing. It notices a
  /// program that takes no lock, too.
  [[nodiscard]] bool commit_if_unchanged(std::optional<std::string_view> expected);

 private:
  class Staging;
  void fill(const Fd& file) const;
  void put_in(const Staging& staging) const;

  std::string path_;
  std::string_view bytes_;
  std::chrono::milliseconds patience_;
  /// Empty on a file system without O_TMPFILE.
  Fd unnamed_;
};

void write_file_atomically(const std::string& path, std::string_view bytes);

/// Gets a file's bytes, or `nullopt` if it is missing, and returns the new ones.
using FileEdit = std::function<std::string(const std::optional<std::string>&)>;
/// Reads, edits and replaces a file, and starts again if another process has written it meanwhile, so that
/// neither change is lost. `edit` gets at most `max_size` + 1 bytes, and must throw if it gets that many.
void update_file(const std::string& path, size_t max_size, std::chrono::milliseconds patience,
                 const FileEdit& edit);

/// Like `mkdir -p` with mode 0700.
void make_private_folder(const std::string& path);

}  // namespace cordon
