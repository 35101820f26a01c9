#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace cordon {

/// `restart.max`, with exponential back-off.
class RestartBudget {
 public:
  explicit RestartBudget(std::uint64_t max = 0) : max_(max) {}

  bool has_any_left() const { return used_ < max_; }
  std::uint64_t used() const { return used_; }
  /// Allows no further restart.
  void revoke() { max_ = 0; }

  /// Uses up one restart, and returns how long to wait before it.
  std::chrono::milliseconds take() {
    constexpr std::chrono::milliseconds kFirstDelay{100};
    constexpr std::chrono::milliseconds kLongestDelay{10'000};
    return std::min(kFirstDelay * (1 << std::min<std::uint64_t>(used_++, 16)), kLongestDelay);
  }

 private:
  std::uint64_t max_;
  std::uint64_t used_ = 0;
};

}  // namespace cordon
