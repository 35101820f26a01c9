#include "profiles/masking.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "profiles/clients.hpp"
#include "profiles/extract.hpp"
#include "profiles/secret_command.hpp"
#include "profiles/text_file.hpp"
#include "sandbox/policy/request_rules.hpp"
#include "sandbox/policy/secrets.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxSecretFile = size_t{256} << 10;

/// `nullopt` for a file to be masked that does not exist.
std::optional<std::string> read_secret_file(const SecretRule& rule) {
  auto text = rule.masks_file ? read_file(rule.file, kMaxSecretFile + 1)
                              : read_file_or_pipe(rule.file, kMaxSecretFile + 1);
  const int error = errno;
  if (!text && rule.masks_file && error == ENOENT) return std::nullopt;
  if (!text) throw Error("cannot read " + rule.file + ": " + errno_text(error));
  if (text->size() > kMaxSecretFile) throw Error(rule.file + " is over 256 KiB");
  return rule.masks_file ? *text : TextFile::decode(*text, rule.file).text;
}

/// `nullopt` if there is nothing to mask.
std::optional<std::string> read_source(const SecretRule& rule, const Config& config, Masking& masking) {
  if (rule.source == SecretRule::Source::variable) {
    if (rule.secret.value.empty())
      masking.notices.push_back("the secret " + rule.secret.name + " is not set");
    return rule.secret.value.empty() ? std::nullopt : std::optional(rule.secret.value);
  }
  std::optional<std::string> text;
  const bool is_command = rule.source == SecretRule::Source::command;
  const std::vector<std::string> source = is_command ? rule.command : std::vector<std::string>{"", rule.file};
  if (const auto known = masking.outputs.find(source); known != masking.outputs.end()) text = known->second;
  if (is_command) {
    const SecretCommand command(rule.command, config);
    for (std::string& path : command.files()) masking.programs.push_back(std::move(path));
    if (!text) text = masking.outputs[source] = command.run();
  } else {
    if (!is_descriptor_path(rule.file)) masking.files[rule.file];
    if (!text) text = read_secret_file(rule);
    if (!text) masking.notices.push_back(rule.file + " is not masked, because it does not exist");
    if (!text || rule.masks_file) return text;
    if (is_descriptor_path(rule.file) || !version_of(rule.file).is_file) masking.outputs[source] = *text;
  }
  if (trim(*text).empty()) throw Error("it is empty");
  if (text->find('\0') != npos) throw Error("it holds a NUL byte");
  return std::string(trim(*text));
}

/// `text` with a placeholder for each of `parts`, which are views into it.
std::string masked_text(std::string_view text, const std::vector<std::string_view>& parts,
                        const SecretRule& rule, std::vector<Secret>& secrets) {
  std::map<std::string_view, std::string> placeholders;
  std::string masked;
  size_t done = 0;
  for (const std::string_view part : parts) {
    const auto [known, is_new] = placeholders.try_emplace(part, make_placeholder(part));
    if (is_new) {
      Secret& secret = secrets.emplace_back(rule.secret);
      secret.value = part;
      secret.placeholder = known->second;
    }
    const auto begin = static_cast<size_t>(part.data() - text.data());
    masked.append(text.substr(done, begin - done)).append(known->second);
    done = begin + part.size();
  }
  masked += text.substr(done);
  for (const auto& [value, placeholder] : placeholders) {
    if (rule.masks_duplicates && value.size() >= kMinDistinctSecret)
      masked = replace_all(masked, value, placeholder);
  }
  return masked;
}

