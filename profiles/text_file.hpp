#pragma once

#include <string>
#include <string_view>

namespace cordon {

/// A text file as editors save it: UTF-8 or UTF-16, with or without a byte order mark.
struct TextFile {
  enum class Encoding { utf8, utf16_little, utf16_big };

  /// UTF-8, without the byte order mark.
  std::string text;
  Encoding encoding = Encoding::utf8;
  bool has_bom = false;

  /// Throws an Error that starts with `name`.
  static TextFile decode(std::string_view bytes, const std::string& name);
  /// `new_text` as the bytes of a file like this one.
  std::string encode(std::string_view new_text) const;
  /// Counts from 1, and takes time in proportion to `offset`.
  size_t line_of(size_t offset) const;
  /// What ends a line: LF, or CR in a file that has no LF.
  char line_end() const;
};

}  // namespace cordon
