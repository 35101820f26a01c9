#include "base/trace.hpp"

#include <utility>

#include "base/path.hpp"
#include "base/text.hpp"

namespace cordon {

namespace {

thread_local std::unordered_set<std::string>* known_folders = nullptr;

FileType remembered_type(const std::string& path) {
  if (known_folders != nullptr && known_folders->contains(path)) return FileType::folder;
  const FileType type = type_at(path);
  if (known_folders != nullptr && type == FileType::folder) known_folders->insert(path);
  return type;
}

}  // namespace

KnownFolders::KnownFolders() : outer_(std::exchange(known_folders, &folders_)) {}

KnownFolders::~KnownFolders() {
  known_folders = outer_;
}

Trace trace_path(std::string_view path, Patience patience) {
  constexpr size_t kMaxLinks = 40;
  Trace trace{"/", FileType::folder, {}};
  std::vector<std::string> pending;
  const auto push = [&](std::string_view text) {
    const Components names = components_of(text);
    pending.insert(pending.end(), names.rbegin(), names.rend());
  };
  push(path);
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (name == ".") continue;
    require_answer(trace.real, patience);
    if (name == "..") trace.folders_left.push_back(trace.real);
    const std::string next = name == ".." ? parent_of(trace.real) : join_path(trace.real, name);
    if (trace.type != FileType::missing || name == "..") trace.type = remembered_type(next);
    // What a symlink in /proc means depends on the process that follows it.
    const bool follow = trace.type == FileType::symlink && !is_within(next, "/proc");
    const auto target = follow && trace.symlinks.size() < kMaxLinks ? read_symlink(next) : std::nullopt;
    if (!target) {
      trace.real = next;
      continue;
    }
    trace.symlinks.push_back({next, *target});
    trace.type = FileType::folder;
    if (target->starts_with('/')) trace.real = "/";
    push(*target);
  }
  return trace;
}

std::optional<Trace> trace_unless_silent(std::string_view path) {
  try {
    return trace_path(path, Patience::brief);
  } catch (const SilentMount&) {
    return std::nullopt;
  }
}

FileType type_unless_silent(const std::string& path) {
  if (!has_remote_mounts()) return type_at(path);
  const auto folder = trace_unless_silent(parent_of(path));
  return folder && !is_silent_mount(folder->real) ? type_at(path) : FileType::missing;
}

std::string normal_or_real_path(const std::string& path) {
  return contains(path, "..") ? trace_path(path).real : normal_path(path);
}

std::string expand_path(std::string_view written, std::string_view working_directory, std::string_view home) {
  if (written == "~" || written.starts_with("~/")) return std::string(home).append(written.substr(1));
  return join_path(working_directory, written);
}

}  // namespace cordon
