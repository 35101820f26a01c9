#include "base/atomic_file.hpp"

#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/trace.hpp"

namespace cordon {

void make_private_folder(const std::string& path) {
  if (type_at(path) != FileType::missing) return;
  make_private_folder(parent_of(path));
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) check(-1, "make the folder", path);
}

void write_file_atomically(const std::string& path, std::string_view bytes) {
  // A dotfile may be a symlink into a repository, and should stay one.
  const std::string real = trace_path(path).real;
  make_private_folder(parent_of(real));
  std::string temporary = real + ".XXXXXX";
  const Fd file(check(mkostemp(temporary.data(), O_CLOEXEC), "write beside", real));
  struct stat old {};
  const bool exists = stat(real.c_str(), &old) == 0;
  const bool same_access =
      !exists || ((fchown(file.get(), old.st_uid, old.st_gid) == 0 || old.st_uid == geteuid()) &&
                  fchmod(file.get(), old.st_mode & 07777) == 0);
  if (same_access && write_all(file.get(), bytes) && fsync(file.get()) == 0 &&
      rename(temporary.c_str(), real.c_str()) == 0)
    return;
  const std::string reason = errno_text();
  unlink(temporary.c_str());
  throw Error("cannot write " + real + ": " + reason);
}

}  // namespace cordon