void mask(const SecretRule& rule, const Config& config, Masking& masking) {
  const std::optional<std::string> text = read_source(rule, config, masking);
  if (!text) return;
  std::vector<std::string_view> parts =
      rule.extract.empty() ? std::vector{trim(*text)} : extract_all(rule.extract, *text);
  std::erase(parts, "");
  if (parts.empty() && !rule.extract.empty()) {
    if (rule.if_no_match == SecretRule::IfNoMatch::fail) throw Error("its extract finds nothing");
    const bool hides = rule.if_no_match == SecretRule::IfNoMatch::hide;
    (hides || rule.is_optional ? masking.notices : masking.weakenings)
        .push_back("the extract of " + rule.secret.name + " finds nothing, so the server gets " +
                   (hides ? "none of it" : "it as it is"));
    if (hides) return;
  }
  if (!rule.masks_file && rule.extract.empty() && contains(trim(*text), "\n"))
    masking.notices.push_back("the secret " + rule.secret.name +
                              " has several lines, which no header can hold; \"extract\" can pick one");
  const std::string masked = masked_text(*text, parts, rule, masking.secrets);
  if (rule.masks_file) {
    masking.files[rule.file] = masked;
  } else {
    masking.variables[rule.secret.name] = masked;
  }
}

/// A value was set somewhere: in a profile, in the entry in a client's config, or in a file of its command.
void hide_files_with_values(const Config& config, Masking& masking) {
  const FilesystemPolicy& files = config.policy.filesystem;
  std::vector<std::string> paths = config.profile_files;
  paths.insert(paths.end(), masking.programs.begin(), masking.programs.end());
  for (const std::string_view entry : of_all_clients(&Client::hidden_paths)) {
    const bool is_hidden =
        std::ranges::count(files.deny_read, entry) > std::ranges::count(files.screening.entries, entry);
    if (!is_hidden && !contains(entry, "${")) paths.push_back(config.folders.absolute(std::string(entry)));
  }
  for (const std::string& path : paths) {
    constexpr size_t kMaxConfig = size_t{4} << 20;
    const auto trace = is_descriptor_path(path) ? std::nullopt : trace_unless_silent(path);
    const std::string text =
        trace && trace->type == FileType::other ? read_file(path, kMaxConfig).value_or("") : "";
    const auto is_there = [&](const Secret& secret) {
      return secret.value.size() >= kMinDistinctSecret && contains(text, secret.value);
    };
    if (std::ranges::any_of(masking.secrets, is_there)) masking.files[path];
  }
}

}  // namespace

Masking Masking::read(const Config& config, const Masking& earlier) {
  Masking masking;
  masking.outputs = earlier.outputs;
  for (const SecretRule& rule : config.secrets) {
    try {
      mask(rule, config, masking);
    } catch (const Error& error) {
      throw Error("the secret " + rule.secret.name + ": " + error.what());
    }
  }
  if (!masking.secrets.empty()) hide_files_with_values(config, masking);
  return masking;
}

std::optional<Masking> Masking::left_out(const Config& config) {
  if (needs_inspector(config.policy.network.inspection) ||
      !std::ranges::all_of(config.secrets, &SecretRule::is_optional))
    return std::nullopt;
  Masking masking;
  for (const SecretRule& rule : config.secrets) masking.variables[rule.secret.name] = rule.secret.value;
  return masking;
}

const std::vector<Secret>& Masking::follow_hosts(const Config& config, bool may_add) {
  const auto follow = [&](std::vector<HostPattern>& hosts, std::vector<HostPattern> now) {
    std::erase_if(now, [&](const HostPattern& host) {
      return !may_add && std::ranges::count(hosts, host.text(), &HostPattern::text) == 0;
    });
    hosts = std::move(now);
  };
  for (Secret& secret : secrets) {
    const auto rule = std::ranges::find(config.secrets, secret.name,
                                        [](const SecretRule& each) { return each.secret.name; });
    const Secret now = rule != config.secrets.end() ? rule->secret : Secret();
    follow(secret.hosts, now.hosts);
    follow(secret.clear_text_hosts, now.clear_text_hosts);
  }
  return secrets;
}

void Masking::add_to(Policy& policy) const {
  FilesystemPolicy& rules = policy.filesystem;
  policy.network.inspection.secrets = secrets;
  rules.own_files.insert(rules.own_files.end(), programs.begin(), programs.end());
  for (auto& [path, text] : rules.secret_files) text.reset();
  for (const auto& [path, text] : files) rules.secret_files[path] = text;
}

}  // namespace cordon
