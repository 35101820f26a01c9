// What the profiles say about each secret. Reading its value is left to the launch; see masking.hpp.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cordon/inspection.hpp"
#include "profiles/settings.hpp"

namespace cordon {

struct Config;

struct SecretRule {
  enum class Source { variable, file, command };
  /// What happens if `extract` finds nothing.
  enum class IfNoMatch { show, hide, fail };

  /// It has a value only for `Source::variable`.
  Secret secret;
  Source source = Source::variable;
  /// Absolute.
  std::string file = {};
  std::vector<std::string> command = {};
  /// The server reads a masked copy of `file`, and gets no variable.
  bool masks_file = false;
  std::string extract = {};
  IfNoMatch if_no_match = IfNoMatch::fail;
  bool masks_duplicates = true;
  /// Only the catalog asks for it, so it must not keep a server from working.
  bool is_optional = false;
};

/// Stands for `"hosts": []`.
inline constexpr std::string_view kNoHost = "<none>";

/// Among a secret's hosts, it stands for the default.
inline constexpr std::string_view kDefaultHosts = "<allowed>";

// These throw an Error.
void require_secret_name(std::string_view name);
void require_secret_host(std::string_view host);

/// The value of `--secret`, which is VAR=HOST, or VAR alone.
struct SecretOption {
  std::string name;
  /// `kDefaultHosts` for VAR alone.
  std::string host;

  /// Throws an Error, which does not repeat the text: a user may have put the value there.
  static SecretOption parse(std::string_view text);
  void add_to(Settings& settings, const Origin& origin) const;
  /// Of the list in a profile.
  std::string key() const { return "secrets." + name + ".hosts"; }
};

/// The hosts that `secrets` names, and that no entry allows yet.
std::vector<Entry<std::string>> hosts_of_secrets(const Settings& settings);

/// Fills `config.secrets`, moves their values out of `config.environment`, and hides the files that hold
/// them. `environment` is Cordon's own.
void apply_secret_rules(Config& config, const Environment& environment);

}  // namespace cordon
