#include "sandbox/linux/outside/ssh_config.hpp"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxSshConfigBytes = size_t{1} << 20;

/// The words of a line of ssh_config(5), without their quotes and without a comment.
std::vector<std::string> ssh_words(std::string_view line) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char c : line) {
    if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote == 0 && (c == ' ' || c == '\t' || (c == '=' && words.size() == 1))) {
      if (!words.back().empty()) words.emplace_back();
    } else if (quote == 0 && c == '#' && words.back().empty()) {
      break;
    } else {
      words.back() += c;
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

std::vector<std::string> paths_matching(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

/// ssh refuses a file that others can write outside the sandbox too.
bool is_safely_roots(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == 0 &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
         static_cast<size_t>(status.st_size) <= kMaxSshConfigBytes;
}

void add_included(std::string_view text, std::map<std::string, std::string>& files) {
  for (const std::string_view line : split(text, "\r\n")) {
    const std::vector<std::string> words = ssh_words(line);
    for (size_t i = 1; i < words.size() && equals_ignoring_case(words[0], "include"); ++i) {
      for (const std::string& path : paths_matching(join_path("/etc/ssh", words[i]))) {
        const auto trace = trace_unless_silent(path);
        if (!trace || files.contains(trace->real) || !is_safely_roots(trace->real)) continue;
        if (auto content = read_file(trace->real, kMaxSshConfigBytes))
          add_included(files[trace->real] = std::move(*content), files);
      }
    }
  }
}

}  // namespace

std::map<std::string, std::string> included_ssh_configs() {
  std::map<std::string, std::string> files;
  if (geteuid() == 0) return files;
  auto text = read_file("/etc/ssh/ssh_config", kMaxSshConfigBytes);
  if (!text) text = read_file("/usr/etc/ssh/ssh_config", kMaxSshConfigBytes);  // openSUSE
  add_included(text.value_or(""), files);
  return files;
}

}  // namespace cordon
