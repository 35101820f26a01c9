#include "gateway/report/quiet.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/trace.hpp"

namespace cordon {
namespace {

struct Probe {
  ViolationKind kind;
  std::string_view target_part;
};

/// Runtimes try these on their own, and do as well without.
constexpr auto kHarmlessProbes = std::to_array<Probe>({
    {ViolationKind::syscall, "io_uring_setup"},   // libuv, at start
    {ViolationKind::file_write, "/__pycache__"},  // Python, beside each module
    {ViolationKind::socket, "/run/nscd/socket"},  // glibc, to look up users and hosts
    {ViolationKind::socket, "/run/systemd/userdb/"},
    {ViolationKind::socket, "/var/lib/sss/pipes/nss"},
});

}  // namespace

QuietList::QuietList(const Config& config, const std::string& command) {
  for (const Setting& setting : config.profile.settings) {
    if (setting.key != "ignoreViolations" || setting.value.empty()) continue;
    const bool only_at_start_up = setting.name == kStartUp;
    if (setting.name != "*" && !only_at_start_up && !contains(command, setting.name)) continue;
    // srt looks for the text anywhere in the report. Reading it as a path too is what users expect.
    const std::string& text = setting.value;
    const size_t glob = has_wildcard(text) ? text.rfind('/', text.find_first_of("*?[")) + 1 : text.size();
    // Links in it are not followed: a server could plant one to silence everything.
    const std::string base =
        expand_path(text.substr(0, glob), config.folders.working, trace_path(config.folders.home).real);
    entries_.push_back(
        {text == "." || text == ".." ? "" : text, PathPattern(base, text.substr(glob)), only_at_start_up});
  }
}

bool QuietList::covers(const Violation& violation, bool starting_up) const {
  const std::string& target = violation.target;
  const auto is_probe = [&](const Probe& probe) {
    return probe.kind == violation.kind && contains(target, probe.target_part);
  };
  const auto is_listed = [&](const Entry& entry) {
    if (entry.only_at_start_up && !starting_up) return false;
    return (!entry.fragment.empty() && contains(target, entry.fragment)) ||
           (target.starts_with('/') && entry.path.match(components_of(target)).has_value());
  };
  return std::ranges::any_of(kHarmlessProbes, is_probe) || std::ranges::any_of(entries_, is_listed);
}

}  // namespace cordon
