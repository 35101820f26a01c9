#pragma once

#include <string>
#include <string_view>

#include "mcp/checks/violation_reports.hpp"
#include "mcp/record.hpp"
#include "mcp/session/call_table.hpp"
#include "mcp/session/replay.hpp"
#include "mcp/session/transport.hpp"

namespace cordon::mcp {

/// Ends a call in the server's place. Each reply includes the violations that happened during the call.
class Responder {
 public:
  Responder(const Transport& transport, CallTable& calls, ViolationReports& reports, Replay& replay)
      : transport_(transport), calls_(calls), reports_(reports), replay_(replay) {}

  void reply_failure(const Call& call, std::string_view reason);
  /// Reports `violation`, and answers the call with it.
  void reply_refusal(const Call& call, Record violation, CallOutcome outcome);
  /// Tells the server to stop work on a call that is about to end, if it has that call.
  void cancel_at_server(const Call& call, std::string_view reason);

 private:
  void reply_with(const Call& call, std::string_view text, const Findings& findings, CallOutcome outcome);

  const Transport& transport_;
  CallTable& calls_;
  ViolationReports& reports_;
  Replay& replay_;
};

}  // namespace cordon::mcp
