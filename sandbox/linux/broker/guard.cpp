#include "sandbox/linux/broker/guard.hpp"

#include <algorithm>

#include "sandbox/linux/broker/repositories.hpp"
#include "sandbox/linux/init/control.hpp"

namespace cordon {

Guard::Guard(const FileRules& rules, const Turns& turns, int control)
    : rules_(rules), turns_(turns), control_(control) {
  struct stat status {};
  std::vector<std::string> own = rules.private_folders;
  own.emplace_back("/dev/pts");
  for (const std::string& folder : own) {
    if (stat(folder.c_str(), &status) == 0) private_devices_.push_back(status.st_dev);
  }
  for (int stream = 0; stream <= 2; ++stream) {
    const bool writable = (fcntl(stream, F_GETFL) & O_ACCMODE) != O_RDONLY;
    if (fstat(stream, &status) != 0) continue;
    streams_.emplace_back(status.st_dev, status.st_ino);
    if (writable) outputs_.push_back(streams_.back());
  }
}

// By device, not by path: a host file that came in as a stream may be named /tmp/something too.
bool Guard::is_private(const Location& location) const {
  return std::find(private_devices_.begin(), private_devices_.end(), location.status.st_dev) !=
         private_devices_.end();
}

bool Guard::is_among(const Identities& files, const Location& location) {
  const std::pair identity{location.status.st_dev, location.status.st_ino};
  return !location.folder && std::find(files.begin(), files.end(), identity) != files.end();
}

const FileRule* Guard::hidden_by(const Location& location) const {
  if (rules_.deny_read.empty() || !location.path.starts_with('/')) return nullptr;
  // Any other descriptor may come from O_PATH, which is never refused.
  if (is_among(streams_, location)) return nullptr;
  if (const auto hidden = rules_.hidden_by(components_of(location.path))) return hidden->rule;
  for (const std::string& alias : location.aliases) {
    const auto hidden = rules_.hidden_by(components_of(alias));
    if (hidden && !is_within_any(alias, rules_.passable_links)) return hidden->rule;
  }
  return nullptr;
}

std::optional<Refusal> Guard::refuse_change(const Location& location, FileType type) const {
  const bool nameless = location.target && !location.folder &&
                        (location.status.st_nlink == 0 || !location.path.starts_with('/'));
  if (nameless) return std::nullopt;
  if (is_private(location)) return rules_.refuse_private_write(location.path);
  auto refusal = rules_.refuse_write(location.path, type);
  if (refusal && refusal->grant == Grant::none) return refusal;
  for (const std::string& alias : location.aliases) {
    if (const auto locked = rules_.locked_by(components_of(alias), FileType::folder)) {
      // A link in a denied folder may lead to a granted one; a link that is itself the denied name may not.
      if (locked->depth == components_of(alias).size() || !locked->rule->pattern.is_literal())
        return Refusal{locked->rule->label};
    }
  }
  if (const FileRule* hidden = hidden_by(location); hidden != nullptr && !refusal)
    return Refusal{hidden->label};
  if (refusal || is_within_any(location.path, rules_.kept_folders)) return refusal;
  // These are the entries that a moved folder, or a would-be repository, is searched for.
  const std::string_view name = name_of(location.path);
  if (!location.target && (type == FileType::symlink || type == FileType::socket ||
                           rules_.singles_out(name) || is_repository_mark(name)))
    turns_.require();
  return refuse_repository_change(rules_, location.path);
}

void Guard::require_folder(const Call& call, const Location& location) const {
  if (location.error == 0) return;
  if (hidden_by(location) != nullptr) require_change(call, location, FileType::other);
  throw CallError{location.error};
}

void Guard::require_target(const Call& call, const Location& location) const {
  require_folder(call, location);
  if (!location.target && hidden_by(location) != nullptr) require_change(call, location, FileType::other);
  if (!location.target) throw CallError{ENOENT};
  if (location.has_trailing_slash && location.type() != FileType::folder) throw CallError{ENOTDIR};
}

void Guard::require_change(const Call& call, const Location& location, FileType type) const {
  if (const auto refusal = refuse_change(location, type)) refuse(call, location.path, *refusal);
}

void Guard::require_closable(const Call& call, const Location& folder) const {
  // The next launch could not look inside, and would miss what it has to protect there.
  if (is_private(folder) || is_within_any(folder.path, rules_.kept_folders)) return;
  require_contents_move(call, folder.target, folder.path, folder.path);
}

void Guard::require_arrival(const Call& call, const std::string& path, FileType type) const {
  if (type == FileType::socket && rules_.allows_socket(path)) {
    refuse(call, path, {"a socket moved here would pass for the one in network.allowUnixSockets"});
  }
}

void Guard::require_move(const Call& call, const Location& from, const Location& to) const {
  require_change(call, to, from.type());
  require_change(call, from, from.type());
  if (is_private(from) || is_private(to)) return;  // Nothing is renamed from one file system to another.
  if (is_within_any(from.path, rules_.kept_folders) && is_within_any(to.path, rules_.kept_folders)) return;
  turns_.require();
  require_arrival(call, to.path, from.type());
  if (from.type() == FileType::folder) require_contents_move(call, from.target, from.path, to.path);
}

// Every change that matters here waits for this thread or for its turn, so nothing can be slipped in.
void Guard::require_contents_move(const Call& call, const Fd& folder, const std::string& from,
                                  const std::string& to) const {
  if (std::max(from.size(), to.size()) >= PATH_MAX) throw CallError{ENAMETOOLONG};
  const Fd listing(open(path_through(folder).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const auto entries = listing ? list_folder(listing.get()) : std::nullopt;
  if (!entries) refuse(call, from, {"a folder that cannot be listed may hold a protected path"});
  for (const auto& [name, type] : *entries) {
    const std::string old_path = join_path(from, name);
    const std::string new_path = join_path(to, name);
    if (type == FileType::symlink || rules_.singles_out(name)) {
      for (const std::string* path : {&old_path, &new_path}) {
        if (const auto refusal = rules_.refuse_write(*path, type)) refuse(call, *path, *refusal);
      }
    }
    require_arrival(call, new_path, type);
    if (type == FileType::missing) throw CallError{EACCES};
    if (type != FileType::folder) continue;
    const Fd inner(or_fail(openat(listing.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)));
    require_contents_move(call, inner, old_path, new_path);
  }
}

void Guard::report(const Violation& violation) const {
  send_message(control_, to_message(violation));
}

void Guard::refuse(const Call& call, const std::string& path, const Refusal& refusal) const {
  Violation violation{ViolationKind::file_write, std::string(call.name), path, refusal.rule, refusal.grant};
  const bool ungranted = refusal.grant == Grant::write || refusal.grant == Grant::write_folder;
  const bool beside_granted_file =
      std::any_of(rules_.allow_write.begin(), rules_.allow_write.end(), [&](const FileRule& grant) {
        return grant.pattern.is_literal() && parent_of(grant.pattern.base()) == parent_of(path) &&
               type_at(grant.pattern.base()) == FileType::other;
      });
  if (ungranted && beside_granted_file) {
    violation.rule =
        "filesystem.allowWrite grants a single file here; to save it by rename, grant its folder";
    violation.grant = Grant::write_folder;
  }
  report(violation);
  // EROFS is what the mounts alone would answer.
  throw CallError{ungranted ? EROFS : EPERM};
}

}  // namespace cordon
