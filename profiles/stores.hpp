#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.hpp"
#include "profiles/folders.hpp"

namespace cordon {

/// Every place where the user's variables may have put a store. Many clients pass on only a few variables, so
/// the parent's count too. That makes the answers fit for denials, and never for grants.
class StorePlaces {
 public:
  using Paths = std::vector<std::string>;

  StorePlaces(const Folders& folders, const Environment& environment)
      : folders_(folders), environment_(environment) {}

  /// One member of `Folders`: as Cordon uses it, in its usual place, and as the parent would have it.
  Paths all_of(std::string Folders::*folder);

  struct Named {
    /// Absolute, or starting with "./".
    Paths paths;
    /// Whether some value stands for a place that cannot be told, such as "~user/key".
    bool has_unclear = false;
  };
  /// What a variable such as KUBECONFIG names. With `but_own`, the value in Cordon's environment is left out.
  Named named_by(std::string_view variable, bool but_own);

  /// What a server needs and would lose if `path` were hidden, if anything.
  [[nodiscard]] std::optional<std::string> check_can_hide(const std::string& path) const;

 private:
  const Environment& parent();
  void add_place(Named& named, std::string_view value) const;

  const Folders& folders_;
  const Environment& environment_;
  std::optional<Environment> parent_;
};

}  // namespace cordon
