#include "mcp/sniff.hpp"

#include "mcp/envelope.hpp"
#include "mcp/json_text.hpp"

namespace cordon::mcp {

Sniffed sniff(std::string_view bytes, bool is_complete) {
  constexpr size_t kEnough = size_t{1} << 20;
  is_complete = is_complete || bytes.size() >= kEnough;
  const char type = json_type(bytes);
  if (bytes.find_first_not_of(kJsonSpace) == std::string_view::npos)
    return is_complete ? Sniffed::other : Sniffed::undecided;
  if (type != '{' && type != '[') return Sniffed::other;
  const size_t end = bytes.find('\n', bytes.find(type));
  if (end == std::string_view::npos && !is_complete) return Sniffed::undecided;

  const std::string_view line = bytes.substr(0, end);
  Envelope envelope = read_envelope(line);
  if (envelope.kind == Envelope::Kind::batch) {
    const auto parts = elements(line);
    envelope = read_envelope(parts.empty() ? "" : parts[0]);
  }
  if (envelope.is_message() || envelope.kind == Envelope::Kind::ambiguous) return Sniffed::mcp;
  // A truncated or too deep line cannot be parsed, so look for JSON-RPC's keys in its text.
  const bool unreadable = envelope.kind == Envelope::Kind::too_deep ||
                          (envelope.kind == Envelope::Kind::not_json && end == std::string_view::npos);
  const auto has = [&](std::string_view key) { return line.find(key) != std::string_view::npos; };
  return unreadable && (has("\"jsonrpc\"") || (has("\"method\"") && has("\"params\""))) ? Sniffed::mcp
                                                                                        : Sniffed::other;
}

}  // namespace cordon::mcp
