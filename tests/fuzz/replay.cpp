// Runs each target on the files in its folder of the corpus: the seeds, and each input that once failed.

#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "targets.hpp"

namespace {

using namespace cordon;

bool replay(const fuzz::Target& target, const std::string& folder) {
  const Fd opened(check(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open", folder));
  const auto entries = list_folder(opened.get()).value_or(std::vector<FolderEntry>());
  size_t passed = 0;
  for (const FolderEntry& entry : entries) {
    const std::string path = join_path(folder, entry.name);
    try {
      const auto input = read_file(path);
      if (!input) throw Error(errno_text());
      target.check(*input);
      ++passed;
    } catch (const std::exception& problem) {
      std::printf("%s: %s\n", path.c_str(), problem.what());
    }
  }
  std::printf("%s: %zu of %zu inputs pass\n", std::string(target.name).c_str(), passed, entries.size());
  return passed > 0 && passed == entries.size();
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    std::fputs("usage: cordon-fuzz-replay CORPUS\n", stderr);
    return 2;
  }
  bool all_pass = true;
  for (const fuzz::Target& target : fuzz::kTargets)
    all_pass = replay(target, join_path(arguments[1], target.name)) && all_pass;
  return all_pass ? 0 : 1;
}
