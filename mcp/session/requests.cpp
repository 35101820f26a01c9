// What the client sends.

#include "base/printable.hpp"
#include "mcp/canonical.hpp"
#include "mcp/json_text.hpp"
#include "mcp/messages.hpp"
#include "mcp/session/session.hpp"

namespace cordon::mcp {
namespace {

using Kind = Envelope::Kind;

/// A subscription stays open for good, and the others run no code of the server's own.
bool does_work(std::string_view method) {
  return method != "subscriptions/listen" && method != "ping" && method != "logging/setLevel";
}

bool may_need_input(std::string_view method) {
  return method == "tools/call" || method == "resources/read" || method == "prompts/get";
}

}  // namespace

Session::Outcome Session::on_client_message(std::string_view text, const Envelope& envelope, bool in_batch) {
  if (envelope.kind == Kind::request) return on_request(text, envelope, in_batch);
  if (envelope.kind == Kind::notification) return on_client_notification(text, envelope);
  if (envelope.kind == Kind::reply && is_own_id(envelope.id)) {
    settle(quote(*string_value(envelope.id)), envelope.result);
  } else if (envelope.kind == Kind::reply) {
    const std::string key = id_key(envelope.id);
    // The successor of a crashed server must not get an answer to what it never asked.
    return {server_requests_.erase(key) > 0 || dead_server_requests_.erase(key) == 0};
  } else if (envelope.kind == Kind::not_json) {
    tell_client(error_reply({}, kParseError, "The line is not JSON, and was not passed to the server."));
  } else {
    tell_client(
        error_reply(envelope.id, kInvalidRequest,
                    envelope.kind == Kind::ambiguous
                        ? "The message has duplicate or conflicting keys, and was not passed to the server."
                        : "The line is no JSON-RPC 2.0 message, and was not passed to the server."));
  }
  return {false};
}

Session::Outcome Session::on_client_notification(std::string_view text, const Envelope& envelope) {
  if (envelope.method == "tools/call" && (rules_.tools.any() || rules_.pins != nullptr)) {
    host_.notice("a tools/call without an id was not passed to the server");
    return {false};
  }
  Call* call = envelope.method == "notifications/cancelled"
                   ? find_by_client_id(member(envelope.params, "requestId"))
                   : nullptr;
  if (call == nullptr) return {};
  Outcome outcome{!call->awaits_approval};
  if (outcome.same && call->client_id != call->server_id) {
    outcome = {false,
               with_member(text, "params", with_member(envelope.params, "requestId", call->server_id))};
  }
  forget(*call, "cancelled");
  return outcome;
}

Session::Call Session::describe_request(const Envelope& envelope) const {
  Call call;
  call.client_id = call.server_id = envelope.id;
  call.method = envelope.method;
  call.arrived = host_.now();
  std::string_view meta;
  std::string_view subject;
  std::string_view arguments;
  envelope.body.visit([&](std::string_view key, std::string_view value) {
    if (key_is(key, "name") || (key_is(key, "uri") && call.method != "tools/call")) subject = value;
    if (key_is(key, "arguments")) arguments = value;
    if (key_is(key, "_meta")) meta = value;
    if (key_is(key, "task")) call.expects_task = json_type(value) == '{';
    if (key_is(key, "requestState")) call.request_state = string_value(value).value_or("");
    if (key_is(key, "inputResponses") || key_is(key, "requestState")) call.is_retry = true;
  });
  if (call.method == "tools/call") call.tool = string_value(subject).value_or("");
  if (Handshake::keeps(call.method) || call.method == "subscriptions/listen") call.params = envelope.params;
  if (meta.empty()) return call;
  call.is_stateless = !member(meta, "io.modelcontextprotocol/protocolVersion").empty();
  call.wants_warnings =
      level_admits_warnings(member(meta, "io.modelcontextprotocol/logLevel")).value_or(false);
  if (call.is_stateless && asks_at_all() && may_need_input(call.method)) {
    call.can_carry_question = can_show_forms(member(meta, "io.modelcontextprotocol/clientCapabilities"));
    call.client_progress_token = call.server_progress_token = member(meta, "progressToken");
    call.identity = call.method + canonical(subject) + canonical(arguments);
  }
  return call;
}

bool Session::answers_set_level(Call& call, const Envelope& envelope, bool in_batch) {
  const auto admits = level_admits_warnings(member(envelope.params, "level"));
  client_wants_warnings_ = admits.value_or(client_wants_warnings_);
  call.sets_level = admits.has_value();
  // A batch gets one answer, so there the server's refusal is replaced instead.
  if (!initialized_ || server_logs_ || in_batch) return false;
  tell_client(admits ? result_reply(envelope.id, "{}")
                     : error_reply(envelope.id, kInvalidParams, "Unknown log level."));
  return true;
}

Session::Outcome Session::on_request(std::string_view text, const Envelope& envelope, bool in_batch) {
  asked_ = asked_ || envelope.method != "server/discover";
  Call fresh = describe_request(envelope);
  if (fresh.request_state.starts_with(kStatePrefix)) {
    join_retry(fresh, envelope.params);
    return {false};
  }
  fresh.request_state.clear();
  if (fresh.method == "logging/setLevel" && !end_reason_ && answers_set_level(fresh, envelope, in_batch))
    return {false};

  // To the client, an id is free again once a question has answered it. The server may still be working on
  // it.
  Outcome outcome;
  if (const Call* holder = find_by_server_id(envelope.id);
      holder != nullptr && holder->client_id != holder->server_id) {
    fresh.server_id = quote("cordon-" + random_token());
    outcome = {false, with_member(text, "id", fresh.server_id)};
  }
  if (does_work(fresh.method)) {
    host_.collect_violations();  // What has happened so far is not this call's doing.
    fresh.begun = log_.begin_call();
  }
  fresh.serial = ++last_serial_;
  fresh.working_time_at_start = working_time();
  by_server_id_.emplace(id_key(fresh.server_id), fresh.serial);
  Call& call = calls_.emplace(last_serial_, std::move(fresh)).first->second;
  if (end_reason_) {
    fail(call, *end_reason_);
    return {false};
  }
  if (call.method == "tools/call" &&
      !may_call_tool(call, envelope.params, outcome.same ? text : outcome.text))
    return {false};
  call.server_has_it = server_is_ready_;
  return outcome;
}

/// False when the call has been answered, or waits for the user.
bool Session::may_call_tool(Call& call, std::string_view params, std::string_view request) {
  const std::string target = printable_name(call.tool);
  std::optional<std::string> rule = rules_.tools.refuse(call.tool);
  if (rules_.tools.any() && (json_type(member(params, "name")) != '"' || is_ambiguous(params, "name") ||
                             is_ambiguous(params, "arguments"))) {
    rule = "a call must name one tool, and give its arguments once";
  }
  if (rule) {
    refuse(call, {"tool", "tools/call", target, *rule}, "denied");
    return false;
  }
  if (auto verdict = rules_.pins == nullptr ? std::nullopt : rules_.pins->judge_call(call.tool)) {
    if (verdict->refuses) {
      refuse(call, verdict->record, "denied");
      return false;
    }
    verdict->record.tool = target;
    log_.add(host_.report(verdict->record));
  }
  if (!rules_.tools.asks_for(call.tool) || tools_allowed_for_run_.contains(call.tool)) return true;
  if (const auto approved = approved_to_continue_.find(call.identity);
      call.is_retry && approved != approved_to_continue_.end()) {
    approved_to_continue_.erase(approved);
    return true;
  }
  ask_about_call(call, params, std::string(request));
  return false;
}

}  // namespace cordon::mcp
