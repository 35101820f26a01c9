#pragma once

#include <stdexcept>
#include <string>

namespace cordon {

inline constexpr int kStatusOwnFailure = 125;
inline constexpr int kStatusCannotExecute = 126;
inline constexpr int kStatusNotFound = 127;

/// A failure whose text is meant for the user, with the exit status that it calls for.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& text, int status = kStatusOwnFailure)
      : std::runtime_error(text), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

}  // namespace cordon
