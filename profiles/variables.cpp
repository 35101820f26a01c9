#include "profiles/variables.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "base/url.hpp"
#include "cordon/host.hpp"
#include "profiles/secrets.hpp"

namespace cordon {
namespace {

constexpr std::string_view kIfSecret = "ifSecret:";
const std::vector<std::string> kNames{
    "workspace", "state",     "cache",   "launcherCache", "argFolders",  "argHosts",    "scriptFolder",
    "home",      "xdgConfig", "xdgData", "cordonState",   "cordonCache", "npmRegistry", "pythonIndex"};

struct Reference {
  std::string_view before;
  std::string_view name;
  std::string_view after;
};

std::optional<Reference> first_reference(std::string_view text) {
  const size_t start = text.find("${");
  if (start == npos) return std::nullopt;
  for (size_t at = start + 1, depth = 0; at < text.size(); ++at) {
    depth += text[at] == '{' ? 1 : 0;
    if (text[at] == '}' && --depth == 0)
      return Reference{text.substr(0, start), text.substr(start + 2, at - start - 2), text.substr(at + 1)};
  }
  throw Error("a \"${\" is not closed");
}

/// A variable's name, and what follows ":-" in it.
std::pair<std::string_view, std::string_view> split_default(std::string_view name) {
  const size_t at = name.find(":-");
  return {name.substr(0, at), at == npos ? "" : name.substr(at + 2)};
}

std::optional<Ecosystem> registry_variable(std::string_view name) {
  if (split_default(name).first == "npmRegistry") return Ecosystem::npm;
  if (split_default(name).first == "pythonIndex") return Ecosystem::python;
  return std::nullopt;
}

std::vector<std::string> hosts_in(const std::vector<std::string>& urls) {
  std::vector<std::string> hosts;
  for (const std::string& url : urls) {
    if (std::string host = host_in_url(url); !host.empty()) hosts.push_back(std::move(host));
  }
  return hosts;
}

std::vector<std::string> with_secrets(std::vector<std::string> paths, const Folders& folders) {
  constexpr size_t kMaxSize = size_t{1} << 20;
  std::erase_if(paths, [&](const std::string& written) {
    const Trace trace = trace_path(expand_path(written, folders.working, folders.home));
    return trace.type != FileType::other || !holds_secret(read_file(trace.real, kMaxSize).value_or(""));
  });
  return paths;
}

/// The folder of the nearest manifest above a script, or else the script's own.
std::string project_of(const std::string& script) {
  if (const size_t at = script.find("/node_modules/"); at != npos) return script.substr(0, at);
  for (std::string folder = script; folder != "/"; folder = parent_of(folder)) {
    if (type_at(folder + "/package.json") != FileType::missing ||
        type_at(folder + "/pyproject.toml") != FileType::missing)
      return folder;
  }
  return parent_of(script);
}

}  // namespace

bool depends_on_secret(std::string_view text) {
  return contains(text, std::string("${").append(kIfSecret));
}

void require_known_variables(std::string_view text) {
  for (auto reference = first_reference(text); reference; reference = first_reference(reference->after)) {
    const std::string_view name = reference->name;
    if (name.starts_with("env:") || name.starts_with("host:") || name.starts_with("folder:") ||
        name.starts_with(kIfSecret)) {
      require_known_variables(name);
    } else if (!registry_variable(name) && std::find(kNames.begin(), kNames.end(), name) == kNames.end()) {
      throw Error("unknown variable ${" + std::string(name) + "}; there are " + join(kNames, ", ") +
                  ", env:NAME, host:NAME, folder:NAME and ifSecret:PATH");
    }
  }
}

std::string host_in_url(std::string_view url) {
  constexpr std::array<std::pair<std::string_view, std::uint16_t>, 12> kPorts{{{"http", 80},
                                                                               {"https", 443},
                                                                               {"ws", 80},
                                                                               {"wss", 443},
                                                                               {"postgres", 5432},
                                                                               {"postgresql", 5432},
                                                                               {"mysql", 3306},
                                                                               {"redis", 6379},
                                                                               {"rediss", 6379},
                                                                               {"mongodb", 27017},
                                                                               {"amqp", 5672},
                                                                               {"amqps", 5671}}};
  const Url parts = Url::parse(url);
  if (!parts.scheme) return {};
  const auto* usual = std::find_if(kPorts.begin(), kPorts.end(),
                                   [&](const auto& row) { return parts.has_scheme(row.first); });
  const auto to = Destination::parse(parts.host_and_port,
                                     usual == kPorts.end() ? std::nullopt : std::optional(usual->second));
  return to ? to->text() : "";
}

std::string launcher_cache(const std::string& server_cache, int number) {
  return server_cache + "/launcher-" + std::to_string(number);
}

Settings Variables::expand(const Settings& settings) {
  written_ = &settings;
  expanded_ = settings;
  std::vector<std::pair<const Key*, const Entry<std::string>*>> pending;
  for (const Key& key : profile_keys()) {
    if (!key.takes_variables()) continue;
    const auto field_of = std::get<Member<std::string>>(key.member);
    field_of(expanded_).entries.clear();
    for (const auto& entry : field_of(settings).entries) pending.emplace_back(&key, &entry);
  }
  // In the order written, because a registry variable inserts the launcher's settings where it is first used.
  std::ranges::sort(pending, {}, [](const auto& item) { return item.second->position; });
  for (const auto& [key, entry] : pending) expand_entry(*key, *entry);
  written_ = nullptr;
  return std::exchange(expanded_, {});
}

void Variables::expand_entry(const Key& key, const Entry<std::string>& entry) {
  Field<std::string>& field = std::get<Member<std::string>>(key.member)(expanded_);
  if (!contains(entry.value, "${")) return expanded_.add(field, entry);

  Values values = expand_text(entry.value);
  if (key.traits.variables == KeyTraits::Variables::expanded_as_path) std::erase(values, "/dev/null");
  const std::string as_written = std::string(key.name) + ": " + entry.value;
  if (values.empty() && key.traits.denies && entry.origin.layer != Origin::Layer::shipped &&
      !depends_on_secret(entry.value))
    notices.insert(as_written + " has no value here, and denies nothing");
  for (std::string& value : values) {
    try {
      if (key.traits.require_valid != nullptr) key.traits.require_valid(value);
    } catch (const Error& error) {
      throw Error(entry.origin.label() + ": " + as_written + ": " + error.what());
    }
    expanded_.add(field, {.value = std::move(value), .origin = entry.origin, .name = entry.name});
  }
}

Variables::Values Variables::expand_text(std::string_view text) {
  const auto reference = first_reference(text);
  if (!reference) return {std::string(text)};
  Values results;
  for (const std::string& value : values_of(reference->name)) {
    for (const std::string& rest : expand_text(reference->after))
      results.push_back(std::string(reference->before).append(value).append(rest));
  }
  return results;
}

Variables::Values Variables::values_of(std::string_view name) {
  if (const auto ecosystem = registry_variable(name))
    return registry_hosts(*ecosystem, split_default(name).second);
  if (name.starts_with(kIfSecret)) return with_secrets(expand_text(name.substr(kIfSecret.size())), folders_);
  if (const size_t colon = name.find(':'); colon != npos)
    return values_from_environment(name.substr(0, colon), name.substr(colon + 1));
  if (name == "workspace") return unless_it_spans_home(folders_.working, "${workspace}");
  if (name == "state") return {*kept_folders.insert(folders_.state_of(server_)).first};
  if (name == "cache") return {*kept_folders.insert(folders_.cache_of(server_)).first};
  if (name == "launcherCache") return {launcher_cache(values_of("cache").front(), 1)};
  if (name == "argFolders") return argument_folders();
  if (name == "argHosts") return hosts_in(argument_values());
  if (name == "home") return {folders_.home};
  if (name == "xdgConfig") return {folders_.xdg_config};
  if (name == "xdgData") return {folders_.xdg_data};
  if (name == "cordonState") return {folders_.state};
  if (name == "cordonCache") return {folders_.cache};
  // ${scriptFolder}. It keeps a script under /tmp visible despite a private /tmp, and must reopen nothing
  // else.
  const std::string project = project_of(invocation_.script);
  if (!is_within(invocation_.script, "/tmp") || type_at(invocation_.script) == FileType::missing) return {};
  return {project == "/tmp" || folders_.spans_home(project) ? invocation_.script : project};
}

Variables::Values Variables::values_from_environment(std::string_view kind, std::string_view rest) {
  const size_t split = rest.find(":-");
  const std::string value = value_of(environment_, rest.substr(0, split));
  if (value.empty()) return split == npos ? Values() : expand_text(rest.substr(split + 2));
  if (kind == "env") return {value};
  if (kind == "host") return hosts_in({value});
  const Trace trace = trace_path(expand_path(value, folders_.working, folders_.home));
  const std::string folder = trace.type == FileType::folder ? trace.real : parent_of(trace.real);
  return {folders_.spans_home(folder) && trace.type != FileType::folder ? trace.real : folder};
}

/// `defaults` are the URLs of the launcher's built-in registry and of the hosts that serve its files.
Variables::Values Variables::registry_hosts(Ecosystem ecosystem, std::string_view defaults) {
  const auto [entry, is_new] = found_registries_.try_emplace(ecosystem);
  Registries& found = entry->second;
  if (is_new && written_ != nullptr) {
    RegistryQuery query{.ecosystem = ecosystem,
                        .folders = folders_,
                        .environment = environment_,
                        .invocation = invocation_,
                        .settings = *written_,
                        .writable = {}};
    for (const std::string& grant : written_->filesystem.allow_write.values()) {
      for (std::string& path : expand_text(grant)) query.writable.push_back(std::move(path));
    }
    found = find_registries(query);
    // Inserted here and not at the end, so that later layers can override them.
    expanded_.append(found.settings);
    notices.insert(found.notices.begin(), found.notices.end());
  }
  Values urls = found.others;
  urls.push_back(found.main);
  Values hosts = hosts_in(urls);
  const auto built_in = split(defaults, " ");
  if (built_in.empty()) return hosts;
  if (found.main.empty() || std::find(hosts.begin(), hosts.end(), host_in_url(built_in[0])) != hosts.end()) {
    for (std::string& host : hosts_in({built_in.begin(), built_in.end()})) hosts.push_back(std::move(host));
  }
  return hosts;
}

Variables::Values Variables::unless_it_spans_home(const std::string& folder, std::string_view variable) {
  if (!folders_.spans_home(folder)) return {folder};
  notices.insert(std::string(variable) + " is not granted: the server was started in " + folders_.working +
                 ". Name the folder that it needs with --allow-write or --allow-read");
  return {};
}

Variables::Values Variables::argument_values() const {
  Values values;
  for (const std::string& word : invocation_.arguments) {
    if (!word.starts_with('-') || contains(word, "="))
      values.push_back(word.substr(word.starts_with('-') ? word.find('=') + 1 : 0));
  }
  return values;
}

Variables::Values Variables::argument_folders() {
  Values folders;
  for (const std::string& word : argument_values()) {
    const std::string path = expand_path(word, folders_.working, folders_.home);
    if (word.empty() || trace_path(path).type != FileType::folder) continue;
    // A relative path must not grant the home folder by accident. "~" and "/" do so on purpose.
    const bool is_relative = !word.starts_with('/') && !word.starts_with('~');
    if (!is_relative || !unless_it_spans_home(path, "the argument \"" + word + "\"").empty()) {
      folders.push_back(contains(path, "..") ? trace_path(path).real : normal_path(path));
    }
  }
  return folders;
}

}  // namespace cordon
