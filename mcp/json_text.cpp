#include "mcp/json_text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <cstring>

#include "base/json/writer.hpp"

namespace cordon::mcp {
namespace {

constexpr std::ptrdiff_t kBlock = 64;

constexpr bool is_space(char c) {
  return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
}

/// A byte that must be escaped in a JSON string.
constexpr bool is_special(char c) {
  return c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ';
}

/// One bit for each special byte among 16, the first byte's lowest.
std::uint64_t special_bytes(const char* start) {
  static_assert(std::endian::native == std::endian::little);
  using Bytes = unsigned char __attribute__((vector_size(16)));
  Bytes bytes;
  std::memcpy(&bytes, start, sizeof bytes);
  const auto special = (bytes == '"') | (bytes == '\\') | (bytes < ' ');
#ifdef __SSE2__
  using Chars = char __attribute__((vector_size(16)));
  return static_cast<std::uint64_t>(__builtin_ia32_pmovmskb128(std::bit_cast<Chars>(special)));
#else
  // The product gathers the top bit of each byte.
  const auto gather = [](std::uint64_t half) { return (half & 0x8080808080808080) * 0x2040810204081 >> 56; };
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(special);
  return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

bool is_escape_letter(char c) {
  static constexpr auto kTable = [] {
    std::array<bool, 256> table{};
    for (const char letter : std::string_view("\"\\/bfnrt")) table[static_cast<unsigned char>(letter)] = true;
    return table;
  }();
  return kTable[static_cast<unsigned char>(c)];
}

/// Skips a string's plain bytes and two-byte escapes, a block at a time: large messages are mostly one
/// string.
const char* after_simple_text(const char* at, const char* end) {
  while (end - at > kBlock) {
    const char* next = at + kBlock;
    std::uint64_t special = special_bytes(at) | special_bytes(at + 16) << 16 | special_bytes(at + 32) << 32 |
                            special_bytes(at + 48) << 48;
    while (special != 0) {
      const int index = std::countr_zero(special);
      if (at[index] != '\\' || !is_escape_letter(at[index + 1])) return at + index;
      special &= ~(std::uint64_t{3} << index);
      if (index == kBlock - 1) ++next;
    }
    at = next;
  }
  return std::find_if(at, end, [](char c) { return is_special(c); });
}

/// Each method takes the start of something and gives its end, or null if it is not valid. The position is
/// no member, so that it stays in a register.
class Scanner {
 public:
  Scanner(std::string_view text, const ChildVisitor& visit, const ChildVisitor& visit_inner)
      : end_(text.data() + text.size()), visit_(visit), visit_inner_(visit_inner) {}

  JsonCheck run(const char* start) {
    const char* end = value(after_space(start), 0);
    if (too_deep_) return JsonCheck::too_deep;
    return end != nullptr && after_space(end) == end_ ? JsonCheck::valid : JsonCheck::invalid;
  }

 private:
  char peek(const char* at) const { return at < end_ ? *at : '\0'; }

  const char* after_space(const char* at) const {
    while (is_space(peek(at))) ++at;
    return at;
  }

  const char* word(const char* at, std::string_view text) const {
    return std::string_view(at, end_).starts_with(text) ? at + text.size() : nullptr;
  }

  const char* digits(const char* start) const {
    const char* at = start;
    while (peek(at) >= '0' && peek(at) <= '9') ++at;
    return at == start ? nullptr : at;
  }

  const char* number(const char* at) const {
    if (peek(at) == '-') ++at;
    at = peek(at) == '0' ? at + 1 : digits(at);
    if (at != nullptr && peek(at) == '.') at = digits(at + 1);
    if (at == nullptr || (peek(at) != 'e' && peek(at) != 'E')) return at;
    return digits(peek(at + 1) == '+' || peek(at + 1) == '-' ? at + 2 : at + 1);
  }

  const char* escape(const char* at) const {
    if (peek(at) != '\\') return nullptr;
    if (peek(++at) != 'u') return is_escape_letter(peek(at)) ? at + 1 : nullptr;
    for (int i = 0; i < 4; ++i) {
      if (std::isxdigit(static_cast<unsigned char>(peek(++at))) == 0) return nullptr;
    }
    return at + 1;
  }

  [[gnu::always_inline]] const char* string(const char* at) const {
    if (peek(at) != '"') return nullptr;
    // Fast path: most strings end within 16 bytes.
    if (end_ - ++at >= 16) at += std::countr_zero(special_bytes(at) | 1U << 16);
    return peek(at) == '"' ? at + 1 : rest_of_string(at);
  }

  const char* rest_of_string(const char* at) const {
    for (; at != nullptr; at = escape(at)) {
      at = after_simple_text(at, end_);
      if (peek(at) == '"') return at + 1;
    }
    return nullptr;
  }

  template <char kClose>
  const char* container(const char* at, size_t depth) {
    too_deep_ = depth >= kMaxDepth;
    if (too_deep_) return nullptr;
    at = after_space(at + 1);
    if (peek(at) == kClose) return at + 1;
    for (;; at = after_space(at + 1)) {
      std::string_view key;
      if constexpr (kClose == '}') {
        const char* key_end = string(at);
        if (key_end == nullptr) return nullptr;
        key = {at, key_end};
        at = after_space(key_end);
        if (peek(at) != ':') return nullptr;
        at = after_space(at + 1);
      }
      const char* end = value(at, depth + 1);
      if (end == nullptr) return nullptr;
      if (depth <= 1) {
        if (const ChildVisitor& visit = depth == 0 ? visit_ : visit_inner_) visit(key, {at, end});
      }
      at = after_space(end);
      if (peek(at) != ',') return peek(at) == kClose ? at + 1 : nullptr;
    }
  }

  [[gnu::always_inline]] const char* value(const char* at, size_t depth) {
    switch (peek(at)) {
      case '"':
        return string(at);
      case '{':
        return container<'}'>(at, depth);
      case '[':
        return container<']'>(at, depth);
      case 't':
        return word(at, "true");
      case 'f':
        return word(at, "false");
      case 'n':
        return word(at, "null");
      default:
        return number(at);
    }
  }

  const char* end_;
  const ChildVisitor& visit_;
  const ChildVisitor& visit_inner_;
  bool too_deep_ = false;
};

unsigned hex_unit(std::string_view text) {
  unsigned unit = 0;
  std::from_chars(text.data(), text.data() + std::min<size_t>(4, text.size()), unit, 16);
  return unit;
}

void append_utf8(std::string& text, unsigned point) {
  const int following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr std::array<unsigned, 4> kLead{0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(kLead.at(static_cast<size_t>(following)) | point >> (6 * following));
  for (int i = following - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> (6 * i) & 0x3f));
}

/// Puts `piece` before the container's closing bracket.
std::string with_last(std::string_view container, std::string_view piece) {
  const size_t close = container.find_last_not_of(kJsonSpace);
  const bool is_empty =
      container.find_last_not_of(kJsonSpace, close - 1) == container.find_first_not_of(kJsonSpace);
  return std::string(container.substr(0, close))
      .append(is_empty ? "" : ",")
      .append(piece)
      .append(container.substr(close));
}

}  // namespace

JsonCheck scan_json(std::string_view text, const ChildVisitor& visit, const ChildVisitor& visit_inner) {
  return Scanner(text, visit, visit_inner).run(text.data());
}

void Children::add(std::string_view key, std::string_view value) {
  if (count < first.size()) first[count] = {key, value};
  ++count;
}

void Children::visit(const ChildVisitor& visitor) const {
  if (count > first.size()) {
    scan_json(parent, visitor);
    return;
  }
  for (size_t i = 0; i < count; ++i) visitor(first[i].first, first[i].second);
}

std::string_view Children::find(std::string_view key) const {
  std::string_view found;
  visit([&](std::string_view name, std::string_view value) {
    if (key_is(name, key)) found = value;
  });
  return found;
}

char json_type(std::string_view text) {
  const auto* first = std::find_if_not(text.begin(), text.end(), [](char c) { return is_space(c); });
  return first == text.end() ? '\0' : *first;
}

std::optional<std::string> string_value(std::string_view text) {
  if (!text.starts_with('"')) return std::nullopt;
  text = text.substr(1, text.size() - 2);
  std::string value;
  for (size_t slash = text.find('\\'); slash != std::string_view::npos; slash = text.find('\\')) {
    value.append(text.substr(0, slash));
    const char letter = text[slash + 1];
    text.remove_prefix(slash + 2);
    if (letter != 'u') {
      const size_t control = std::string_view("bfnrt").find(letter);
      value += control == std::string_view::npos ? letter : "\b\f\n\r\t"[control];
      continue;
    }
    unsigned point = hex_unit(text);
    text.remove_prefix(4);
    if (point >> 10 == 0x36 && text.starts_with("\\u") && hex_unit(text.substr(2)) >> 10 == 0x37) {
      point = 0x10000 + ((point & 0x3ff) << 10 | (hex_unit(text.substr(2)) & 0x3ff));
      text.remove_prefix(6);
    }
    append_utf8(value, point);
  }
  return value.append(text);
}

bool key_is(std::string_view quoted_key, std::string_view name) {
  // Unescaping only shortens a key.
  if (quoted_key.size() < name.size() + 2) return false;
  if (quoted_key.find('\\') != std::string_view::npos) return string_value(quoted_key) == name;
  return quoted_key.size() == name.size() + 2 && quoted_key.substr(1, name.size()) == name;
}

std::string_view member(std::string_view object, std::string_view key) {
  std::string_view found;
  if (json_type(object) != '{') return found;
  scan_json(object, [&](std::string_view name, std::string_view value) {
    if (key_is(name, key)) found = value;
  });
  return found;
}

std::vector<std::string_view> elements(std::string_view array) {
  std::vector<std::string_view> found;
  if (json_type(array) == '[')
    scan_json(array, [&](std::string_view, std::string_view value) { found.push_back(value); });
  return found;
}

std::string with_member(std::string_view object, std::string_view key, std::string_view value) {
  if (json_type(object) != '{') object = "{}";
  const std::string_view old = member(object, key);
  if (old.empty()) return with_last(object, json::quote(key).append(":").append(value));
  const auto start = static_cast<size_t>(old.data() - object.data());
  return std::string(object.substr(0, start)).append(value).append(object.substr(start + old.size()));
}

std::string without_member(std::string_view object, std::string_view key) {
  if (json_type(object) != '{') object = "{}";
  std::string kept = "{";
  scan_json(object, [&](std::string_view name, std::string_view value) {
    if (!key_is(name, key)) kept.append(kept.size() > 1 ? "," : "").append(name).append(":").append(value);
  });
  return kept + "}";
}

std::string with_element(std::string_view array, std::string_view value) {
  return with_last(json_type(array) == '[' ? array : "[]", value);
}

}  // namespace cordon::mcp
