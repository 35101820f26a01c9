#pragma once

#include <string>

#include "base/fd.hpp"

namespace cordon {

/// How many inotify watches one sandbox may have. The user's editor needs them too, so each sandbox gets
/// 1/512 of the user's limit, and only sixteen at a time get a larger share of 1/64.
class WatchBudget {
 public:
  /// The sandboxes that count are those with the same `lock_file`, which may be empty.
  explicit WatchBudget(std::string lock_file) : lock_file_(std::move(lock_file)) {}

  /// Takes one of the larger shares once the small one is used up.
  bool allows(size_t watches);

 private:
  bool take_large_share();

  std::string lock_file_;
  size_t users_limit_ = 0;
  Fd share_;
};

}  // namespace cordon
