#pragma once

// From lines to messages and back. A line holds one message, or a batch of them.

#include <optional>
#include <string>
#include <string_view>

#include "mcp/envelope.hpp"
#include "mcp/framer.hpp"
#include "mcp/json_text.hpp"
#include "mcp/session/forwarding.hpp"

namespace cordon::mcp {

bool is_blank(const Frame& frame);
/// Like `read_envelope`, but an empty array is not a batch.
Envelope read_client_line(std::string_view line);
/// Like `read_envelope`, but an array without any message is not a batch: it may be a stray print.
Envelope read_server_line(std::string_view line);
/// `line` with spaces for the CRs inside it, if it has any. Some clients end a line at a bare CR, and would
/// find a second message there.
std::optional<std::string> without_inner_returns(std::string_view line);

/// Calls `route(text, envelope, in_batch)` for each message of `line`, and then `send` with the line that
/// is left, if any. A line in which nothing changed is not copied.
template <typename Route, typename Send>
void forward_line(std::string_view line, const Envelope& envelope, const Route& route, const Send& send) {
  if (envelope.kind != Envelope::Kind::batch) {
    Forwarding forwarding = route(line.substr(0, line.size() - 1), envelope, false);
    if (forwarding.is_unchanged()) return send(line);
    if (std::string text = forwarding.take_replacement(); !text.empty()) send(text.append("\n"));
    return;
  }
  bool is_unchanged = true;
  std::string kept;
  scan_json(line, [&](std::string_view, std::string_view original) {
    const Forwarding forwarding = route(original, read_envelope(original), true);
    is_unchanged = is_unchanged && forwarding.is_unchanged();
    if (const std::string_view text = forwarding.text(original); !text.empty())
      kept.append(kept.empty() ? "[" : ",").append(text);
  });
  if (!kept.empty()) send(is_unchanged ? line : kept.append("]\n"));
}

}  // namespace cordon::mcp
