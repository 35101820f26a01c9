#pragma once

#include <string>
#include <string_view>

namespace cordon::mcp {

enum class Decision { deny, once, run, always };

std::string_view name_of(Decision decision);

struct Question {
  std::string text;
  /// Whether the user can choose `always`.
  bool can_be_saved = false;
};

bool can_show_forms(std::string_view client_capabilities);
/// The parameters of `elicitation/create`.
std::string elicitation_params(const Question& question);
/// Anything but an explicit choice denies: some clients accept a form without showing it.
Decision read_decision(std::string_view elicit_result, const Question& question);

}  // namespace cordon::mcp
