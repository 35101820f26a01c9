#include "base/trace.hpp"

#include "base/path.hpp"
#include "base/text.hpp"

namespace cordon {

Trace trace_path(std::string_view path, Patience patience) {
  constexpr size_t kMaxLinks = 40;
  const bool may_be_silent = has_remote_mounts();
  Trace trace{"/", FileType::folder, {}};
  trace.real.reserve(path.size());
  std::string expanded;
  while (!path.empty()) {
    const std::string_view name = take_name(path);
    if (name.empty() || name == ".") continue;
    if (may_be_silent) require_answer(trace.real, patience);
    if (name == "..") {
      trace.folders_left.push_back(trace.real);
      trace.real = parent_of(trace.real);
    } else {
      trace.real.append(trace.real == "/" ? "" : "/").append(name);
    }
    if (trace.type != FileType::missing || name == "..") trace.type = type_at(trace.real);
    // What a symlink in /proc means depends on the process that follows it.
    const bool follow = trace.type == FileType::symlink && !is_within(trace.real, "/proc");
    const auto target = follow && trace.symlinks.size() < kMaxLinks ? read_symlink(trace.real) : std::nullopt;
    if (!target) continue;
    trace.symlinks.push_back({trace.real, *target});
    trace.type = FileType::folder;
    trace.real = target->starts_with('/') ? "/" : parent_of(trace.real);
    path = expanded = *target + std::string(path);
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
