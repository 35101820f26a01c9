#pragma once

// What a supervisor changes in its own process.

#include <sys/resource.h>

#include "base/fd.hpp"

namespace cordon {

/// Blocks the signals that are forwarded to the command, and gives a descriptor to read them from.
Fd open_signals();

/// Raises the limit on open files to its ceiling, since each connection takes two. A command must not inherit
/// that, so drop this object before starting one.
class RaisedFileLimit {
 public:
  RaisedFileLimit();
  RaisedFileLimit(const RaisedFileLimit&) = delete;
  RaisedFileLimit& operator=(const RaisedFileLimit&) = delete;
  ~RaisedFileLimit();

 private:
  rlimit before_{};
};

}  // namespace cordon
