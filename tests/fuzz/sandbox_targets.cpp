// The code that an attacker reaches from inside the sandbox: the broker's path resolver, the decision about a
// file access, and the gateway's reading of control messages.

#include <linux/openat2.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "resolver_rig.hpp"
#include "sandbox/linux/control/messages.hpp"
#include "sandbox/policy/file_access.hpp"
#include "sandbox/policy/git_config.hpp"
#include "targets.hpp"

namespace cordon::fuzz {
namespace {

/// Keeps to the names of the rig's tree, so that nearly every input is a meaningful path.
std::string path_from(std::string_view line) {
  constexpr std::string_view kLetters = "dfabcx./";
  std::string path;
  for (const char c : line.substr(0, 200))
    path += contains(kLetters, {&c, 1}) ? c : kLetters[static_cast<unsigned char>(c) % kLetters.size()];
  return path.empty() ? "." : path;
}

void require_as_kernel(const ResolverRig& rig, const std::string& path, Follow follow, bool in_root) {
  const unsigned flags = O_PATH | (follow == Follow::no ? O_NOFOLLOW : 0);
  Fd expected;
  do {  // RESOLVE_IN_ROOT gives up whenever any process renames or mounts.
    expected = open_resolving(rig.folder.get(), path, flags, in_root ? RESOLVE_IN_ROOT : 0);
  } while (!expected && errno == EAGAIN);
  const int error = expected ? 0 : errno;

  const Location found = rig.locate(path, follow, in_root);
  // The handlers make these two checks themselves.
  const bool is_no_folder = found.target && found.has_trailing_slash && found.type() != FileType::folder;
  const int found_error = found.error != 0 ? found.error
                          : !found.target  ? ENOENT
                          : is_no_folder   ? ENOTDIR
                                           : 0;
  require(found_error == error, "a path fails as it does in the kernel", path);
  require(found.path == normal_path(found.path), "a resolved path is normal", path);
  if (expected)
    require(found.path == read_symlink(magic_path(expected)), "a path leads where the kernel's does", path);

  const auto simple = follow == Follow::yes && !in_root ? rig.locate_simple(path) : std::nullopt;
  if (simple) {
    require(simple->path == found.path && bool(simple->target) == (error == 0) && found.aliases.empty(),
            "the fast path agrees with the full one", path);
  }
}

RuleList* list_for(FileRules& rules, char letter) {
  constexpr std::string_view kLetters = "rRwWp";
  const std::array lists{&rules.deny_read, &rules.allow_read, &rules.deny_write, &rules.allow_write,
                         &rules.protect};
  const size_t index = kLetters.find(letter);
  return index == npos ? nullptr : lists.at(index);
}

bool any_covers(const RuleList& rules, const std::string& path) {
  // Without the index, so that it is tested too.
  return std::ranges::any_of(
      rules, [&](const FileRule& rule) { return rule.pattern.match(components_of(path)).has_value(); });
}

}  // namespace

/// Four lines give the targets of the symlinks a, b, d/a and d/c. Each later line is a path.
void check_resolver(std::string_view input) {
  const ResolverRig rig;
  for (const char* name : {"a", "b", "d/a", "d/c"}) rig.add_symlink(name, path_from(take_line(input)));
  while (!input.empty()) {
    const std::string path = path_from(take_line(input));
    for (const Follow follow : {Follow::yes, Follow::no}) {
      for (const bool in_root : {false, true}) require_as_kernel(rig, path, follow, in_root);
    }
  }
}

/// The first line is a path and the second an alias of it. Each later line is a rule: a letter for its list,
/// perhaps a base and ":", and a glob.
void check_access_decision(std::string_view input) {
  const std::string path = normal_path(take_line(input));
  const std::vector<std::string> aliases{normal_path(take_line(input))};
  FileRules rules;
  FileRules reversed;
  for (int count = 0; count < 16 && !input.empty(); ++count) {
    const std::string_view line = take_line(input).substr(0, 40);
    if (line.empty() || list_for(rules, line[0]) == nullptr) continue;
    const size_t split = line.find(':') == npos ? 0 : line.find(':');
    const FileRule rule{PathPattern(line.substr(1, split == 0 ? 0 : split - 1), line.substr(split + 1)), {}};
    list_for(rules, line[0])->push_back(rule);
    RuleList& list = *list_for(reversed, line[0]);
    for (const FileRule& earlier : std::exchange(list, {rule})) list.push_back(earlier);
  }
  const auto allows = [](const FileRules& under, const FileAccess& access) {
    return !check_access(under, access, [](const std::string&) { return FileType::missing; });
  };
  using enum FileAccess::Act;
  const bool is_readable = allows(rules, {read, path});
  require(is_readable || any_covers(rules.deny_read, path), "only denyRead hides");
  require(!is_readable || !any_covers(rules.deny_read, path) || any_covers(rules.allow_read, path),
          "only allowRead reopens");
  const bool is_writable = is_readable && any_covers(rules.allow_write, path) &&
                           !any_covers(rules.deny_write, path) && !any_covers(rules.protect, path);
  require(allows(rules, {write, path}) == is_writable, "a write needs a grant, and no rule against it");
  for (const FileAccess::Act act : {read, write, make_folder, move_with_folder, connect}) {
    for (const FileType type : {FileType::other, FileType::folder, FileType::symlink}) {
      const FileAccess access{.act = act, .path = path, .type = type, .aliases = aliases};
      const bool is_allowed = allows(rules, access);
      require(is_allowed == allows(reversed, access), "the order of rules does not matter");
      require(!is_allowed || allows(rules, {act, path, type}), "a symlink never widens a right");
      require(!is_allowed || is_readable, "a hidden path allows nothing");
    }
  }
}

void check_git_config(std::string_view input) {
  for (const GitSetting& setting : parse_git_config(input)) {
    require(setting.value.size() <= input.size(), "a value is no longer than the text");
    for (const GitPath& named : paths_named_by(setting))
      require(!named.path.empty(), "no setting names the empty path, which would be the whole tree",
              setting.value);
  }
}

/// The first byte is the number of descriptors, and the rest is the packet.
void check_control(std::string_view input) {
  if (input.empty()) return;
  std::vector<Fd> fds(static_cast<unsigned char>(input[0]) % 8);
  const size_t count = fds.size();
  input.remove_prefix(1);
  control::Encoder again;
  try {
    again.put(control::Decoder(input, std::move(fds)).finish<control::FromInit>());
  } catch (const control::ProtocolError&) {
    return;
  }
  require(again.bytes == input && again.fds.size() == count, "only what encoding can produce is accepted");
}

}  // namespace cordon::fuzz
