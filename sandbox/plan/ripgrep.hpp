#pragma once

// Lists the files with certain names under some folders, by running ripgrep.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace cordon {

class RipgrepQuery {
 public:
  /// Files with this name are listed, and the files in folders with it. More may be found.
  void add_name(std::string_view name);
  void add_root(const std::string& folder);
  /// Any more might not fit on a command line.
  bool is_full() const;

  const std::set<std::string>& globs() const { return globs_; }
  const std::vector<std::string>& roots() const { return roots_; }

 private:
  std::set<std::string> globs_;
  std::vector<std::string> roots_;
  size_t bytes_ = 0;
};

/// One run of ripgrep, which works in the background from construction on.
class Ripgrep {
 public:
  static bool is_installed();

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
