#include "profiles/project_limits.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <type_traits>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "profiles/grants.hpp"
#include "profiles/path_glob.hpp"
#include "profiles/profile.hpp"
#include "profiles/secrets.hpp"
#include "profiles/sensitive_paths.hpp"
#include "profiles/shipped.hpp"
#include "profiles/variables.hpp"
#include "profiles/ways_out.hpp"
#include "sandbox/policy/address.hpp"
#include "sandbox/policy/protected_names.hpp"

namespace cordon {
namespace {

using InProject = KeyTraits::InProject;

/// Their values cannot be steered by the entry in a client's config, and finding them runs nothing.
constexpr std::string_view kProjectVariables =
    "workspace roots state cache home xdgConfig xdgData xdgState xdgCache";

struct GrantList {
  GrantKind kind;
  Field<std::string>& field;
};

std::vector<GrantList> grant_lists_of(Settings& settings) {
  std::vector<GrantList> lists{{GrantKind::host, settings.network.startup_domains},
                               {GrantKind::host, settings.tools.rights.allowed_domains},
                               {GrantKind::variable, settings.secrets.names},
                               {GrantKind::read, settings.tools.rights.allow_read},
                               {GrantKind::write, settings.tools.rights.allow_write}};
  for (const GrantOption& option : kGrantOptions) lists.push_back({option.kind, option.list(settings)});
  return lists;
}

/// Throws an Error that says what is wrong with the entry.
template <typename T>
void require_fit_for_project(const Key& key, const Entry<T>& entry) {
  if (key.in_project == InProject::refused)
    throw Error("a project's policy cannot set this key; each user may put it in their own profile");
  if constexpr (std::is_same_v<T, bool>) {
    if (key.in_project == InProject::restricts && !entry.value)
      throw Error("a project's policy can only set it to true");
  } else if constexpr (std::is_same_v<T, PinMode>) {
    if (entry.value != PinMode::enforce) throw Error(R"(a project's policy can only set it to "enforce")");
  } else if constexpr (std::is_same_v<T, std::string>) {
    for (auto reference = key.takes_variables() ? first_reference(entry.value) : std::nullopt; reference;
         reference = first_reference(reference->after)) {
      if (!is_one_of(reference->name, kProjectVariables))
        throw Error("a project's policy cannot use ${" + std::string(reference->name) + "}");
    }
  }
}

void anchor_paths(Settings& settings, const std::string& project) {
  for (const Key& key : profile_keys()) {
    if (key.traits.require_valid != require_path_rule) continue;
    for (Entry<std::string>& entry : std::get<Member<std::string>>(key.member)(settings).entries) {
      std::string& rule = entry.value;
      if (is_within(rule, kWorkspaceVariable)) rule.replace(0, kWorkspaceVariable.size(), ".");
      if (rule.starts_with('/') || rule.starts_with('~') || rule.starts_with("${")) continue;
      rule = literal_rule(project) + (rule == "." ? "" : "/" + rule.substr(rule.starts_with("./") ? 2 : 0));
    }
  }
}

/// The inverse of `literal_rule`.
std::string literal_path(std::string_view rule) {
  std::string path;
  for (const std::string_view name : components_of(rule)) {
    path += '/';
    for (size_t i = 0; i < name.size(); ++i) path += name[i += has_wildcard(name) && name[i] == '\\' ? 1 : 0];
  }
  return path.empty() ? "/" : path;
}

/// Judges the grants of a policy once their variables are expanded. Each check gives the reason to refuse.
class GrantJudge {
 public:
  /// `all` has the user's own denials.
  GrantJudge(const ProjectPolicy& policy, const Folders& folders, const Settings& all)
      : policy_(policy), folders_(folders), all_(all), sensitive_(folders) {}

  [[nodiscard]] std::optional<std::string> check(GrantKind kind, const std::string& value) const {
    if (kind == GrantKind::variable) return check_variable(value);
    if (kind == GrantKind::host) return check_host(value);
    if (!ProfileGrant{kind, {}}.option().takes_path) return std::nullopt;
    try {
      return check_path(kind, literal_path(expand_path(value, folders_.working, folders_.home)));
    } catch (const SilentMount& error) {
      return error.what();
    }
  }

