#include "sandbox/linux/outside/rule_changes.hpp"

#include "base/text.hpp"
#include "cordon/error.hpp"

namespace cordon {

std::vector<std::string> grantable_folders() {
  std::vector<std::string> folders{"/run/media"};
  walk("/", 1, [&](const std::string& path, FileType type) {
    // Init would wait for ever at a mount that does not answer.
    if (type == FileType::folder && !is_one_of(path, "/dev /proc /run /sys") && !is_remote_mount(path))
      folders.push_back(path);
  });
  return folders;
}

FilesystemPolicy with_fixed_members(FilesystemPolicy files, const FilesystemPolicy& launch) {
  files.private_tmp = launch.private_tmp;
  files.turn_file = launch.turn_file;
  files.allow_devices = launch.allow_devices;
  return files;
}

void require_replaceable(const Survey& now, const Survey& next, const FilterOptions& options) {
  if (!options.brokered) throw Error("without the broker, the file rules are fixed at the launch");
  const HomeRules& home = now.rules.private_home;
  if (home.is_on() != next.rules.private_home.is_on() || home.own_home != next.rules.private_home.own_home ||
      now.home_plan.storage != next.home_plan.storage)
    throw Error("the new rules give the server another home folder");
  if (now.rules.private_folders != next.rules.private_folders)
    throw Error("the new rules give the server another temporary folder");
  if (!options.observe_reads && !next.rules.deny_read.empty())
    throw Error("nothing was hidden at the launch, so the broker does not see reads");
}

void erase_remounted(PathSet& writable, const FileRules& before, const FileRules& next) {
  std::erase_if(writable, [&](const std::string& folder) {
    Components top_level = components_of(folder);
    top_level.resize(std::min<size_t>(top_level.size(), 1));
    return before.hidden_by(top_level).has_value() != next.hidden_by(top_level).has_value();
  });
}

void require_writable(const Survey& next, const PathSet& writable) {
  for (const std::string& root : next.writable_roots) {
    if (!is_within_any(root, writable))
      throw Error("Landlock, which cannot be widened, keeps the broker from writing in " + root);
  }
}

}  // namespace cordon
