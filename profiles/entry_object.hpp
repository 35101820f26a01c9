#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiles/json_parser.hpp"

namespace cordon {

/// An object in a list of `Shape::object_list`. Each method throws an Error that names the member.
class EntryObject {
 public:
  /// The names have spaces between them. `unsupported` are those of srt's features that Cordon lacks.
  EntryObject(JsonNode node, std::string_view known, std::string_view unsupported);
  static JsonNode parse(std::string_view text);

  std::optional<std::string> text(std::string_view name) const;
  std::string required_text(std::string_view name) const;
  /// The index in `choices`, which have spaces between them.
  std::optional<size_t> choice(std::string_view name, std::string_view choices) const;
  bool flag(std::string_view name) const;
  /// A single string counts as a list of one.
  std::optional<std::vector<std::string>> texts(std::string_view name) const;
  /// Empty if it is absent.
  std::vector<JsonNode> elements(std::string_view name) const;

 private:
  const JsonNode* find(std::string_view name, JsonNode::Type type, std::string_view expected) const;

  JsonNode node_;
};

inline constexpr std::string_view kLacksSrtFeature =
    "Cordon does not have this srt feature, and will not run without a rule that you asked for";

}  // namespace cordon