 private:
  static bool is_users(const Entry<std::string>& entry) { return entry.origin.layer == Origin::Layer::file; }

  std::optional<std::string> check_variable(const std::string& name) const {
    if (contains(to_lower(find_shipped("credentials")->text), to_lower("${storeUnlessPassed:" + name + "}")))
      return "passing it would open the credential store that it names";
    for (const auto& denial : all_.env.deny.entries) {
      if (!is_users(denial)) continue;
      Settings::Env rules;
      rules.deny.entries = {denial};
      Environment variable{{name, value_of(current_environment(), name)}};
      if (!filter_environment(rules, variable).empty()) return denial.origin.label() + " denies it";
    }
    return std::nullopt;
  }

  std::optional<std::string> check_host(const std::string& pattern) const {
    const bool has_port = HostPattern::parse(pattern).has_port();
    const auto host = Host::parse(pattern.substr(0, has_port ? pattern.rfind(':') : npos));
    const auto address = host ? host->address() : std::nullopt;
    const bool is_local = (host && host->is_localhost()) || (address && address->is_loopback());
    if (const auto guarded = address && !is_local ? guarded_class(*address) : std::nullopt)
      return "it is " + std::string(*guarded);
    if (is_local && !has_port) return "it needs a port, since some of this machine's lead out of the sandbox";
    return check_stays_inside({GrantKind::host, pattern}, folders_);
  }

  std::optional<std::string> check_path(GrantKind kind, const std::string& written) const {
    const std::string path = normal_path(written);
    const std::string real = trace_path(written).real;
    // A later commit, or the server, could turn such a symlink to anywhere without changing the policy.
    const std::string state = folders_.state_of(policy_.server);
    const std::string cache = folders_.cache_of(policy_.server);
    for (const std::string& folder : {state, cache, policy_.project}) {
      const std::string real_folder = trace_path(folder).real;
      const auto is_in_folder = [&](const Symlink& symlink) { return is_within(symlink.path, real_folder); };
      if (!is_within(real, real_folder) && std::ranges::any_of(trace_path(written).symlinks, is_in_folder))
        return "a symlink leads out of " + folder;
      if (folder != policy_.project && is_within(real, real_folder)) return std::nullopt;
    }
    for (const std::string& form : {path, real}) {
      if (sensitive_.is_never_proposed(form))
        return "it is, or holds, a credential store or a part of the sandbox";
      if (has_protected_name(form)) return "it has a protected name";
      if (kind == GrantKind::write && sensitive_.affects_programs(form))
        return "it holds programs on your PATH";
      if (auto way_out = check_stays_inside({kind, form}, folders_)) return way_out;
      if (const Origin* origin = users_denial_of(form)) return origin->label() + " hides it";
    }
    return std::nullopt;
  }

  /// The deeper of a grant and a `denyRead` would win, whatever its layer.
  const Origin* users_denial_of(const std::string& path) const {
    for (const auto& denial : all_.filesystem.deny_read.entries) {
      if (!is_users(denial)) continue;
      const auto [base, glob] = PathGlob::split(denial.value);
      if (PathPattern(trace_path(folders_.absolute(base)).real, glob).match(components_of(path)))
        return &denial.origin;
    }
    return nullptr;
  }

