#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cordon/policy.hpp"
#include "sandbox/plan/mount_plan.hpp"

namespace cordon {

/// The hidden files of `FilesystemPolicy::screening`. One whose content may be shown has a copy as its cover.
/// With the file itself, a descriptor that the command kept open would show a secret that is added later.
class ScreenedFiles {
 public:
  ScreenedFiles(Screening screening, const FileRules& rules);
  /// For when `rules` have been replaced. A file that they judge differently then counts as changed.
  void follow_new_rules(Screening screening);

  bool contains(const std::string& path) const { return files_.contains(path); }
  /// Whether one of them exists in `folder` now.
  bool has_file_in(const std::string& folder) const;

  /// Reads each of them that `steps` cover, and puts the copy in place of the cover if it may be shown.
  std::vector<MountStep> with_copies(std::vector<MountStep> steps);
  /// As of the last `with_copies` that covered it.
  bool is_shown(const std::string& path) const;
  /// Whether it is no longer as `with_copies` found it. False for any other path.
  bool has_changed(const std::string& path) const;
  std::vector<std::string> changed() const;

 private:
  struct State {
    /// Of the content and the mode, or 0 if it could not be read. `nullopt` until it has been covered.
    std::optional<size_t> hash;
    bool is_hidden_otherwise = false;
    bool is_shown = false;
  };

  bool is_screening_rule(const FileRule& rule) const;
  bool is_hidden_by_another_rule(const std::string& path, bool heeds_suspension = false) const;

  Screening screening_;
  const FileRules& rules_;
  /// By real path.
  std::map<std::string, State> files_;
};

}  // namespace cordon
