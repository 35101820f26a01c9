#pragma once

#include <string>
#include <vector>

#include "base/path.hpp"
#include "base/trace.hpp"

namespace cordon {

/// Folders in which a server can write, as real paths. Whatever Cordon runs, reads settings from, or follows
/// to a grant is checked against these first.
struct WritableFolders {
  PathSet paths;

  bool contains(const std::string& real_path) const;
  /// The first symlink on the way that a server could have made or redirected. Null if there is none.
  const Symlink* untrusted_symlink(const Trace& trace) const;
  /// Whether a server could have chosen the file's content, by writing it or by redirecting the way to it.
  bool could_have_written(const Trace& trace) const {
    return contains(trace.real) || untrusted_symlink(trace) != nullptr;
  }
};

}  // namespace cordon
