#include "sandbox/linux/outside/accounts.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <vector>

#include "base/files.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

/// In the user namespace, every id but the user's own appears as this one.
constexpr unsigned kOverflowId = 65534;
constexpr size_t kIdField = 2;
constexpr size_t kHomeField = 5;

/// The fields of a line of /etc/passwd or /etc/group.
using Account = std::vector<std::string>;

bool fits_in_field(std::string_view text) {
  return text.find_first_of(":\n") == npos;
}

std::string as_field(const char* text) {
  return text != nullptr && fits_in_field(text) ? text : "";
}

/// `look_up` is getpwuid_r or getgrgid_r. The result points into `buffer`.
template <typename Entry>
std::optional<Entry> ask_name_service(int (*look_up)(unsigned, Entry*, char*, size_t, Entry**), unsigned id,
                                      std::vector<char>& buffer) {
  constexpr size_t kMaxSize = size_t{64} << 20;  // A group's entry lists all of its members.
  Entry entry{};
  Entry* found = nullptr;
  buffer.resize(16384);
  while (look_up(id, &entry, buffer.data(), buffer.size(), &found) == ERANGE && buffer.size() < kMaxSize)
    buffer.resize(buffer.size() * 4);
  return found != nullptr ? std::optional(entry) : std::nullopt;
}

std::optional<Account> look_up_user(unsigned id) {
  std::vector<char> buffer;
  const auto user = ask_name_service<passwd>(getpwuid_r, id, buffer);
  if (!user) return std::nullopt;
  return Account{as_field(user->pw_name),  "x",
                 std::to_string(id),       std::to_string(user->pw_gid),
                 as_field(user->pw_gecos), as_field(user->pw_dir),
                 as_field(user->pw_shell)};
}

std::optional<Account> look_up_group(unsigned id) {
  std::vector<char> buffer;
  const auto found = ask_name_service<group>(getgrgid_r, id, buffer);
  if (!found) return std::nullopt;
  return Account{as_field(found->gr_name), "x", std::to_string(id), ""};
}

Account fields_of(std::string_view line) {
  Account fields(1);
  for (const char c : line) {
    if (c == ':') {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
  }
  return fields;
}

/// The first line with that id, as a part of `text`.
std::optional<std::string_view> line_with_id(std::string_view text, unsigned id) {
  const std::string number = std::to_string(id);
  for (const std::string_view line : split(text, "\n")) {
    // "#" starts a comment, and "+" and "-" a reference to NIS.
    if (!contains(line, number) || contains("#+-", trim(line).substr(0, 1))) continue;
    if (const Account fields = fields_of(line); fields.size() > kIdField && fields[kIdField] == number)
      return line;
  }
  return std::nullopt;
}

void add_if_missing(std::string& text, unsigned id, std::optional<Account> (*look_up)(unsigned)) {
  if (line_with_id(text, id)) return;
  const auto account = look_up(id);
  // In front, so that it also comes before a "+" line.
  if (account && !account->front().empty()) text.insert(0, join(*account, ":") + "\n");
}

void set_home(std::string& text, unsigned user, const std::string& home) {
  const auto line = line_with_id(text, user);
  Account fields = fields_of(line.value_or(""));
  if (!line || fields.size() <= kHomeField || !fits_in_field(home)) return;
  fields[kHomeField] = home;
  text.replace(static_cast<size_t>(line->data() - text.data()), line->size(), join(fields, ":"));
}

}  // namespace

std::map<std::string, std::string> account_files(const Policy& policy, const std::string& home) {
  std::map<std::string, std::string> files;
  const auto complete = [&](const char* path, unsigned id, auto look_up, bool has_private_home) {
    const auto original = read_file(path);
    if (!original) return;
    std::string text = *original;
    for (const unsigned wanted : {kOverflowId, id}) add_if_missing(text, wanted, look_up);
    if (has_private_home) set_home(text, id, home);
    if (text != *original) files[path] = std::move(text);
  };
  complete("/etc/passwd", geteuid(), look_up_user, policy.filesystem.private_home.has_value());
  complete("/etc/group", getegid(), look_up_group, false);
  return files;
}

std::string with_local_accounts(std::string_view line, const Policy& policy) {
  // These read files. systemd's module does so once its socket is refused, which is not reported.
  constexpr std::string_view kLocalServices = "compat altfiles usrfiles extrausers db cache systemd";
  const std::vector<std::string_view> words = split(line.substr(0, line.find('#')), ": \t");
  if (words.empty() || !is_one_of(words[0], "passwd group initgroups shadow gshadow"))
    return std::string(line);
  const bool may_reach_daemon = policy.sockets.allow_all || !policy.sockets.allow.empty();
  std::string result = std::string(words[0]) + ": files";
  bool keeps_service = words.size() > 1 && words[1] == "files";
  bool is_action = false;  // As in "[NOTFOUND=return]", which belongs to the service before it.
  for (size_t i = keeps_service ? 2 : 1; i < words.size(); ++i) {
    is_action = is_action || words[i].starts_with('[');
    if (!is_action)
      keeps_service = words[i] != "files" && (may_reach_daemon || is_one_of(words[i], kLocalServices));
    if (keeps_service) result.append(" ").append(words[i]);
    is_action = is_action && !words[i].ends_with(']');
  }
  return result;
}

}  // namespace cordon
