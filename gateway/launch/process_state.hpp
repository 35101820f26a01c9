#pragma once

// What a supervisor changes in its own process.

#include <sys/resource.h>

#include "base/fd.hpp"

namespace cordon {

/// Blocks the signals that are forwarded to the command, and returns a signalfd for them.
Fd open_signals();

/// Raises the soft limit on open files to the hard limit, since each proxied connection takes two
/// descriptors. A command must not inherit that, so destroy this object before starting one.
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
