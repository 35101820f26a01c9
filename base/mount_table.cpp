#include "base/mount_table.hpp"

#include <algorithm>
#include <set>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"

namespace cordon {
namespace {

/// mountinfo writes spaces, line breaks and backslashes in octal.
std::string unescaped(std::string_view field) {
  std::string text;
  while (!field.empty()) {
    const auto code = field[0] == '\\' ? parse_unsigned(field.substr(1, 3), 8) : std::nullopt;
    text += code ? static_cast<char>(*code) : field[0];
    field.remove_prefix(std::min<size_t>(field.size(), code ? 4 : 1));
  }
  return text;
}

/// Replaces the prefix `from` of `path` with `to`.
std::string rebased(const std::string& path, const std::string& from, const std::string& to) {
  return normal_path(to + "/" + path.substr(from.size()));
}

}  // namespace

MountTable::MountTable() {
  const std::string table = read_file("/proc/self/mountinfo").value_or("");
  for (const std::string_view line : split(table, "\n")) {
    const auto fields = split(line, " ");
    const auto separator = std::ranges::find(fields, "-");
    if (fields.size() <= 4 || fields.end() - separator < 2) continue;
    mounts_.push_back({.id = std::string(fields[0]),
                       .device = std::string(fields[2]),
                       .root = unescaped(fields[3]),
                       .point = unescaped(fields[4]),
                       .type = std::string(separator[1])});
  }
}

std::vector<std::string> MountTable::points_not_in(const MountTable& other) const {
  // The kernel reuses ids at once.
  const auto identity = [](const Mount& mount) {
    return mount.id + " " + mount.device + " " + mount.root + '\0' + mount.point;
  };
  std::set<std::string> known;
  for (const Mount& mount : other.mounts_) known.insert(identity(mount));
  std::vector<std::string> points;
  for (const Mount& mount : mounts_) {
    if (!known.contains(identity(mount))) points.push_back(mount.point);
  }
  return points;
}

const MountTable::Mount* MountTable::mount_containing(const std::string& path) const {
  const Mount* parent = nullptr;
  for (const Mount& mount : mounts_) {
    if (is_within(path, mount.point) && (parent == nullptr || mount.point.size() >= parent->point.size()))
      parent = &mount;
  }
  return parent;
}

std::vector<std::string> MountTable::other_names(const std::string& path) const {
  std::vector<std::string> names;
  const Mount* parent = mount_containing(path);
  if (parent == nullptr) return names;
  const std::string on_disk = rebased(path, parent->point, parent->root);
  for (const Mount& mount : mounts_) {
    if (mount.device != parent->device || !is_within(on_disk, mount.root)) continue;
    std::string name = rebased(on_disk, mount.root, mount.point);
    if (name == path || mount_containing(name) != &mount) continue;
    // The mount may lie under a later one. If that does not answer, the name is kept.
    if (!trace_unless_silent(name) || type_at(name) == type_unless_silent(path))
      names.push_back(std::move(name));
  }
  return names;
}

}  // namespace cordon
