#include "gateway/report/clues.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "sandbox/backend.hpp"

namespace cordon {
namespace {

/// Of each kind.
constexpr std::ptrdiff_t kMaxClues = 8;

/// The first few, as far as a path can be told in free text, which may be inside a JSON string.
std::vector<std::string_view> paths_in(std::string_view text) {
  constexpr size_t kMaxText = 16 << 10;
  constexpr size_t kMaxPaths = 16;
  std::vector<std::string_view> paths;
  text = text.substr(0, kMaxText);
  for (size_t at = 0; at < text.size() && paths.size() < kMaxPaths; ++at) {
    const std::string_view rest = text.substr(at);
    const char before = at == 0 ? ' ' : text[at - 1];
    if (!contains(" \t\n\"'`=([", {&before, 1}) || !(rest.starts_with('/') || rest.starts_with("~/")))
      continue;
    // In quotes, a path may have spaces.
    const std::string_view path =
        rest.substr(0, rest.find_first_of(contains("'`", {&before, 1}) ? "\n\"'`\\" : " \t\n\"'`\\,;:)]"));
    paths.push_back(path.substr(0, path.find_last_not_of('.') + 1));
    at += path.size();
  }
  return paths;
}

}  // namespace

Clues::Clues(const Config& config, std::string program) : config_(config), program_(std::move(program)) {}
Clues::~Clues() = default;

void Clues::keep(const Violation& violation) {
  std::erase_if(kept_, [&](const Violation& clue) { return clue.target == violation.target; });
  if (std::ranges::count(kept_, violation.kind, &Violation::kind) == kMaxClues)
    kept_.erase(std::ranges::find(kept_, violation.kind, &Violation::kind));
  kept_.push_back(violation);
}

void Clues::reset() {
  preview_.reset();
  std::erase_if(kept_, [](const Violation& clue) { return clue.target.starts_with('/'); });
}

FileType Clues::type_in_copy(const std::string& path) const {
  if (!config_.policy.filesystem.private_home) return FileType::missing;
  const std::string home = trace_path(config_.folders.home).real;
  if (!path.starts_with(home + "/.")) return FileType::missing;
  return type_unless_silent(config_.policy.filesystem.private_home->storage + "/home" +
                            path.substr(home.size()));
}

void Clues::keep_if_hidden(const std::string& path) {
  const auto trace = trace_unless_silent(path);
  const auto is_known = [&](const Violation& clue) { return clue.target == trace->real; };
  if (!trace || trace->type == FileType::missing || std::ranges::any_of(kept_, is_known) ||
      type_in_copy(trace->real) != FileType::missing)
    return;
  if (!preview_) {
    preview_ = select_backend(config_.policy)->preview(config_.policy, {{program_}, config_.environment});
  }
  const Verdict read = preview_->check_path(path).read;
  if (!read.allowed && read.grant == Grant::read)
    keep({ViolationKind::file_read, "stat", trace->real, read.rule, read.grant});
}

std::vector<Violation> Clues::take(std::string_view failure) {
  try {
    for (const std::string_view path : paths_in(failure))
      keep_if_hidden(expand_path(path, "/", config_.folders.home));
    // A program that misses its folder makes one, and is then content.
    std::erase_if(kept_,
                  [&](const Violation& clue) { return type_in_copy(clue.target) == FileType::folder; });
  } catch (const Error&) {
    // A mount does not answer. The failure is still delivered, with the clues so far.
  }
  return std::exchange(kept_, {});
}

}  // namespace cordon
