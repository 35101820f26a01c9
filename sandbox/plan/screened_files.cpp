#include "sandbox/plan/screened_files.hpp"

#include <linux/openat2.h>
#include <sys/stat.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/trace.hpp"

namespace cordon {
namespace {

struct FileCopy {
  std::string text;
  bool is_executable = false;

  size_t hash() const { return std::hash<std::string>()(text) + (is_executable ? 1 : 0); }
};

/// `nullopt` for anything but a small regular file at exactly that path.
std::optional<FileCopy> read_copy(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{256} << 10;
  if (type_unless_silent(path) != FileType::other) return std::nullopt;
  const Fd file = open_resolving(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, RESOLVE_NO_SYMLINKS);
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  auto text = read_all(file.get(), kMaxBytes + 1);
  if (!text || text->size() > kMaxBytes) return std::nullopt;
  return FileCopy{.text = std::move(*text), .is_executable = (status.st_mode & S_IXUSR) != 0};
}

}  // namespace

ScreenedFiles::ScreenedFiles(Screening screening, const FileRules& rules) : rules_(rules) {
  follow_new_rules(std::move(screening));
}

void ScreenedFiles::follow_new_rules(Screening screening) {
  screening_ = screening.may_show ? std::move(screening) : Screening();
  for (auto& [path, state] : files_) {
    if (state.hash && state.is_hidden_otherwise != is_hidden_by_another_rule(path))
      state = {.hash = ~*state.hash};
  }
  std::erase_if(files_, [this](const auto& file) {
    return !rules_.hidden_by(components_of(file.first), FileType::other);
  });
  for (const FileRule& rule : rules_.deny_read) {
    if (is_screening_rule(rule)) files_[rule.pattern.base()];
  }
}

bool ScreenedFiles::is_screening_rule(const FileRule& rule) const {
  return rule.source.kind == RuleSource::Kind::deny_read && rule.pattern.is_literal() &&
         std::ranges::count(screening_.entries, rule.source.entry) > 0;
}

bool ScreenedFiles::is_hidden_by_another_rule(const std::string& path, bool heeds_suspension) const {
  const Components components = components_of(path);
  const FileRules others = rules_.rules_for(components, [&](const FileRule& rule) {
    return is_screening_rule(rule) || (heeds_suspension && rules_.is_suspended(rule));
  });
  return others.hidden_by(components, FileType::other).has_value();
}

bool ScreenedFiles::has_file_in(const std::string& folder) const {
  return std::ranges::any_of(files_, [&](const auto& file) {
    return file.first.starts_with(folder) && parent_of(file.first) == folder &&
           type_unless_silent(file.first) != FileType::missing;
  });
}

std::vector<MountStep> ScreenedFiles::with_copies(std::vector<MountStep> steps) {
  for (MountStep& step : steps) {
    const auto file = files_.find(step.path);
    if (step.kind != MountStep::Kind::cover || file == files_.end()) continue;
    auto copy = read_copy(step.path);
    const bool is_hidden_otherwise = is_hidden_by_another_rule(step.path);
    file->second = {.hash = copy ? copy->hash() : 0,
                    .is_hidden_otherwise = is_hidden_otherwise,
                    .is_shown = copy && screening_.may_show && !is_hidden_otherwise &&
                                screening_.may_show(step.path, copy->text)};
    if (!file->second.is_shown) continue;
    step.kind = MountStep::Kind::generated;
    step.text = std::move(copy->text);
    step.is_executable = copy->is_executable;
  }
  return steps;
}

bool ScreenedFiles::is_shown(const std::string& path) const {
  const auto file = files_.find(path);
  return file != files_.end() && file->second.is_shown &&
         !is_hidden_by_another_rule(path, /*heeds_suspension=*/true);
}

bool ScreenedFiles::has_changed(const std::string& path) const {
  const auto file = files_.find(path);
  if (file == files_.end() || !file->second.hash) return false;
  const auto copy = read_copy(path);
  return file->second.hash != (copy ? copy->hash() : 0);
}

std::vector<std::string> ScreenedFiles::changed() const {
  std::vector<std::string> paths;
  for (const auto& file : files_) {
    if (has_changed(file.first)) paths.push_back(file.first);
  }
  return paths;
}

}  // namespace cordon
