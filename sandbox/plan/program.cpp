#include "sandbox/plan/program.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/path.hpp"
#include "base/search_path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"

namespace cordon {
namespace {

/// The programs that a script's first line names: `/usr/bin/env -S node --flag` names two.
std::vector<std::string> interpreters_of(const std::string& script) {
  const std::string head = read_file(script, 256).value_or("");
  if (!head.starts_with("#!")) return {};
  const auto words = split(std::string_view(head).substr(2, head.find('\n') - 2), " \t\r");
  if (words.empty()) return {};
  std::vector<std::string> programs{std::string(words[0])};
  if (name_of(words[0]) != "env") return programs;
  for (size_t i = 1; i < words.size() && programs.size() == 1; ++i) {
    if (!words[i].starts_with('-') && !contains(words[i], "=")) programs.emplace_back(words[i]);
  }
  return programs;
}

void add_installation(const std::string& program, std::string_view home, std::vector<std::string>& paths) {
  if (const size_t at = program.find("/node_modules/"); at != std::string::npos) {
    paths.push_back(program.substr(0, at) + "/node_modules");
  }
  const std::string folder = parent_of(program);
  const std::string prefix = parent_of(folder);
  // These prefixes hold far more than one program's installation.
  if (is_within(home, prefix) || prefix == join_path(home, ".local")) return;
  const auto add = [&](std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) paths.push_back(join_path(prefix, name));
  };
  if (name_of(folder) == "shims") {
    // A version manager picks the real program at run time.
    add({"shims", "bin", "libexec", "plugins", "versions", "installs", "version", "pyenv.d", "rbenv.d"});
  } else if (name_of(folder) == "bin" && type_at(join_path(prefix, "lib")) == FileType::folder) {
    add({"bin", "lib", "lib64", "libexec", "pyvenv.cfg"});
  }
}

}  // namespace

std::vector<std::string> installation_of(std::string_view name, const ProgramSearch& search) {
  constexpr size_t kMaxPrograms = 8;
  std::vector<std::string> paths;
  std::vector<std::string> programs{std::string(name)};
  bool is_untrusted = false;
  for (size_t i = 0; i < programs.size() && i < kMaxPrograms; ++i) {
    const auto found = find_program(programs[i], search.search_path, search.working_directory);
    if (!found) continue;
    const Trace trace = trace_path(*found);
    is_untrusted = is_untrusted || search.writable.untrusted_symlink(trace) != nullptr;
    const bool is_writable = search.writable.contains(trace.real);
    if (is_untrusted && !is_writable && !is_interpreter(name_of(trace.real))) continue;
    is_untrusted = is_untrusted || is_writable;
    paths.push_back(*found);
    for (const Symlink& symlink : trace.symlinks) {
      if (!search.writable.contains(symlink.path)) add_installation(symlink.path, search.home, paths);
    }
    if (!is_writable) add_installation(trace.real, search.home, paths);
    for (std::string& interpreter : interpreters_of(trace.real)) programs.push_back(std::move(interpreter));
  }
  return paths;
}

}  // namespace cordon
