#pragma once

#include <chrono>
#include <memory>
#include <unordered_set>

#include "sandbox/linux/broker/rename_lock.hpp"
#include "sandbox/linux/broker/resolver.hpp"
#include "sandbox/policy/file_access.hpp"

namespace cordon {

/// Ends a handler that has changed nothing yet. The broker reports it, or runs the handler again if the
/// gateway has new rules.
struct Refused {
  Violation violation;
  /// The call's errno, or 0 to have the kernel answer it.
  int error;
  /// See `control::Probed`.
  bool is_probe = false;
  /// Set by an open that can take a copy from the gateway in the file's place.
  std::optional<int> open_flags = {};
};

/// Applies `check_access` to resolved locations. Each `require_` method ends the call by throwing a Refused
/// or a CallError. Each thread needs its own copy.
class Guard {
 public:
  /// Must be made while descriptors 0 to 2 are still the command's streams.
  Guard(std::shared_ptr<const FileRules> rules, PathLocks& locks);
  /// Between two calls.
  void set_rules(std::shared_ptr<const FileRules> rules);

  [[nodiscard]] std::optional<Refusal> check_read(const Location& location) const;
  /// An entry of `type` is about to be created, changed or removed there.
  [[nodiscard]] std::optional<Refusal> check_change(const Location& location, FileType type,
                                                    FileAccess::Act act = FileAccess::Act::write);

  /// The path's folder must exist. If it is hidden, that is reported as a refusal and not as a missing file.
  void require_folder(const Call& call, const Location& location);
  /// The same for the file itself.
  void require_target(const Call& call, const Location& location);
  void require_change(const Call& call, const Location& location, FileType type,
                      FileAccess::Act act = FileAccess::Act::write);
  /// A symlink to `text` is about to get the name `path`.
  void require_symlink(const Call& call, const std::string& path, const std::string& text) const;
  /// What is at `from`, with all under it, is about to get the name `to`.
  void require_move(const Call& call, const Location& from, const Location& to);
  /// For a chmod that would make the folder unsearchable: refuses it if the folder holds a protected path.
  void require_nothing_protected_in(const Call& call, const Location& folder) const;

  /// Whether it is on one of the sandbox's own file systems, or in its own copy of the home folder.
  bool is_private(const Location& location) const;
  /// See `PathMap::writable_roots`.
  bool is_writable_root(const Location& location) const;
  /// False for what must not be renamed or linked from one to the other, since it follows different rules.
  /// Where there are mounts, the kernel sees to that.
  bool may_share_mount(const Location& a, const Location& b) const;
  /// Whether it is one of the command's streams, under whatever name.
  bool is_stream(const Location& location) const;
  /// A file that the command was given as an output stream may be opened again, as /dev/stdout.
  bool is_output_stream(const Location& location) const { return is_among(outputs_, location); }

  const FileRules& rules() const { return *rules_; }
  RenameLock& lock() { return lock_; }

 private:
  using FileIds = std::vector<std::pair<dev_t, ino_t>>;
  static bool is_among(const FileIds& files, const Location& location);

  bool is_nameless(const Location& location) const;
  bool is_on_home_mount(const Location& location) const;
  void learn_of_repositories_above(const std::string& path);
  void lock_new_entry(const Location& location, FileType type);
  void require_contents_move(const Call& call, const Fd& folder, const std::string& from,
                             const std::string& to) const;
  void require_no_socket_spoofing(const Call& call, const std::string& path, FileType type) const;

  /// The gateway's rules, or a copy with what `learn_of_repositories_above` has added.
  std::shared_ptr<const FileRules> rules_;
  RenameLock lock_;
  /// The folders that were looked at for a repository since `searched_since_`.
  std::unordered_set<std::string> searched_folders_;
  std::chrono::steady_clock::time_point searched_since_;
  std::vector<dev_t> private_devices_;
  dev_t memfd_device_ = 0;
  mutable std::uint64_t home_mount_id_ = 0;
  FileIds streams_;
  FileIds outputs_;
};

/// Sends a violation to the gateway. It arrives there before the command sees its call fail.
void report(Violation violation);

}  // namespace cordon
