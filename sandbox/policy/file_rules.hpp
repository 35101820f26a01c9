#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "cordon/events.hpp"
#include "sandbox/policy/path_pattern.hpp"

namespace cordon {

struct FileRule {
  PathPattern pattern;
  /// How a report names the rule.
  std::string label;
  bool unless_folder = false;
};

struct Refusal {
  std::string rule;
  Grant grant = Grant::none;
};

/// The file policy over real paths, with links already resolved. Pure: it never asks the file system.
struct FileRules {
  std::vector<FileRule> deny_read;
  std::vector<FileRule> allow_read;
  /// Readable by implication, as a write grant is. Unlike `allow_read`, these lose a tie.
  std::vector<FileRule> implied_read;
  std::vector<FileRule> allow_write;
  std::vector<FileRule> deny_write;
  std::vector<FileRule> protect;
  /// Lifts `protect` only.
  std::vector<FileRule> allow_protected;
  std::vector<FileRule> allow_socket;
  /// Links that lead to a hidden, denied or protected path.
  std::vector<FileRule> pinned_links;
  /// Links in hidden folders that lead to something granted.
  std::vector<std::string> passable_links;
  std::vector<std::string> private_folders;
  std::vector<std::string> kept_folders;

  struct Hit {
    const FileRule* rule;
    /// The number of components of the ancestor that the rule took hold of.
    size_t depth;
  };

  /// The rule that hides `path`: the deepest match wins, an allow on a tie.
  std::optional<Hit> hidden_by(const Components& path) const;
  /// The globs that make a difference to what is hidden.
  std::vector<PathPattern> read_globs() const;
  /// Whether only an `allowRead` glob keeps `path` from being hidden.
  bool is_reopened_by_glob(const Components& path) const;
  /// The `denyWrite` entry or protected name that covers `path`.
  std::optional<Hit> locked_by(const Components& path, FileType type) const;

  /// Why an entry of this type may not be made, changed or removed at `path` on the host.
  std::optional<Refusal> refuse_write(std::string_view path, FileType type) const;
  /// The same for a file system of the sandbox's own, where nothing outside would run a protected name.
  std::optional<Refusal> refuse_private_write(std::string_view path) const;
  /// Whether an entry called `name` could be refused in a folder that is not.
  bool singles_out(std::string_view name) const;
  /// Whether a new folder at `path` could come to hold something granted.
  bool leads_to_grant(std::string_view path) const;
  bool allows_socket(std::string_view path) const;

 private:
  std::optional<Refusal> refuse_link(const Components& path) const;
};

}  // namespace cordon
