#include "mcp/session/lines.hpp"

#include <algorithm>
#include <cstddef>

namespace cordon::mcp {

bool is_blank(const Frame& frame) {
  return !frame.too_large && frame.text.find_first_not_of(kJsonSpace) == std::string_view::npos;
}

Envelope read_client_line(std::string_view line) {
  Envelope envelope = read_envelope(line);
  if (envelope.kind == Envelope::Kind::batch && json_type(line.substr(line.find('[') + 1)) == ']')
    envelope.kind = Envelope::Kind::other;
  return envelope;
}

Envelope read_server_line(std::string_view line) {
  Envelope envelope = read_envelope(line);
  if (envelope.kind != Envelope::Kind::batch) return envelope;
  bool has_message = false;
  scan_json(line, [&](std::string_view, std::string_view text) {
    has_message = has_message || read_envelope(text).is_message();
  });
  if (!has_message) envelope.kind = Envelope::Kind::other;
  return envelope;
}

std::optional<std::string> without_inner_returns(std::string_view line) {
  const size_t last = line.find_last_not_of(kJsonSpace);
  if (line.find('\r') >= last) return std::nullopt;
  std::string cleaned(line);
  std::replace(cleaned.begin(), cleaned.begin() + static_cast<std::ptrdiff_t>(last), '\r', ' ');
  return cleaned;
}

}  // namespace cordon::mcp
