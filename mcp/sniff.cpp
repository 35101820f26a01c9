#include "mcp/sniff.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "mcp/envelope.hpp"
#include "mcp/json_text.hpp"

namespace cordon::mcp {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

void append_compacted(std::string& text, std::string_view bytes) {
  for (const char c : bytes) {
    if (c != ' ' && c != '\n' && c != '\r' && c != '\t' && c != '\0') text += c;
  }
}

}  // namespace

std::string_view without_byte_order_mark(std::string_view bytes) {
  return bytes.substr(bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

bool is_start_of_message(std::string_view bytes) {
  if (!bytes.empty() && kByteOrderMark.starts_with(bytes)) return true;
  bytes = without_byte_order_mark(bytes);
  std::string start;
  append_compacted(start, bytes);
  if (start.empty() || scan_json(bytes, nullptr) == JsonCheck::valid) return false;
  if (start.starts_with('[')) start.erase(0, 1);
  constexpr std::array<std::string_view, 4> kStarts{R"({"jsonrpc")", R"({"id")", R"({"method")",
                                                    R"({"params")"};
  return std::any_of(kStarts.begin(), kStarts.end(), [&](std::string_view known) {
    return known.starts_with(start) || start.starts_with(known);
  });
}

bool MessageFinder::finds_message_in(std::string_view next_bytes) {
  using Signs = std::array<std::string_view, 3>;
  // A lenient server needs no version, so the methods that the rules are about count too.
  constexpr Signs kOfClient{R"("jsonrpc":"2.0")", R"("method":"tools)", R"("method":"initialize")"};
  // The key, or an escape that could spell one of its letters.
  constexpr Signs kOfServer{R"("jsonrpc")", "\\u006", "\\u007"};
  constexpr size_t kLongestSign = kOfClient.back().size();
  const Signs& signs = sender_ == Sender::client ? kOfClient : kOfServer;
  append_compacted(tail_, next_bytes);
  const bool found =
      std::any_of(signs.begin(), signs.end(), [&](std::string_view sign) { return contains(tail_, sign); });
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kLongestSign));
  return found;
}

Sniffed sniff(std::string_view bytes, bool is_complete) {
  constexpr size_t kEnough = size_t{1} << 20;
  is_complete = is_complete || bytes.size() >= kEnough;
  if (!is_complete && kByteOrderMark.starts_with(bytes)) return Sniffed::undecided;
  bytes = without_byte_order_mark(bytes);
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
