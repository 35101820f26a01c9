#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profiles/text_file.hpp"

namespace cordon {

struct JsonNode {
  enum class Type { null, boolean, number, string, array, object };

  Type type = Type::null;
  /// A string's value; a number's or a literal's spelling.
  std::string text;
  std::vector<JsonNode> children;
  /// For an object's member.
  std::string key;
  /// Offsets in the document's text. `key_begin` equals `begin` where there is no key.
  size_t key_begin = 0;
  size_t begin = 0;
  size_t end = 0;

  const JsonNode* find(std::string_view name) const;
};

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
