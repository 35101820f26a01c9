#include "gateway/status/access.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/printable.hpp"
#include "base/text.hpp"
#include "gateway/cli/terminal.hpp"
#include "profiles/profile.hpp"
#include "profiles/secrets.hpp"
#include "profiles/shipped.hpp"

namespace cordon {
namespace {

void add_once(std::vector<std::string>& list, const std::string& text) {
  constexpr size_t kMaxEntries = 1000;
  if (list.size() < kMaxEntries && std::ranges::count(list, text) == 0) list.push_back(text);
}

std::vector<std::string> profiles_of(const Config& config) {
  std::vector<std::string> names;
  for (const auto& entry : config.written.match.entries) {
    if (entry.origin.layer == Origin::Layer::shipped) add_once(names, entry.origin.name);
  }
  if (config.project_policy && config.project_policy->trust() == ProjectPolicy::Trust::trusted)
    names.emplace_back("the project's");
  const auto is_own = [&](const std::string& path) {
    return path != config.folders.profile_of(kEveryServer) && path != config.folders.srt_settings();
  };
  if (std::ranges::any_of(config.profile_files, is_own)) names.emplace_back("yours");
  return names;
}

}  // namespace

bool is_standing_layer(const Origin& origin, const Config& config) {
  const auto is_its_own = [&](const auto& entry) { return entry.origin == origin; };
  return origin.layer == Origin::Layer::launcher ||
         (origin.layer == Origin::Layer::shipped &&
          std::ranges::none_of(config.written.match.entries, is_its_own));
}

std::string short_path(const std::string& path, const Folders& folders) {
  if (is_within(path, folders.working) && !is_within(folders.home, folders.working))
    return "." + path.substr(folders.working.size());
  return is_within(path, folders.home) && folders.home != "/" ? "~" + path.substr(folders.home.size()) : path;
}

Access Access::of(const Config& config) {
  const Settings& settings = config.settings;
  const FilesystemPolicy& files = config.policy.filesystem;
  Access access;
  access.profiles = profiles_of(config);
  access.has_private_home = files.private_home.has_value();
  const auto add_paths = [&](std::vector<std::string>& list, const Field<std::string>& grants,
                             const Settings::PathList* denials) {
    for (const auto& grant : grants.entries) {
      const std::string path = config.folders.absolute(grant.value);
      if (is_standing_layer(grant.origin, config) || is_within_any(path, files.kept_folders) ||
          (denials != nullptr && denials->origin_of(grant.value) != nullptr))
        continue;
      const std::string name =
          path == config.folders.working ? "the project" : short_path(path, config.folders);
      add_once(list, grant.name.empty() ? name : name + " (in " + grant.name + ")");
    }
  };
  if (!files.private_home) {
    const auto hides_stores = [](const auto& entry) { return entry.origin.name == "credentials"; };
    access.reads.emplace_back(std::ranges::any_of(settings.filesystem.deny_read.entries, hides_stores)
                                  ? "all but credentials"
                              : files.deny_read.empty() ? "everything"
                                                        : "all that denyRead leaves");
  } else if (!files.private_home->hides_working_directory &&
             !config.folders.spans_home(config.folders.working)) {
    access.reads.emplace_back("the project");
  }
  add_paths(access.reads, settings.filesystem.allow_read, nullptr);
  add_paths(access.reads, settings.tools.rights.allow_read, nullptr);
  add_paths(access.writes, settings.filesystem.allow_write, &settings.filesystem.deny_write);
  add_paths(access.writes, settings.tools.rights.allow_write, &settings.filesystem.deny_write);
  if (files.private_home) {
    add_paths(access.reads, settings.filesystem.private_home_shows, nullptr);
    for (const std::string& written : access.writes) add_once(access.reads, written);
  }
  if (config.written.filesystem.allow_write.origin_of("${roots}") != nullptr)
    access.writes.emplace_back("the client's roots");
  add_paths(access.sockets, settings.network.allow_unix_sockets, nullptr);
  if (config.policy.sockets.allow_all) access.sockets = {"every Unix socket"};
  for (const Settings::List* hosts :
       {&settings.network.allowed_domains, &settings.tools.rights.allowed_domains}) {
    for (const auto& host : hosts->entries) {
      if (settings.network.denied_domains.origin_of(host.value) == nullptr)
        add_once(access.hosts, host.name.empty() ? host.value : host.value + " (in " + host.name + ")");
    }
  }
  Environment variables = config.environment;
  for (const auto& entry : settings.env.set.entries) {
    if (entry.origin.layer != Origin::Layer::file) variables.erase(entry.name);
  }
  access.secrets = secrets_among(std::move(variables));
  for (const SecretRule& rule : config.secrets) add_once(access.masked, rule.secret.name);
  return access;
}

std::string Access::text(size_t width) const {
  const auto list = [&](std::vector<std::string> items) {
    for (std::string& item : items) item = printable(item == "*" ? "any host" : item);
    return items.empty() ? "nothing" : abridged(items, width);
  };
  std::vector<std::string> places = hosts;
  places.insert(places.end(), sockets.begin(), sockets.end());
  return "reads " + (reads.empty() ? "nothing of yours" : list(reads)) + "; writes " + list(writes) +
         "; reaches " + list(places);
}

std::vector<std::string> secrets_among(Environment variables) {
  static const Settings credentials =
      parse_profile(find_shipped("credentials")->text, {Origin::Layer::shipped, "credentials"});
  return filter_environment(credentials.env, variables);
}

}  // namespace cordon
