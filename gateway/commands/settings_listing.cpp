#include "gateway/commands/settings_listing.hpp"

#include <algorithm>
#include <iostream>
#include <map>
#include <set>
#include <type_traits>
#include <utility>

#include "base/json/writer.hpp"
#include "base/printable.hpp"
#include "base/text.hpp"
#include "gateway/cli/terminal.hpp"
#include "gateway/status/access.hpp"
#include "profiles/keys.hpp"
#include "sandbox/policy/protected_names.hpp"

namespace cordon {
namespace {

template <typename T>
std::string shown_value(const Key& key, const Entry<T>& entry) {
  using enum KeyTraits::Listing;
  if constexpr (std::is_enum_v<T>) {
    return std::string(key.traits.choices[static_cast<size_t>(entry.value)]);
  } else if constexpr (std::is_integral_v<T>) {
    return json::Value(entry.value).text();
  } else {
    if (key.traits.listing == proxy_location) return ProxyServer::parse(entry.value).location.text();
    const bool is_hidden =
        key.traits.listing == hidden_if_from_file && entry.origin.layer == Origin::Layer::file;
    return is_hidden ? "..." : entry.value;
  }
}

/// All entries of a list, and the last of a scalar or of each name in a map of scalars.
template <typename T>
void list_entries(const Key& key, const Field<T>& field, std::vector<ListedRule>& rules) {
  std::map<std::string_view, const Entry<T>*> last;
  for (const Entry<T>& entry : field.entries) last[entry.name] = &entry;
  std::set<std::pair<std::string_view, Origin>> begun;
  for (const Entry<T>& entry : field.entries) {
    // A command's arguments may hold a secret.
    if (key.traits.listing == KeyTraits::Listing::first_word &&
        !begun.emplace(entry.name, entry.origin).second)
      continue;
    if (key.has_one_value() && last[entry.name] != &entry) continue;
    if (key.traits.was_unsupported && entry.value == T()) continue;  // It asks for nothing.
    rules.push_back(
        {.key = key.name, .name = entry.name, .value = shown_value(key, entry), .origin = entry.origin});
  }
}

std::string layer_of(const ListedRule& rule) {
  return rule.origin ? rule.origin->label() : "Cordon itself";
}

std::vector<ListedRule> rules_in_force(const Config& config) {
  std::vector<ListedRule> rules = rules_of(config.settings);
  std::set<std::string> listed;
  for (const ProtectedName& name : protected_names()) {
    const auto lifts = [&](const std::string& entry) { return entry_lifts(entry, name); };
    if (std::ranges::none_of(config.policy.filesystem.allow_protected, lifts) &&
        listed.emplace(name.name).second)
      rules.push_back({.key = "protected names", .value = std::string(name.name)});
  }
  return rules;
}

json::Value listing_as_json(const Config& config, const std::vector<std::string>& notices) {
  std::vector<json::Value> rules;
  for (const ListedRule& rule : rules_in_force(config)) {
    rules.push_back(json::object({{"key", rule.key},
                                  {"name", json::unless_empty(rule.name)},
                                  {"value", rule.value},
                                  {"layer", layer_of(rule)}}));
  }
  return json::object({{"server", config.server},
                       {"profileFile", config.users_file()},
                       {"rules", json::array(rules)},
                       {"withheld", config.withheld},
                       {"notices", notices}});
}

std::string text_of(const ListedRule& rule) {
  return printable((rule.name.empty() ? "" : rule.name + ": ") + rule.value, SIZE_MAX);
}

std::string rule_by_rule(const std::vector<ListedRule>& rules) {
  std::string text;
  std::string heading;
  for (const ListedRule& rule : rules) {
    const std::string next = std::string(rule.key) + ", from " + layer_of(rule);
    if (std::exchange(heading, next) != next)
      text += "\n" + styled(Style::heading, printable(heading, SIZE_MAX)) + "\n";
    text += "  " + text_of(rule) + "\n";
  }
  return text;
}

/// One line for each key.
std::string folded(const std::vector<ListedRule>& rules, const Folders& folders) {
  constexpr size_t kWidth = 76;
  std::string text;
  std::vector<std::string> values;
  for (size_t i = 0; i < rules.size(); ++i) {
    values.push_back(short_path(text_of(rules[i]), folders));
    if (i + 1 < rules.size() && rules[i + 1].key == rules[i].key) continue;
    text += "  " + std::string(rules[i].key) + ": " +
            abridged(std::exchange(values, {}), kWidth - rules[i].key.size()) + "\n";
  }
  return text.empty() ? ""
                      : "\n" + styled(Style::heading, "Cordon's standing rules") +
                            ", which --all lists in full\n" + text;
}

std::string listing_as_text(const Config& config, const std::vector<std::string>& notices, bool folds) {
  constexpr size_t kListWidth = 60;
  const Access access = Access::of(config);
  std::string text =
      "Server: " + styled(Style::heading, printable(config.server)) +
      "\nYour grants go to: " + printable(config.users_file()) + "\n" +
      wrapped(
          "It ", 3,
          access.text(kListWidth) +
              (access.secrets.empty() ? "" : "; has " + printable(join(access.secrets, ", "))) +
              (access.masked.empty() ? ""
                                     : "; has a placeholder for " + printable(join(access.masked, ", "))) +
              ".");
  std::vector<ListedRule> own;
  std::vector<ListedRule> standing;
  for (ListedRule& rule : rules_in_force(config))
    (rule.origin && !is_standing_layer(*rule.origin, config) ? own : standing).push_back(std::move(rule));
  text += rule_by_rule(own) + (folds ? folded(standing, config.folders) : rule_by_rule(standing));
  if (!config.withheld.empty())
    text += "\nWithheld from this environment: " + printable(join(config.withheld, ", "), SIZE_MAX) + "\n";
  for (const std::string& notice : notices)
    text += "\n" + styled(Style::attention, "Note:") + " " + printable(notice, SIZE_MAX) + "\n";
  return text;
}

}  // namespace

std::vector<ListedRule> rules_of(const Settings& settings) {
  std::vector<ListedRule> rules;
  for (const Key& key : profile_keys()) {
    if (key.traits.listing == KeyTraits::Listing::omitted) continue;
    key.visit([&](auto field_of) { list_entries(key, field_of(settings), rules); });
  }
  return rules;
}

void print_settings(const Config& config, const std::vector<std::string>& notices, ListingForm form) {
  std::cout << (form == ListingForm::json ? listing_as_json(config, notices).text() + "\n"
                                          : listing_as_text(config, notices, form == ListingForm::folded));
}

}  // namespace cordon
