#include "mcp/checks/question_labels.hpp"

#include "base/json/writer.hpp"
#include "base/text.hpp"
#include "mcp/canonical.hpp"
#include "mcp/envelope.hpp"
#include "mcp/json_text.hpp"

namespace cordon::mcp {
namespace {

constexpr std::string_view kCordonMark = "[cordon]";

/// `object` with `value` as the only member that any parser could take for `key`.
std::string with_sole_member(std::string_view object, std::string_view key, std::string_view value) {
  std::string kept = "{";
  scan_json(json_type(object) == '{' ? object : "{}", [&](std::string_view name, std::string_view old) {
    if (fold_key(name) != key) kept.append(name).append(":").append(old).append(",");
  });
  return kept.append(json::quote(key)).append(":").append(value).append("}");
}

bool has_input_requests(const Children& result) {
  bool found = false;
  result.visit(
      [&](std::string_view key, std::string_view) { found = found || fold_key(key) == "inputrequests"; });
  return found;
}

}  // namespace

std::optional<std::string> QuestionLabels::edit_server_request(std::string_view method,
                                                               std::string_view text) {
  if (method != "elicitation/create") return std::nullopt;
  const std::string_view params = member(text, "params");
  std::string message = string_value(member(params, "message")).value_or("");
  const std::string lower = to_lower(message);
  if (!cordon_asks_too_ && !contains(lower, kCordonMark) && !is_ambiguous(params, "message"))
    return std::nullopt;
  // The replacement is as long as the mark, so positions in `lower` stay valid.
  for (size_t at = lower.find(kCordonMark); at != npos; at = lower.find(kCordonMark, at + 1))
    message.replace(at, kCordonMark.size(), "(server)");
  const std::string labelled = json::quote("The server " + server_ + " asks: " + message);
  return with_sole_member(text, "params", with_sole_member(params, "message", labelled));
}

/// With an ambiguous key, the client's parser could find a question that has no label.
bool QuestionLabels::could_hide_question(std::string_view object, std::string_view key) const {
  return cordon_asks_too_ && is_ambiguous(object, key);
}

std::optional<std::string> QuestionLabels::check_reply(const Call& call, Reply& reply) {
  if (!call.request.is_stateless || reply.is_error() || !has_input_requests(reply.original_result()))
    return std::nullopt;
  bool is_unclear = could_hide_question(reply.body(), "inputRequests");
  const std::string_view requests = member(reply.body(), "inputRequests");
  std::string edited;
  bool changed = false;
  scan_json(json_type(requests) == '{' ? requests : "{}", [&](std::string_view key,
                                                              std::string_view request) {
    is_unclear = is_unclear || could_hide_question(request, "method");
    const auto labelled = edit_server_request(string_value(member(request, "method")).value_or(""), request);
    changed = changed || labelled.has_value();
    edited.append(edited.empty() ? "" : ",").append(key).append(":").append(labelled ? *labelled : request);
  });
  if (is_unclear) return "The server's reply asks for input with duplicate or conflicting keys.";
  if (changed) reply.set_body(with_member(reply.body(), "inputRequests", "{" + edited + "}"));
  return std::nullopt;
}

}  // namespace cordon::mcp
