#pragma once

#include <string>
#include <string_view>

#include "profiles/json_parser.hpp"
#include "profiles/text_file.hpp"

namespace cordon {

/// JSON that may have comments and trailing commas, parsed with each value's offsets in the text.
class JsonDocument {
 public:
  /// Throws an Error that gives the name and the line. An empty file and a duplicate key are errors.
  JsonDocument(std::string_view bytes, std::string name);

  const JsonNode& root() const { return root_; }
  const TextFile& file() const { return file_; }
  const std::string& text() const { return file_.text; }
  /// The text with its comments turned into spaces.
  const std::string& code() const { return code_; }
  /// "name:line".
  std::string where(size_t offset) const;

 private:
  std::string name_;
  TextFile file_;
  std::string code_;
  JsonNode root_;
};

}  // namespace cordon
