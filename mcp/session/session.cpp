#include "mcp/session/session.hpp"

#include <algorithm>
#include <utility>

#include "base/printable.hpp"
#include "mcp/json_text.hpp"
#include "mcp/messages.hpp"

namespace cordon::mcp {
namespace {

using Kind = Envelope::Kind;

constexpr size_t kMaxHeldNotifications = 16;

/// Some clients also end a line at a bare CR, and would find a second message inside this one.
std::optional<std::string> without_inner_returns(std::string_view line) {
  const size_t body = line.find_last_not_of(kJsonSpace);
  if (line.find('\r') >= body) return std::nullopt;
  std::string cleaned(line);
  std::replace(cleaned.begin(), cleaned.begin() + static_cast<std::ptrdiff_t>(body), '\r', ' ');
  return cleaned;
}

bool is_blank(std::string_view line) {
  return line.find_first_not_of(kJsonSpace) == std::string_view::npos;
}

}  // namespace

Session::Session(Wires wires, SessionHost host, SessionRules rules)
    : wires_(std::move(wires)),
      host_(std::move(host)),
      rules_(std::move(rules)),
      secret_prefix_("cordon-" + random_token() + "-"),
      replay_prefix_("cordon-relay-" + random_token() + "-") {}

void Session::pass(std::string_view line, const Envelope& envelope, Step step,
                   const std::function<void(std::string_view)>& send) {
  if (envelope.kind != Kind::batch) {
    const Outcome outcome = (this->*step)(line.substr(0, line.size() - 1), envelope, false);
    if (outcome.same) send(line);
    if (!outcome.text.empty()) send(outcome.text + "\n");
    return;
  }
  bool same = true;
  std::string kept;
  scan_json(line, [&](std::string_view, std::string_view text) {
    const Outcome outcome = (this->*step)(text, read_envelope(text), true);
    same = same && outcome.same;
    if (outcome.same || !outcome.text.empty())
      kept.append(kept.empty() ? "[" : ",").append(outcome.same ? text : outcome.text);
  });
  if (!kept.empty()) send(same ? line : kept.append("]\n"));
}

void Session::from_client(const Frame& frame) {
  if (!frame.too_large && is_blank(frame.text)) return;
  Envelope envelope = read_envelope(frame.text);
  if (envelope.kind == Kind::batch && json_type(frame.text.substr(frame.text.find('[') + 1)) == ']')
    envelope.kind = Kind::other;
  if (frame.too_large || envelope.kind == Kind::too_deep) {
    refuse_unreadable(frame, true);
  } else {
    pass(frame.text, envelope, &Session::on_client_message,
         [this](std::string_view line) { send_to_server(line); });
  }
  put_next_question();
  watch_deadlines();
}

void Session::from_server(const Frame& frame) {
  if (!frame.too_large && is_blank(frame.text)) return;
  Envelope envelope = read_envelope(frame.text);
  if (envelope.kind == Kind::batch) {
    bool has_message = false;
    scan_json(frame.text, [&](std::string_view, std::string_view text) {
      has_message = has_message || read_envelope(text).is_message();
    });
    if (!has_message) envelope.kind = Kind::other;
  }
  const bool is_message = envelope.is_message() || envelope.kind == Kind::batch;
  if (is_message && !std::exchange(server_has_spoken_, true)) host_.first_server_message();
  if (frame.too_large || envelope.kind == Kind::too_deep) {
    refuse_unreadable(frame, false);
  } else if (const auto cleaned = is_message ? without_inner_returns(frame.text) : std::nullopt) {
    from_server({*cleaned});
  } else {
    pass(frame.text, envelope, &Session::on_server_message, wires_.to_client);
  }
  put_next_question();
  watch_deadlines();
  if (!initialized_) return;
  for (const Record& record : std::exchange(held_notifications_, {})) notify(record);
}

void Session::send_to_server(std::string_view line) {
  if (server_is_ready_) {
    wires_.to_server(line);
  } else {
    for_next_server_ += line;
  }
}

std::string Session::own_id() {
  return quote(secret_prefix_ + std::to_string(++last_serial_));
}

bool Session::is_own_id(std::string_view id) const {
  return string_value(id).value_or("").starts_with(secret_prefix_);
}

Session::Call* Session::find_by_server_id(std::string_view id) {
  const auto found = by_server_id_.find(id_key(id));
  return found == by_server_id_.end() ? nullptr : &calls_.at(found->second);
}

Session::Call* Session::find_by_client_id(std::string_view id) {
  // The two ids are nearly always the same, and only the server's has an index.
  if (Call* call = find_by_server_id(id); call != nullptr && call->client_id == call->server_id) return call;
  const std::string key = id_key(id);
  const auto found = std::find_if(calls_.begin(), calls_.end(), [&](const auto& entry) {
    return !entry.second.client_id.empty() && id_key(entry.second.client_id) == key;
  });
  return found == calls_.end() ? nullptr : &found->second;
}

void Session::refuse_unreadable(const Frame& frame, bool from_client) {
  const std::string problem =
      frame.too_large
          ? "is larger than limits.messageBytes (" + std::to_string(rules_.message_limit) + " bytes)"
          : "is nested deeper than " + std::to_string(kMaxDepth) + " levels";
  Record record{"limit", "message", from_client ? "a message from the client" : "a message from the server",
                "it " + problem};
  log_.add(host_.report(std::move(record)));
  Skimmer skimmer;
  skimmer.feed(frame.text);
  const std::string& outline = skimmer.outline();
  const bool is_batch = read_envelope(outline).kind == Kind::batch;
  for (const std::string_view text : is_batch ? elements(outline) : std::vector<std::string_view>{outline}) {
    const Envelope envelope = read_envelope(text);
    if (envelope.id.empty() || !envelope.is_message()) continue;
    if (envelope.kind == Kind::request) {
      (from_client ? wires_.to_client : wires_.to_server)(
          error_reply(envelope.id, kInvalidRequest, "The request " + problem + ".") + "\n");
    } else if (from_client) {
      const std::string reply =
          error_reply(envelope.id, kInternalError, "The client's reply " + problem + ".");
      if (on_client_message(reply, read_envelope(reply), false).same) send_to_server(reply + "\n");
    } else if (Call* call = find_by_server_id(envelope.id)) {
      fail(*call, "The server's reply " + problem + ".");
    }
  }
}

std::string Session::conclude(Call& call, std::string reply, std::string_view outcome) {
  if (call.client_id.empty()) {
    end_work(call, outcome);
    call.held_reply = std::move(reply);  // For the retry.
    return {};
  }
  if (call.client_id != call.server_id) reply = with_member(reply, "id", call.client_id);
  forget(call, outcome);
  return reply;
}

void Session::fail(Call& call, const std::string& reason) {
  host_.collect_violations();
  std::string reply = error_reply(call.server_id, kInternalError, reason);
  const Findings findings =
      call.begun ? log_.findings(*call.begun, {true, call.method != "server/discover"}) : Findings();
  if (!findings.empty()) reply = with_findings(reply, read_envelope(reply), findings, false);
  reply = conclude(call, std::move(reply), "failed");
  if (!reply.empty()) tell_client(reply);
}

void Session::refuse(Call& call, Record record, std::string_view outcome) {
  host_.collect_violations();
  record.tool = printable_name(call.tool);
  record = host_.report(std::move(record));
  Findings findings = call.begun ? log_.findings(*call.begun, {true, true}) : Findings();
  findings.records.insert(findings.records.begin(), record);
  const std::string own = "Cordon refused this call: " + record.to_text();
  findings.text = findings.text.empty() ? "[cordon] " + own : "[cordon] " + own + "\n" + findings.text;
  // A tool's failure goes in its result, where the model reads it. But no result can stand for a task.
  std::string reply =
      call.method != "tools/call" || call.expects_task
          ? error_reply(call.server_id, kInternalError, "The request was not completed.")
          : result_reply(call.server_id, call.is_stateless ? R"({"resultType":"complete","isError":true})"
                                                           : R"({"isError":true})");
  reply = conclude(call, with_findings(reply, read_envelope(reply), findings, true), outcome);
  if (!reply.empty()) tell_client(reply);
}

void Session::end_work(Call& call, std::string_view outcome) {
  const auto [first, last] = by_server_id_.equal_range(id_key(call.server_id));
  const auto entry = std::find_if(first, last, [&](const auto& pair) { return pair.second == call.serial; });
  if (entry == last) return;
  by_server_id_.erase(entry);
  if (call.begun) log_.end_call(*std::exchange(call.begun, std::nullopt));
  call.server_has_it = false;
  if (call.method == "tools/call") host_.tool_call_ended(call.tool, host_.now() - call.arrived, outcome);
}

void Session::forget(Call& call, std::string_view outcome) {
  end_work(call, outcome);
  const Serial serial = call.serial;
  calls_.erase(serial);
  withdraw_questions_about(serial);
}

void Session::attribute(Record& record) {
  if (log_.calls_in_flight() == 1) {
    const auto call = std::find_if(calls_.begin(), calls_.end(),
                                   [](const auto& entry) { return entry.second.begun.has_value(); });
    record.tool = printable_name(call->second.tool);
  }
  log_.add(record);
}

void Session::notify(const Record& record) {
  // From 2026-07-28 there is no session: only a running request can ask for log messages.
  const bool wanted = initialized_
                          ? client_wants_warnings_
                          : std::any_of(calls_.begin(), calls_.end(), [](const auto& entry) {
                              return entry.second.wants_warnings && !entry.second.client_id.empty() &&
                                     entry.second.method != "subscriptions/listen";
                            });
  if (wanted) {
    tell_client(violation_notification(record));
  } else if (!initialized_ && held_notifications_.size() < kMaxHeldNotifications) {
    held_notifications_.push_back(record);
  }
}

}  // namespace cordon::mcp
