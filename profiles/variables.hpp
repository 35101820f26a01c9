#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "profiles/folders.hpp"
#include "profiles/invocation.hpp"
#include "profiles/keys.hpp"
#include "profiles/launchers/registries.hpp"
#include "profiles/settings.hpp"

namespace cordon {

/// Whether `text` uses `${ifSecret:PATH}`, which has a value only where the file holds a secret.
bool depends_on_secret(std::string_view text);
/// Throws an Error for an unknown or unclosed `${...}`.
void require_known_variables(std::string_view text);

/// `host:port` of a URL, with the scheme's usual port if it names none. Empty for anything else.
std::string host_in_url(std::string_view url);

/// `${launcherCache}` is number 1. A launch that finds it in use takes another.
std::string launcher_cache(const std::string& server_cache, int number);

/// Gives `${...}` their values for one launch. A variable may have several values, or none; an entry that
/// uses it is repeated for each value.
class Variables {
 public:
  using Values = std::vector<std::string>;

  Variables(const Folders& folders, const Environment& environment, const Invocation& invocation,
            std::string server)
      : folders_(folders), environment_(environment), invocation_(invocation), server_(std::move(server)) {}

  /// Throws an Error when a value makes an entry invalid.
  Settings expand(const Settings& settings);
  /// Except during `expand`, the user's registries are not looked up.
  Values expand_text(std::string_view text);

  /// The server's private folders that some entry uses.
  std::set<std::string> kept_folders;
  std::set<std::string> notices;

 private:
  void expand_entry(const Key& key, const Entry<std::string>& entry);
  Values values_of(std::string_view name);
  Values values_from_environment(std::string_view kind, std::string_view rest);
  Values registry_hosts(Ecosystem ecosystem, std::string_view defaults);
  Values unless_it_spans_home(const std::string& folder, std::string_view variable);
  Values argument_folders();
  Values argument_values() const;

  const Folders& folders_;
  const Environment& environment_;
  const Invocation& invocation_;
  std::string server_;

  std::map<Ecosystem, Registries> found_registries_;
  /// While `expand` runs: its argument, and its result so far.
  const Settings* written_ = nullptr;
  Settings expanded_;
};

}  // namespace cordon
