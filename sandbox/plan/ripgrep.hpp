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
  /// The names of the files to look for, and of folders whose files to look for. More may be found.
  std::vector<std::string> file_names;
  std::vector<std::string> folder_names = {};
  /// In a small tree, starting and ending threads takes longer than the search.
  bool is_small = false;
};

/// One run of ripgrep, which works in the background from construction on.
class Ripgrep {
 public:
  static bool is_installed();
  static bool can_answer(const RipgrepQuery& query);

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
