#include "profiles/srt_credentials.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "profiles/config.hpp"
#include "profiles/entry_object.hpp"
#include "profiles/extract.hpp"
#include "sandbox/policy/path_pattern.hpp"

namespace cordon {
namespace {

struct Credential {
  bool masks;
  /// Its name is the variable's, or the path as it is written.
  SecretRule rule;
};

Credential parse_credential(std::string_view entry, bool is_file) {
  const EntryObject object(EntryObject::parse(entry),
                           is_file ? "path mode injectHosts extract onExtractNoMatch maskDuplicates"
                                   : "name mode injectHosts extract onExtractNoMatch",
                           "decode maskClaims");
  SecretRule rule;
  const std::string& name = rule.secret.name = object.required_text(is_file ? "path" : "name");
  object.required_text("mode");
  const bool masks = object.choice("mode", "deny mask") == 1U;
  if (is_file && masks && (name.ends_with('/') || contains(name, "*")))
    throw Error("path: only a file can be masked, and no folder or glob");
  if (is_file && !masks) require_path_rule(name);
  if (!is_file && (masks || !is_identifier(name))) require_secret_name(name);
  for (const std::string& host : object.texts("injectHosts").value_or(std::vector<std::string>()))
    rule.secret.hosts.push_back(HostPattern::parse(host));
  rule.secret.places = {"header:*", "body"};
  rule.source = is_file ? SecretRule::Source::file : SecretRule::Source::variable;
  rule.masks_file = is_file;
  if (const auto extract = object.text("extract")) require_extract_pattern(rule.extract = *extract);
  rule.if_no_match =
      static_cast<SecretRule::IfNoMatch>(object.choice("onExtractNoMatch", "warn deny error").value_or(0));
  rule.masks_duplicates = object.flag("maskDuplicates");
  return {masks, std::move(rule)};
}

void disable_file_rules(Config& config, const Origin& origin) {
  Settings& settings = config.settings;
  Settings::Filesystem kept;
  kept.disabled = settings.filesystem.disabled;
  kept.allow_devices = settings.filesystem.allow_devices;
  settings.filesystem = kept;
  settings.add(settings.filesystem.allow_write, {.value = "/", .origin = origin});
  settings.add(settings.filesystem.allow_protected, {.value = "/", .origin = origin});
  config.weakenings.emplace_back(
      "filesystem.disabled is on: the server can read and write all that you can, except Cordon's own files, "
      "and so can get code run outside the sandbox");
}

}  // namespace

void require_variable_credential(std::string_view entry) {
  parse_credential(entry, /*is_file=*/false);
}

void require_file_credential(std::string_view entry) {
  parse_credential(entry, /*is_file=*/true);
}

void apply_srt_file_keys(Config& config) {
  Settings& settings = config.settings;
  if (settings.filesystem.disabled.value_or(false))
    return disable_file_rules(config, {Origin::Layer::implied, "filesystem.disabled"});
  for (const auto& entry : settings.credentials.files.entries) {
    const Credential credential = parse_credential(entry.value, /*is_file=*/true);
    if (!credential.masks)
      settings.add(settings.filesystem.deny_read,
                   {.value = credential.rule.secret.name, .origin = entry.origin});
  }
}

Credentials read_credentials(const Config& config) {
  const Settings::Credentials& credentials = config.settings.credentials;
  Credentials result;
  for (const bool is_file : {false, true}) {
    for (const std::string& entry : (is_file ? credentials.files : credentials.env_vars).values()) {
      auto [masks, rule] = parse_credential(entry, is_file);
      Secret& secret = rule.secret;
      if (!masks && !is_file) result.denied_variables.push_back(secret.name);
      if (!masks) continue;
      if (is_file) rule.file = config.folders.absolute(secret.name);
      if (secret.hosts.empty()) {
        for (const auto& host : config.settings.network.allowed_domains.entries) {
          if (!host.is_implied) secret.hosts.push_back(HostPattern::parse(host.value));
        }
      }
      if (credentials.allow_plaintext_inject.value_or(false)) secret.clear_text_hosts = secret.hosts;
      std::erase_if(result.masked,
                    [&](const SecretRule& earlier) { return earlier.secret.name == secret.name; });
      result.masked.push_back(std::move(rule));
    }
  }
  return result;
}

}  // namespace cordon