  const ProjectPolicy& policy_;
  const Folders& folders_;
  const Settings& all_;
  SensitivePaths sensitive_;
};

/// Returns the reason for each.
std::vector<std::string> remove_forbidden_grants(Settings& expanded, const ProjectPolicy& policy,
                                                 const Folders& folders) {
  const GrantJudge judge(policy, folders, expanded);
  std::vector<std::string> reasons;
  for (const GrantList& list : grant_lists_of(expanded)) {
    std::erase_if(list.field.entries, [&](const Entry<std::string>& entry) {
      if (entry.origin.layer != Origin::Layer::project) return false;
      const auto reason = judge.check(list.kind, entry.value);
      if (reason) reasons.push_back(policy.path + " cannot grant " + entry.value + ": " + *reason);
      return reason.has_value();
    });
  }
  return reasons;
}

/// The lists of all layers unite, so under the user's own `tools.allow`, the project's entries would add
/// tools.
void keep_users_tool_list(Config& config) {
  Settings::Tools& tools = config.settings.tools;
  const auto is_projects = [](const Entry<std::string>& entry) {
    return entry.origin.layer == Origin::Layer::project;
  };
  std::vector<Entry<std::string>> users = tools.allow.entries;
  std::erase_if(users, is_projects);
  if (users.empty()) return;
  for (Settings::List* list : {&tools.allow, &tools.ask}) {
    std::erase_if(list->entries, [&](const Entry<std::string>& entry) {
      const auto has_it = [&](const Entry<std::string>& allowed) {
        return allowed.value == entry.value ||
               (!has_wildcard(entry.value) && fnmatch(allowed.value.c_str(), entry.value.c_str(), 0) == 0);
      };
      if (!is_projects(entry) || std::ranges::any_of(users, has_it)) return false;
      config.notices.push_back(entry.origin.label() + ": " +
                               std::string(key_of(config.settings, *list).name) + ": " + entry.value +
                               " is left out, because it could add to your own tools.allow");
      return true;
    });
  }
}

}  // namespace

Settings parse_project_policy(std::string_view text, const std::string& path) {
  Settings settings = parse_profile(text, {Origin::Layer::project, path});
  for (const Key& key : profile_keys()) {
    try {
      key.visit([&](auto field_of) {
        for (const auto& entry : field_of(settings).entries) require_fit_for_project(key, entry);
      });
    } catch (const Error& error) {
      throw Error(path + ": " + std::string(key.name) + ": " + error.what());
    }
  }
  // What a glob will match cannot be judged.
  for (const auto& [kind, field] : grant_lists_of(settings)) {
    for (const Entry<std::string>& entry : field.entries) {
      if (kind == GrantKind::variable ? !is_identifier(entry.value)
                                      : kind != GrantKind::host && has_wildcard(entry.value))
        throw Error(path + ": " + entry.value + ": a project's policy cannot grant by a pattern");
    }
  }
  return settings;
}

Settings settings_in_force(const ProjectPolicy& policy, const Settings& earlier) {
  if (!policy.trusted_text) return {};
  Settings settings = parse_project_policy(*policy.trusted_text, policy.path);
  for (const Key& key : profile_keys()) {
    key.visit([&]<typename T>(Member<T> field_of) {
      std::erase_if(field_of(settings).entries, [&](const Entry<T>& entry) {
        const auto& before = field_of(earlier).entries;
        // It may lower the user's limit, and never raise it. Nor does it overrule the user's other choices.
        if (key.in_project == InProject::restricts)
          return key.shape == Shape::number && !before.empty() && before.back().value < entry.value;
        return policy.trust() != ProjectPolicy::Trust::trusted ||
               (key.has_one_value() && !before.empty() && before.back().origin.layer == Origin::Layer::file);
      });
    });
  }
  anchor_paths(settings, policy.project);
  return settings;
}

std::vector<std::string> check_project_grants(const ProjectPolicy& policy, std::string_view text,
                                              const Folders& folders) {
  Settings settings = parse_project_policy(text, policy.path);
  anchor_paths(settings, policy.project);
  const Environment environment = current_environment();
  const Invocation none;
  settings = Variables(folders, environment, none, policy.server).expand(settings);
  return remove_forbidden_grants(settings, policy, folders);
}

void hold_to_project_limits(Config& config) {
  if (!config.project_policy) return;
  const ProjectPolicy& policy = *config.project_policy;
  keep_users_tool_list(config);
  if (policy.trust() != ProjectPolicy::Trust::trusted) return config.weakenings.push_back(policy.lapse());
  for (std::string& reason : remove_forbidden_grants(config.settings, policy, config.folders))
    config.notices.push_back(std::move(reason));
}

}  // namespace cordon
