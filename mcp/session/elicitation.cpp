#include "mcp/session/elicitation.hpp"

#include <array>
#include <vector>

#include "base/json/writer.hpp"
#include "mcp/json_text.hpp"

namespace cordon::mcp {
namespace {

constexpr std::array<std::string_view, 4> kDecisions{"deny", "once", "run", "always"};

size_t choices_of(const Question& question) {
  return kDecisions.size() - (question.can_be_saved ? 0 : 1);
}

}  // namespace

std::string_view name_of(Decision decision) {
  return kDecisions.at(static_cast<size_t>(decision));
}

bool can_show_forms(std::string_view client_capabilities) {
  const std::string_view elicitation = member(client_capabilities, "elicitation");
  // Clients from before elicitation had modes send an empty object, which means forms.
  return json_type(elicitation) == '{' &&
         (!member(elicitation, "form").empty() || member(elicitation, "url").empty());
}

std::string elicitation_params(const Question& question) {
  const std::vector<std::string> choices(kDecisions.begin(), kDecisions.begin() + choices_of(question));
  const std::string help = std::string("once: this time only. run: until the server exits.") +
                           (question.can_be_saved ? " always: save it to your profile." : "");
  // No default value: a client that submits forms automatically would send it as the user's choice.
  const json::Value decision =
      json::object({{"type", "string"}, {"title", "Decision"}, {"description", help}, {"enum", choices}});
  const json::Value schema = json::object({{"type", "object"},
                                           {"properties", json::object({{"decision", decision}})},
                                           {"required", json::array({"decision"})}});
  return json::object({{"message", "[cordon] " + question.text}, {"requestedSchema", schema}}).text();
}

Decision read_decision(std::string_view elicit_result, const Question& question) {
  if (string_value(member(elicit_result, "action")) != "accept") return Decision::deny;
  const auto chosen = string_value(member(member(elicit_result, "content"), "decision"));
  for (size_t i = 0; i < choices_of(question); ++i) {
    if (chosen == kDecisions.at(i)) return static_cast<Decision>(i);
  }
  return Decision::deny;
}

}  // namespace cordon::mcp
