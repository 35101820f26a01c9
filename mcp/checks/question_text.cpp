#include "mcp/checks/question_text.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "base/printable.hpp"
#include "base/text.hpp"

namespace cordon::mcp {
namespace {

constexpr std::string_view kCordonMark = "[cordon]";

/// The size of the invisible character at `at`, if ordinary text needs it there; otherwise 0.
size_t needed_invisible(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("\r\n")) return 2;
  if (rest.starts_with('\n') || rest.starts_with('\t')) return 1;
  // Emoji and several scripts have joiners and variation selectors after their own characters.
  constexpr std::array<std::string_view, 4> kJoiners{"\u200c", "\u200d", "\ufe0e", "\ufe0f"};
  const bool follows_ascii = at == 0 || static_cast<unsigned char>(text[at - 1]) < 0x80;
  const auto* joiner = std::find(kJoiners.begin(), kJoiners.end(), rest.substr(0, kJoiners[0].size()));
  return follows_ascii || joiner == kJoiners.end() ? 0 : joiner->size();
}

}  // namespace

bool is_plain_text(std::string_view text) {
  std::string letters;
  for (const char c : to_lower(text)) {
    if (c != '\n' && (c < ' ' || c > '~' || contains("[]<&", {&c, 1}))) return false;
    if (c >= 'a' && c <= 'z') letters += c;
  }
  return !contains(letters, "cordon");
}

std::string without_disguise(std::string_view text) {
  std::string shown;
  size_t start = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t kept = needed_invisible(text, at);
    if (kept > 0) {
      shown.append(printable(text.substr(start, at - start), SIZE_MAX)).append(text.substr(at, kept));
      start = at + kept;
    }
    at += std::max<size_t>(kept, 1);
  }
  shown += printable(text.substr(start), SIZE_MAX);
  // The replacement is as long as the mark, so positions in `lower` stay valid.
  const std::string lower = to_lower(shown);
  for (size_t at = lower.find(kCordonMark); at != npos; at = lower.find(kCordonMark, at + 1))
    shown.replace(at, kCordonMark.size(), "(server)");
  return shown;
}

}  // namespace cordon::mcp
