#pragma once

#include <cerrno>
#include <cstring>
#include <string>
#include <string_view>
#include <system_error>

#include "cordon/error.hpp"

namespace cordon {

/// Avoids strerror, which takes a lock that another thread may have held when this process was forked.
inline std::string errno_text(int code = errno) {
  const char* text = strerrordesc_np(code);
  return text != nullptr ? text : "Unknown error " + std::to_string(code);
}

/// Passes a system call's result through, or throws "cannot <step> <subject>: <errno>".
template <typename Result>
Result check(Result result, std::string_view step, std::string_view subject = {}) {
  if (result >= 0) return result;
  const std::string reason = errno_text();
  throw Error("cannot " + std::string(step) + (subject.empty() ? "" : " ") + std::string(subject) + ": " +
              reason);
}

}  // namespace cordon
