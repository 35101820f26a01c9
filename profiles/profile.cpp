#include "profiles/profile.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "profiles/grants.hpp"
#include "profiles/json_document.hpp"
#include "profiles/keys.hpp"
#include "profiles/variables.hpp"

namespace cordon {
namespace {

using Shape = Key::Shape;
using Type = JsonNode::Type;

void check_text(const Key& key, std::string_view value) {
  if (value.find('\0') != std::string_view::npos) throw Error("text cannot hold a NUL character");
  if (takes_variables(key.name) && contains(value, "${")) {
    check_variables(value);  // The rest is checked once they have their values.
  } else if (key.check != nullptr) {
    key.check(value);
  }
}

class Reader {
 public:
  Reader(const JsonDocument& document, std::string origin)
      : document_(document), origin_(std::move(origin)) {}

  Profile read() && {
    if (document_.root().type != Type::object)
      throw Error(document_.where(document_.root().begin) + ": a profile is a JSON object");
    read_section(document_.root(), "");
    return std::move(profile_);
  }

 private:
  [[noreturn]] void fail(const JsonNode& node, std::string_view key, const std::string& problem) const {
    throw Error(document_.where(node.key_begin) + ": " + std::string(key) + ": " + problem);
  }

  const std::vector<JsonNode>& children(const Key& key, const JsonNode& node, Type type) const {
    if (node.type != type)
      fail(node, key.name, type == Type::array ? "expected a list, in [ ]" : "expected an object, in { }");
    return node.children;
  }

  void read_section(const JsonNode& section, const std::string& prefix) {
    for (const JsonNode& node : section.children) {
      const std::string name = prefix + node.key;
      const Key* key = contains(node.key, ".") ? nullptr : find_key(name);
      if (key == nullptr) {
        const std::string_view nearest = nearest_key(name);
        fail(node, name,
             contains(node.key, ".") && nearest == name ? "write this as an object inside an object"
             : nearest.empty()                          ? "unknown key"
                               : "unknown key; did you mean " + std::string(nearest) + "?");
      }
      read_value(*key, node);
    }
  }

  void read_value(const Key& key, const JsonNode& node) {
    switch (key.shape) {
      case Shape::section:
        children(key, node, Type::object);
        return read_section(node, std::string(key.name) + ".");
      case Shape::flag:
        if (node.type != Type::boolean) fail(node, key.name, "expected true or false");
        return keep(key, node);
      case Shape::number:
        return read_number(key, node);
      case Shape::text:
        return read_text(key, node);
      case Shape::text_or_list:
        return node.type == Type::array ? read_list(key, node) : read_text(key, node);
      case Shape::list:
        return read_list(key, node);
      case Shape::path_list:
        for (const JsonNode& entry : children(key, node, Type::array))
          entry.type == Type::object ? read_literal_path(key, entry) : read_text(key, entry);
        return;
      case Shape::number_list:
        for (const JsonNode& entry : children(key, node, Type::array)) read_number(key, entry);
        return;
      case Shape::text_map:
        for (const JsonNode& entry : children(key, node, Type::object)) {
          if (entry.key.empty() || contains(entry.key, "="))
            fail(entry, key.name, "this is no variable's name");
          read_text(key, entry, entry.key);
        }
        return;
      case Shape::list_map:
        for (const JsonNode& entry : children(key, node, Type::object)) read_list(key, entry, entry.key);
        return;
      case Shape::foreign:
        return;
      case Shape::lacking:
        if (node.type == Type::array ? !node.children.empty()
                                     : node.type != Type::boolean || node.text != "false")
          fail(node, key.name,
               "Cordon does not have this srt feature, and will not run without a rule that you asked for");
    }
  }

  void read_list(const Key& key, const JsonNode& node, const std::string& name = {}) {
    for (const JsonNode& entry : children(key, node, Type::array)) read_text(key, entry, name);
  }

  void read_literal_path(const Key& key, const JsonNode& node) {
    const JsonNode* path = node.find("path");
    const JsonNode* mark = node.find("literal");
    if (node.children.size() != 2 || path == nullptr || mark == nullptr || mark->type != Type::boolean ||
        mark->text != "true")
      fail(node, key.name, R"(expected a string, or {"path": "...", "literal": true})");
    JsonNode escaped = *path;
    escaped.text = literal_rule(path->text);
    read_text(key, escaped);
  }

  void read_text(const Key& key, const JsonNode& node, const std::string& name = {}) {
    if (node.type != Type::string) fail(node, key.name, "expected a string");
    try {
      check_text(key, node.text);
    } catch (const Error& error) {
      const bool may_hold_password = contains(node.text, "@") || key.name == "env.set";
      fail(node, key.name, (may_hold_password ? "" : json_string(node.text) + ": ") + error.what());
    }
    keep(key, node, name);
  }

  void read_number(const Key& key, const JsonNode& node) {
    // Some writers spell every number as a fraction.
    const std::string whole =
        node.text.substr(0, node.text.ends_with(".0") ? node.text.size() - 2 : node.text.size());
    const auto value = node.type == Type::number ? parse_unsigned(whole) : std::nullopt;
    if (key.name == "formatVersion" && value > key.most)
      fail(node, key.name, "this file is for a later release of Cordon");
    if (!value || *value < key.least || *value > key.most) {
      fail(node, key.name,
           "expected a whole number from " + std::to_string(key.least) + " to " + std::to_string(key.most));
    }
    profile_.settings.push_back({std::string(key.name), whole, origin_});
  }

  void keep(const Key& key, const JsonNode& node, const std::string& name = {}) {
    profile_.settings.push_back({std::string(key.name), node.text, origin_, name});
  }

  const JsonDocument& document_;
  std::string origin_;
  Profile profile_;
};

}  // namespace

Profile Profile::parse(std::string_view bytes, const std::string& name) {
  const JsonDocument document(bytes, name);
  return Reader(document, name).read();
}

void Profile::add(const std::string& key, const std::string& value, const std::string& origin) {
  try {
    check_text(*find_key(key), value);
  } catch (const Error& error) {
    throw Error(origin + ": " + error.what());
  }
  settings.push_back({key, value, origin});
}

void Profile::append(const Profile& later) {
  settings.insert(settings.end(), later.settings.begin(), later.settings.end());
}

std::vector<std::string> Profile::list(std::string_view key) const {
  std::vector<std::string> values;
  for (const Setting& setting : settings) {
    if (setting.key == key && std::find(values.begin(), values.end(), setting.value) == values.end())
      values.push_back(setting.value);
  }
  return values;
}

std::optional<std::string> Profile::text(std::string_view key) const {
  const auto last = std::find_if(settings.rbegin(), settings.rend(),
                                 [&](const Setting& setting) { return setting.key == key; });
  return last == settings.rend() ? std::nullopt : std::optional(last->value);
}

std::optional<std::uint64_t> Profile::number(std::string_view key) const {
  return parse_unsigned(text(key).value_or(""));
}

bool Profile::flag(std::string_view key, bool fallback) const {
  const auto value = text(key);
  return value ? *value == "true" : fallback;
}

}  // namespace cordon
