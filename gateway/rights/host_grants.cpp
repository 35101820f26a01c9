#include "gateway/rights/host_grants.hpp"

#include <algorithm>
#include <utility>

namespace cordon {
namespace {

constexpr size_t kMaxNoted = 1024;

std::set<std::string> texts_of(const std::vector<HostPattern>& patterns) {
  std::set<std::string> texts;
  for (const HostPattern& pattern : patterns) texts.insert(pattern.text());
  return texts;
}

struct Difference {
  bool adds = false;
  bool removes = false;
};

Difference apply_difference(const std::vector<HostPattern>& before, const std::vector<HostPattern>& after,
                            std::vector<HostPattern>& list) {
  const std::set<std::string> had = texts_of(before);
  const std::set<std::string> has = texts_of(after);
  Difference difference;
  difference.removes = std::erase_if(list, [&](const HostPattern& host) {
                         return had.contains(host.text()) && !has.contains(host.text());
                       }) > 0;
  for (const HostPattern& host : after) {
    if (had.contains(host.text())) continue;
    list.push_back(host);
    difference.adds = true;
  }
  return difference;
}

}  // namespace

HostGrants::HostRules HostGrants::HostRules::from(const Settings::Network& network) {
  return {.allowed = host_patterns(network.allowed_domains),
          .denied = host_patterns(network.denied_domains),
          .startup = host_patterns(network.startup_domains)};
}

HostGrants::HostGrants(const Config& config, AuditLog& audit, UserQuestions& questions, Apply apply)
    : config_(config),
      audit_(audit),
      questions_(questions),
      apply_(std::move(apply)),
      rules_(HostRules::from(config.settings.network)) {}

HostLists HostGrants::lists() const {
  HostLists hosts{.allowed = rules_.allowed, .denied = rules_.denied};
  if (starting_up_) hosts.allowed.insert(hosts.allowed.end(), rules_.startup.begin(), rules_.startup.end());
  hosts.allowed.insert(hosts.allowed.end(), tools_hosts_.begin(), tools_hosts_.end());
  std::erase_if(hosts.allowed,
                [&](const HostPattern& host) { return held_to_ && !held_to_->contains(host.text()); });
  hosts.allowed.insert(hosts.allowed.end(), approved_.begin(), approved_.end());
  return hosts;
}

HostLists HostGrants::begin_run() {
  starting_up_ = true;
  held_to_.reset();
  return lists();
}

void HostGrants::revoke_approvals() {
  if (!std::exchange(approved_, {}).empty()) apply_(lists(), true);
}

void HostGrants::close_startup_hosts() {
  starting_up_ = false;
  if (!rules_.startup.empty()) apply_(lists(), true);
}

void HostGrants::replace_lists(const Settings& settings) {
  rules_ = HostRules::from(settings.network);
  for (const auto& host : config_.settings.network.allowed_domains.entries) {
    if (host.is_implied) rules_.allowed.push_back(HostPattern::parse(host.value));
  }
  apply_(lists(), false);
}

void HostGrants::follow_profiles(const Settings::Network& before) {
  const HostRules old = HostRules::from(before);
  const HostRules now = HostRules::from(config_.settings.network);
  const Difference allowed = apply_difference(old.allowed, now.allowed, rules_.allowed);
  const Difference denied = apply_difference(old.denied, now.denied, rules_.denied);
  const Difference startup = apply_difference(old.startup, now.startup, rules_.startup);
  apply_(lists(), allowed.removes || denied.adds || (startup.removes && starting_up_));
}

void HostGrants::hold_additions(const Settings& before) {
  if (held_to_) return;
  held_to_ = texts_of(rules_.allowed);
  held_to_->merge(texts_of(rules_.startup));
  held_to_->merge(texts_of(host_patterns(before.tools.rights.allowed_domains)));
}

bool HostGrants::holds_back(const std::string& target) const {
  const auto to = held_to_ ? Destination::parse(target) : std::nullopt;
  return to &&
         std::ranges::any_of(rules_.allowed, [&](const HostPattern& host) { return host.matches(*to); });
}

void HostGrants::set_tools_hosts(const std::vector<HostPattern>& hosts) {
  const Difference difference = apply_difference(std::vector(tools_hosts_), hosts, tools_hosts_);
  if (difference.adds || difference.removes) apply_(lists(), difference.removes);
}

void HostGrants::ask(const Destination& to, std::function<void(bool)> on_answer) {
  const std::string destination = to.text();
  questions_.ask("connect to " + destination, {{GrantKind::host, destination}},
                 [this, destination, on_answer = std::move(on_answer)](mcp::Decision decision) {
                   if (decision == mcp::Decision::run && !texts_of(approved_).contains(destination)) {
                     approved_.push_back(HostPattern::parse(destination));
                     apply_(lists(), false);
                   }
                   on_answer(decision != mcp::Decision::deny);
                 });
}

void HostGrants::note_connection(const Destination& to) {
  if (noted_.size() == kMaxNoted) noted_.clear();
  if (noted_.insert(to.text()).second) audit_.note(AuditEvent::connection, {{"host", to.text()}});
}

}  // namespace cordon
