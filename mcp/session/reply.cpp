#include "mcp/session/reply.hpp"

namespace cordon::mcp {
namespace {

CallOutcome outcome_of_tool_result(const Children& result) {
  std::string type = "complete";
  bool is_error = false;
  bool has_task = false;
  bool has_content = false;
  result.visit([&](std::string_view key, std::string_view value) {
    if (key_is(key, "resultType")) type = string_value(value).value_or("");
    if (key_is(key, "isError")) is_error = value == "true";
    has_task = has_task || key_is(key, "task");
    has_content = has_content || key_is(key, "content");
  });
  if (type == "input_required") return CallOutcome::input_required;
  if (type == "task" || (has_task && !has_content)) return CallOutcome::task;
  if (type != "complete") return CallOutcome::other_result;
  return is_error ? CallOutcome::tool_error : CallOutcome::ok;
}

CallOutcome outcome_of(const Request& request, const Envelope& reply) {
  if (!reply.error.empty()) return CallOutcome::error;
  const bool is_about_tool = request.yields_tool_result() || request.method == Method::get_task;
  return is_about_tool ? outcome_of_tool_result(reply.body) : CallOutcome::other_result;
}

}  // namespace

Reply::Reply(const Request& request, std::string_view text, const Envelope& envelope)
    : text_(text), envelope_(envelope), outcome_(outcome_of(request, envelope)) {}

std::string_view Reply::body() const {
  if (is_edited()) return edited_body_;
  return is_error() ? envelope_.error : envelope_.result;
}

std::string Reply::to_text() const {
  return is_edited() ? with_member(text_, is_error() ? "error" : "result", edited_body_) : std::string(text_);
}

}  // namespace cordon::mcp
