#include "sandbox/policy/request_rules.hpp"

#include <algorithm>
#include <array>

#include "base/printable.hpp"
#include "base/text.hpp"
#include "sandbox/policy/network_rules.hpp"
#include "sandbox/wire/http.hpp"

namespace cordon {
namespace {

using Action = RequestVerdict::Action;

struct ListTraits {
  std::string_view key;
  Action action;
  bool covers_reads;
  bool covers_writes;
};

/// In the order of `RequestRule::List`. A write gets an answer, so it reads too.
constexpr auto kRequestLists = std::to_array<ListTraits>({
    {"network.allowRead", Action::allow, true, false},
    {"network.allowWrite", Action::allow, true, true},
    {"network.askRead", Action::ask, true, true},
    {"network.askWrite", Action::ask, false, true},
    {"network.denyRead", Action::deny, true, true},
    {"network.denyWrite", Action::deny, false, true},
});

const ListTraits& traits_of(RequestRule::List list) {
  return kRequestLists.at(static_cast<size_t>(list));
}

bool covers_whole_host(const RequestRule& rule, const Destination& to) {
  const ListTraits& traits = traits_of(rule.list);
  return traits.covers_reads && traits.covers_writes && !rule.pattern.has_path() &&
         std::ranges::none_of(rule.unless, [&](const RequestPattern& left) { return left.matches_host(to); });
}

template <typename Test>
const RequestRule* find_rule(const Inspection& inspection, const Destination& to, Action action, Test test) {
  const auto found = std::ranges::find_if(inspection.rules, [&](const RequestRule& rule) {
    return traits_of(rule.list).action == action && rule.pattern.matches_host(to) && test(rule);
  });
  return found == inspection.rules.end() ? nullptr : &*found;
}

/// The first denial that passes `test`, or else the question whose yes covers least.
template <typename Test>
RequestVerdict find_restriction(const Inspection& inspection, const Destination& to, Test test) {
  if (const RequestRule* rule = find_rule(inspection, to, Action::deny, test))
    return {Action::deny, rule->label(), rule};
  const auto narrowness = [](const RequestRule& rule) {
    return std::pair(-static_cast<int>(rule.yes_lasts), rule.pattern.text().size());
  };
  const RequestRule* asking = nullptr;
  for (const RequestRule& rule : inspection.rules) {
    const bool applies =
        traits_of(rule.list).action == Action::ask && rule.pattern.matches_host(to) && test(rule);
    if (applies && (asking == nullptr || narrowness(rule) > narrowness(*asking))) asking = &rule;
  }
  return asking == nullptr ? RequestVerdict() : RequestVerdict{Action::ask, asking->label(), asking};
}

/// Whether grants name the host, and none of them passes `test`.
template <typename Test>
bool lacks_grant(const Inspection& inspection, const Destination& to, Test test) {
  return find_rule(inspection, to, Action::allow, [](const RequestRule&) { return true; }) != nullptr &&
         find_rule(inspection, to, Action::allow, test) == nullptr;
}

/// `names` has spaces between them.
bool has_field(const HttpRequest& request, std::string_view names) {
  return std::ranges::any_of(
      request.fields, [&](const auto& field) { return is_one_of(http::folded_name(field.first), names); });
}

/// A GET can carry a body, name another method, or open a WebSocket.
bool is_write(const HttpRequest& request) {
  const auto announces_body = [](const auto& field) {
    return equals_ignoring_case(field.first, "content-length") && parse_unsigned(field.second) != 0U;
  };
  return !is_one_of(request.method, "GET HEAD") || std::ranges::any_of(request.fields, announces_body) ||
         has_field(request,
                   "transfer-encoding x-method x-method-override x-http-method x-http-method-override "
                   "sec-websocket-key");
}

bool is_ambiguous(const HttpRequest& request, const std::string& path) {
  const std::string lower = to_lower(path);
  const auto is_dots = [](std::string_view segment) {
    return is_one_of(segment.substr(0, segment.find(';')), ". ..");
  };
  return request.target.starts_with("//") || !is_plain_text(path) || contains(path, "\\") ||
         contains(lower, "%2e") || contains(lower, "%2f") || contains(lower, "%5c") ||
         path.find('/', path.find(';')) != npos || std::ranges::any_of(split(path, "/"), is_dots) ||
         has_field(request, "x-original-url x-rewrite-url");
}

RequestVerdict judge_unread(const Inspection& inspection, const Destination& to) {
  if (inspection.refuses_unread_connections)
    return {Action::deny, "network.refuseOpaqueTunnels, and this connection cannot be read"};
  const auto is_whole = [&](const RequestRule& rule) { return covers_whole_host(rule, to); };
  RequestVerdict verdict = find_restriction(inspection, to, std::not_fn(is_whole));
  if (verdict.action == Action::allow && lacks_grant(inspection, to, is_whole))
    verdict = {Action::ask, "network.allowRead and allowWrite grant only some requests to this host"};
  if (verdict.action != Action::allow) verdict.reason += ", and this connection cannot be read";
  return verdict;
}

}  // namespace

RequestRule RequestRule::parse(List list, std::string_view pattern) {
  using enum RequestPattern::Use;
  return {list, RequestPattern::parse(pattern, traits_of(list).action == Action::allow ? grants : restricts)};
}

std::string RequestRule::label() const {
  return std::string(traits_of(list).key) + ": " + pattern.text() +
         (reason.empty() ? "" : " (" + reason + ")");
}

std::string HttpRequest::text() const {
  return method + " " + to.text() + target.substr(0, target.find('?'));
}

std::string decoded_path(std::string_view path) {
  std::string decoded;
  for (size_t i = 0; i < path.size(); ++i) {
    char c = path[i];
    if (c == '%') {
      const auto byte = i + 2 < path.size() ? parse_unsigned(path.substr(i + 1, 2), 16) : std::nullopt;
      c = static_cast<char>(byte.value_or(0));
      if (byte) i += 2;
    }
    if (c != '/' || !decoded.ends_with('/')) decoded += c;
  }
  return decoded;
}

RequestVerdict judge_host(const Inspection& inspection, const Destination& to) {
  return find_restriction(inspection, to,
                          [&](const RequestRule& rule) { return covers_whole_host(rule, to); });
}

RequestVerdict judge_request(const Inspection& inspection, const HttpRequest& request) {
  const Destination& to = request.to;
  if (request.method == kUnreadMethod) return judge_unread(inspection, to);
  if (!has_request_rules(inspection, to)) return {};
  const std::string path = decoded_path(std::string_view(request.target).substr(0, request.target.find('?')));
  if (is_ambiguous(request, path)) {
    return {Action::deny,
            "request rules apply to this host, and the path can be read in two ways: it has a dot segment, a "
            "backslash, a doubled first slash, a control character, a bad or double escape, \";\" before a "
            "slash, or a header that overrides it"};
  }
  const bool writes = is_write(request);
  const auto covers = [&](const RequestRule& rule) {
    const auto is_left_out = [&](const RequestPattern& left) {
      return left.matches_host(to) && left.matches_path(path);
    };
    const ListTraits& traits = traits_of(rule.list);
    return (writes ? traits.covers_writes : traits.covers_reads) && rule.pattern.matches_path(path) &&
           std::ranges::none_of(rule.unless, is_left_out);
  };
  RequestVerdict verdict = find_restriction(
      inspection, to, [&](const RequestRule& rule) { return !covers_whole_host(rule, to) && covers(rule); });
  if (verdict.action != Action::allow || !lacks_grant(inspection, to, covers)) return verdict;
  return {Action::ask,
          writes ? "not in network.allowWrite" : "not in network.allowRead or network.allowWrite"};
}

bool has_request_rules(const Inspection& inspection, const Destination& to) {
  const auto is_whole = [&](const RequestRule& rule) { return covers_whole_host(rule, to); };
  return find_restriction(inspection, to, std::not_fn(is_whole)).rule != nullptr ||
         lacks_grant(inspection, to, is_whole);
}

bool is_named_for_inspection(const Inspection& inspection, const Destination& to) {
  return has_request_rules(inspection, to) ||
         std::ranges::any_of(inspection.secrets,
                             [&](const Secret& secret) { return is_listed(secret.hosts, to); });
}

bool is_inspected(const Inspection& inspection, const Destination& to) {
  return !is_listed(inspection.excluded_hosts, to) &&
         (inspection.reads_all_hosts || inspection.refuses_unread_connections ||
          !inspection.stripped_response_fields.empty() || is_named_for_inspection(inspection, to));
}

bool needs_inspector(const Inspection& inspection) {
  const auto needs_reading = [](const RequestRule& rule) {
    const ListTraits& traits = traits_of(rule.list);
    return !traits.covers_reads || !traits.covers_writes || rule.pattern.has_path() || !rule.unless.empty();
  };
  return inspection.reads_all_hosts || inspection.refuses_unread_connections ||
         !inspection.stripped_response_fields.empty() || !inspection.secrets.empty() ||
         std::ranges::any_of(inspection.rules, needs_reading);
}

}  // namespace cordon
