#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "mcp/checks/check.hpp"

namespace cordon::mcp {

/// Labels the server's questions to the user, so that none can pass for a question of Cordon's.
class QuestionLabels final : public Check {
 public:
  /// If Cordon asks nothing itself, only a question that imitates it is labelled.
  QuestionLabels(std::string server, bool cordon_asks_too)
      : server_(std::move(server)), cordon_asks_too_(cordon_asks_too) {}

  /// For the questions in an `input_required` result.
  std::optional<std::string> check_reply(const Call& call, Reply& reply) override;
  std::optional<std::string> edit_server_request(std::string_view method, std::string_view text) override;

 private:
  bool could_hide_question(std::string_view object, std::string_view key) const;

  std::string server_;
  bool cordon_asks_too_;
};

}  // namespace cordon::mcp
