// Runs the broker's path resolver on the test's own thread, in a small tree of folders and symlinks.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/trace.hpp"
#include "sandbox/linux/broker/resolver.hpp"

namespace cordon {

class ResolverRig {
 public:
  ResolverRig() {
    std::string pattern = std::filesystem::temp_directory_path() / "cordon-resolver-XXXXXX";
    check(mkdtemp(pattern.data()) == nullptr ? -1 : 0, "make", pattern);
    root = trace_path(pattern).real;
    folder = Fd(check(open(root.c_str(), O_PATH | O_CLOEXEC), "open", root));
    for (const char* name : {"d", "d/d"}) check(mkdirat(folder.get(), name, 0700), "make", name);
    for (const char* name : {"f", "d/f"}) check(mknodat(folder.get(), name, S_IFREG | 0600, 0), "make", name);
  }
  ResolverRig(const ResolverRig&) = delete;
  ResolverRig& operator=(const ResolverRig&) = delete;
  ~ResolverRig() {
    std::filesystem::remove_all(root);
    if (fchdir(previous_.get()) != 0) std::abort();
  }

  void add_symlink(const std::string& name, const std::string& target) const {
    check(symlinkat(target.c_str(), folder.get(), name.c_str()), "make", name);
  }

  /// Relative paths start in the tree's root.
  Location locate(const std::string& path, Follow follow = Follow::yes, bool in_root = false) const {
    return resolver_.locate(call_, folder.get(), path, follow, in_root);
  }
  auto locate_simple(const std::string& path) const {
    return resolver_.locate_simple(call_, folder.get(), path);
  }

  std::string root;
  Fd folder;

 private:
  static seccomp_notif from_this_thread() {
    seccomp_notif request{};
    request.pid = static_cast<std::uint32_t>(gettid());
    return request;
  }

  Fd previous_{open(".", O_PATH | O_CLOEXEC)};
  Fd proc_{open("/proc", O_PATH | O_CLOEXEC)};
  Resolver resolver_{proc_.get(), false, std::make_shared<FileRules>()};
  Call call_{from_this_thread(), -1, proc_.get(), true};
};

}  // namespace cordon
