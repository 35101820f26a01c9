#include "profiles/entry_object.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "base/text.hpp"
#include "profiles/json_document.hpp"

namespace cordon {

EntryObject::EntryObject(JsonNode node, std::string_view known, std::string_view unsupported)
    : node_(std::move(node)) {
  if (node_.type != JsonNode::Type::object) throw Error("expected an object, in { }");
  for (const JsonNode& member : node_.children) {
    if (is_one_of(member.key, unsupported)) throw Error(member.key + ": " + std::string(kLacksSrtFeature));
    if (!is_one_of(member.key, known))
      throw Error(printable(member.key) + ": unknown key; there are " + replace_all(known, " ", ", "));
  }
}

JsonNode EntryObject::parse(std::string_view text) {
  return text.starts_with('{') ? JsonDocument(text, "the entry").root() : JsonNode();
}

const JsonNode* EntryObject::find(std::string_view name, JsonNode::Type type,
                                  std::string_view expected) const {
  const JsonNode* member = node_.find(name);
  if (member != nullptr && member->type != type)
    throw Error(std::string(name) + ": expected " + std::string(expected));
  return member;
}

std::optional<std::string> EntryObject::text(std::string_view name) const {
  const JsonNode* member = find(name, JsonNode::Type::string, "a string");
  if (member != nullptr && member->text.find('\0') != npos)
    throw Error(std::string(name) + ": text cannot hold a NUL character");
  return member == nullptr ? std::nullopt : std::optional(member->text);
}

std::string EntryObject::required_text(std::string_view name) const {
  std::string value = text(name).value_or("");
  if (value.empty()) throw Error(std::string(name) + " is missing");
  return value;
}

std::optional<size_t> EntryObject::choice(std::string_view name, std::string_view choices) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  const auto words = split(choices, " ");
  const auto found = std::ranges::find(words, *value);
  if (found == words.end())
    throw Error(std::string(name) + ": expected \"" + replace_all(choices, " ", "\" or \"") + "\"");
  return static_cast<size_t>(found - words.begin());
}

bool EntryObject::flag(std::string_view name) const {
  const JsonNode* member = find(name, JsonNode::Type::boolean, "true or false");
  return member != nullptr && member->text == "true";
}

std::optional<std::vector<std::string>> EntryObject::texts(std::string_view name) const {
  const JsonNode* member = node_.find(name);
  if (member == nullptr) return std::nullopt;
  if (member->type == JsonNode::Type::string) return std::vector{member->text};
  std::vector<std::string> values;
  for (const JsonNode& element : elements(name)) {
    if (element.type != JsonNode::Type::string) throw Error(std::string(name) + ": expected strings");
    values.push_back(element.text);
  }
  if (values.empty()) throw Error(std::string(name) + " is empty");
  return values;
}

std::vector<JsonNode> EntryObject::elements(std::string_view name) const {
  const JsonNode* member = find(name, JsonNode::Type::array, "a list, in [ ]");
  return member == nullptr ? std::vector<JsonNode>() : member->children;
}

}  // namespace cordon
