#include "gateway/report/quiet.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/trace.hpp"
#include "profiles/path_glob.hpp"

namespace cordon {
namespace {

struct Probe {
  ViolationKind kind;
  std::string_view target_part;
};

/// Runtimes try these on their own, and work without them.
constexpr auto kHarmlessProbes = std::to_array<Probe>({
    {ViolationKind::syscall, "io_uring_setup"},            // libuv, at start
    {ViolationKind::file_write, "/__pycache__"},           // Python, beside each module
    {ViolationKind::file_write, "/var/cache/fontconfig"},  // fontconfig, before it uses the user's cache
    {ViolationKind::socket, "/run/nscd/socket"},           // glibc, to look up users and hosts
    {ViolationKind::socket, "/run/systemd/userdb/"},
    {ViolationKind::socket, "/var/lib/sss/pipes/nss"},
});

}  // namespace

QuietList::QuietList(const Config& config, const std::string& command) {
  for (const auto& listed : config.settings.ignore_violations.entries) {
    const std::string& text = listed.value;
    const bool only_at_start_up = listed.name == kStartUpPattern;
    if (text.empty() || (listed.name != "*" && !only_at_start_up && !contains(command, listed.name)))
      continue;
    // srt looks for the text anywhere in the report. Reading it as a path too is what users expect.
    const auto [base, glob] = PathGlob::split(text);
    // Symlinks in it are not followed: a server could plant one to silence everything.
    const PathPattern path(expand_path(base, config.folders.working, trace_path(config.folders.home).real),
                           glob);
    entries_.push_back({.fragment = text == "." || text == ".." ? "" : text,
                        .path = path,
                        .only_at_start_up = only_at_start_up});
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

bool is_usually_a_probe(const Violation& violation) {
  return violation.kind == ViolationKind::socket && violation.rule.ends_with("Unix datagram sockets");
}

}  // namespace cordon
