#pragma once

#include <span>
#include <string_view>

namespace cordon {

/// A file or folder that programs outside the sandbox run or take commands from. Writing it would be an
/// escape.
struct ProtectedName {
  /// What reports and `filesystem.allowProtected` call it.
  std::string_view name;
  /// Matched at any depth, in any letter case.
  std::string_view glob;
  /// A folder may have this name; a file or a symlink may not.
  bool unless_folder = false;
};

std::span<const ProtectedName> protected_names();
/// Whether an `allowProtected` entry lifts the protection of `name` everywhere, as opposed to under one path.
bool entry_lifts(std::string_view entry, const ProtectedName& name);
/// Throws an Error for an `allowProtected` entry that could lift nothing.
void require_allow_protected(std::string_view entry);

}  // namespace cordon
