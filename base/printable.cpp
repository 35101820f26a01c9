#include "base/printable.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace cordon {
namespace {

struct Character {
  unsigned point;
  /// 0 for a byte that starts no valid character.
  size_t size;
};

Character first_character(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t size = lead >= 0xf8 ? 0 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
  if (size == 0 || size > bytes.size()) return {lead, 0};
  unsigned point = lead & (0x7fU >> size);
  for (const char byte : bytes.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return {lead, 0};
    point = point << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  constexpr std::array<unsigned, 5> kSmallest{0, 0, 0x80, 0x800, 0x10000};
  const bool valid = point >= kSmallest.at(size) && point <= 0x10ffff && point >> 11 != 0x1b;
  return valid ? Character{point, size} : Character{lead, 0};
}

bool is_invisible(unsigned point) {
  if (point >= ' ' && point <= '~') return false;
  // Controls, line breaks, and Unicode's default-ignorable code points, which take in bidi controls and tags.
  constexpr std::array<std::array<unsigned, 2>, 18> kRanges{{{0, 0x1f},
                                                             {0x7f, 0x9f},
                                                             {0xad, 0xad},
                                                             {0x34f, 0x34f},
                                                             {0x61c, 0x61c},
                                                             {0x115f, 0x1160},
                                                             {0x17b4, 0x17b5},
                                                             {0x180b, 0x180f},
                                                             {0x200b, 0x200f},
                                                             {0x2028, 0x202e},
                                                             {0x2060, 0x206f},
                                                             {0x3164, 0x3164},
                                                             {0xfe00, 0xfe0f},
                                                             {0xfeff, 0xfeff},
                                                             {0xffa0, 0xffa0},
                                                             {0xfff0, 0xfffb},
                                                             {0x1d173, 0x1d17a},
                                                             {0xe0000, 0xe0fff}}};
  return std::any_of(kRanges.begin(), kRanges.end(),
                     [&](const auto& range) { return point >= range[0] && point <= range[1]; });
}

}  // namespace

bool is_plain_text(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto [point, size] = first_character(bytes);
    if (size == 0 || point < ' ' || (point >= 0x7f && point <= 0x9f)) return false;
    bytes.remove_prefix(size);
  }
  return true;
}

std::string printable(std::string_view bytes, size_t limit) {
  std::string text;
  while (!bytes.empty() && text.size() < limit) {
    const Character character = first_character(bytes);
    if (character.size > 0 && !is_invisible(character.point)) {
      text += bytes.substr(0, character.size);
    } else {
      std::array<char, 16> spelled{};
      text.append(spelled.data(), static_cast<size_t>(std::snprintf(
                                      spelled.data(), spelled.size(),
                                      character.size <= 1 ? "\\x%02x" : "\\u{%x}", character.point)));
    }
    bytes.remove_prefix(std::max<size_t>(character.size, 1));
  }
  return bytes.empty() ? text : text + "...";
}

}  // namespace cordon
