#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace cordon::inspector {

/// As inside a JSON string.
inline std::string json_escaped(std::string_view text) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t";
  std::string escaped;
  for (const char c : text) {
    if (const size_t index = kSpecial.find(c); index != std::string_view::npos) {
      escaped += {'\\', "\"\\nrt"[index]};
    } else if (static_cast<unsigned char>(c) < ' ') {
      std::array<char, 8> code{};
      escaped.append(code.data(), static_cast<size_t>(std::snprintf(code.data(), code.size(), "\\u%04x", c)));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

inline std::string length_field(std::uint64_t length) {
  return "Content-Length: " + std::to_string(length) + "\r\n";
}

/// Adds a piece of a body to `out`, in the chunked coding or as it is.
inline void append_body(std::string& out, std::string_view piece, bool is_chunked) {
  if (is_chunked && !piece.empty()) {
    std::array<char, 24> size{};
    out.append(size.data(),
               static_cast<size_t>(std::snprintf(size.data(), size.size(), "%zx\r\n", piece.size())));
    out.append(piece).append("\r\n");
  } else {
    out.append(piece);
  }
}

}  // namespace cordon::inspector
