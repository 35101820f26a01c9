#pragma once

// Lists the files with certain names under some folders, by running ripgrep.

#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"

namespace cordon {

struct SearchRoot {
  std::string path;
  /// Levels to descend; nothing for all of them.
  std::optional<size_t> depth;
};

struct RipgrepQuery {
  std::vector<SearchRoot> roots;
  /// Files with these names are listed, and the files in folders with them. More may be found.
  std::vector<std::string> names;
};

/// One run of ripgrep, which works in the background from construction on.
class Ripgrep {
 public:
  static bool is_installed();
  /// Whether it fits on a command line.
  static bool can_take(const RipgrepQuery& query);

  explicit Ripgrep(const RipgrepQuery& query);
  Ripgrep(const Ripgrep&) = delete;
  Ripgrep& operator=(const Ripgrep&) = delete;
  ~Ripgrep();

  std::vector<std::string> finish();

 private:
  int reap();

  pid_t pid_ = -1;
  Fd output_;
  Fd errors_;
};

}  // namespace cordon
