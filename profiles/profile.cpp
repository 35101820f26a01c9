#include "profiles/profile.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json/writer.hpp"
#include "base/text.hpp"
#include "profiles/entry_object.hpp"
#include "profiles/grants.hpp"
#include "profiles/input_limits.hpp"
#include "profiles/json_document.hpp"
#include "profiles/keys.hpp"

namespace cordon {
namespace {

using Type = JsonNode::Type;

/// As much of a text as an error should repeat.
std::string excerpt(std::string_view text) {
  constexpr size_t kLength = 1024;
  return std::string(text.substr(0, kLength)) + (text.size() > kLength ? "..." : "");
}

/// Some programs write 3 as 3.0.
std::string whole_number(const JsonNode& node) {
  return node.text.substr(0, node.text.size() - (node.text.ends_with(".0") ? 2 : 0));
}

bool is_empty_list(const JsonNode& node) {
  return node.type == Type::array && node.children.empty();
}

bool asks_for_nothing(const Key& key, const JsonNode& node) {
  return is_empty_list(node) || (node.type == Type::boolean && node.text == "false") ||
         (key.traits.may_be_empty_object && node.type == Type::object && node.children.empty());
}

json::Value as_json(const JsonNode& node) {
  std::vector<json::Value> elements;
  std::vector<json::Member> members;
  for (const JsonNode& child : node.children) {
    node.type == Type::array ? elements.push_back(as_json(child))
                             : members.push_back({child.key, as_json(child)});
  }
  if (node.type == Type::array) return json::array(elements);
  if (node.type == Type::object) return json::object(members);
  return node.type == Type::string ? json::Value(node.text)
                                   : json::Value::raw(node.type == Type::null ? "null" : node.text);
}

/// A string at the place of `node`.
JsonNode as_text(const JsonNode& node, std::string text) {
  return {
      .type = Type::string, .text = std::move(text), .children = {}, .key = {}, .key_begin = node.key_begin};
}

class ProfileReader {
 public:
  ProfileReader(const JsonDocument& document, Origin origin)
      : document_(document), origin_(std::move(origin)) {}

  Settings read() && {
    if (document_.root().type != Type::object)
      throw Error(document_.where(document_.root().begin) + ": a profile is a JSON object");
    read_section(document_.root(), "");
    return std::move(settings_);
  }

 private:
  [[noreturn]] void fail(const JsonNode& node, std::string_view key, const std::string& problem) const {
    throw Error(document_.where(node.key_begin) + ": " +
                excerpt(replace_all(key, ".*.", "." + section_name_ + ".")) + ": " + problem);
  }

  const std::vector<JsonNode>& children(const Key& key, const JsonNode& node, Type type) const {
    if (node.type != type)
      fail(node, key.name, type == Type::array ? "expected a list, in [ ]" : "expected an object, in { }");
    return node.children;
  }

  void read_section(const JsonNode& section, const std::string& prefix, bool ignores_unknown = false) {
    for (const JsonNode& node : section.children) {
      const std::string name = prefix + node.key;
      const Key* key = contains(node.key, ".") ? nullptr : find_key(name);
      if (key == nullptr && ignores_unknown) continue;
      if (key == nullptr) {
        const std::string_view nearest = nearest_key(name);
        fail(node, name,
             contains(node.key, ".") && nearest == name ? "write this as an object inside an object"
             : nearest.empty()                          ? "unknown key"
                               : "unknown key; did you mean " + std::string(nearest) + "?");
      }
      ignores_unknown || key->traits.was_ignored ? read_or_ignore(*key, node) : read_value(*key, node);
    }
  }

  /// A file that release 0.1 accepted must still open.
  void read_or_ignore(const Key& key, const JsonNode& node) {
    try {
      read_value(key, node);
    } catch (const Error& error) {
      settings_.notices.push_back(std::string(error.what()) + "; it is ignored from there on");
    }
  }

  void read_value(const Key& key, const JsonNode& node) {
    const bool is_flag = key.shape == Shape::flag && node.type == Type::boolean;
    if (key.traits.was_unsupported && !is_flag && asks_for_nothing(key, node)) return;
    switch (key.shape) {
      case Shape::section:
        if (key.traits.ignores_the_rest && node.type != Type::object) return;
        children(key, node, Type::object);
        return read_section(node, std::string(key.name) + ".", key.traits.ignores_the_rest);
      case Shape::section_map:
        for (const JsonNode& entry : children(key, node, Type::object)) {
          if (entry.type != Type::object)
            fail(entry, std::string(key.name) + "." + entry.key, "expected an object, in { }");
          section_name_.clear();
          if (!std::holds_alternative<std::monostate>(key.member)) read_text(key, as_text(entry, entry.key));
          section_name_ = entry.key;
          read_section(entry, std::string(key.name) + ".*.");
        }
        return section_name_.clear();
      case Shape::flag:
        if (node.type != Type::boolean) fail(node, key.name, "expected true or false");
        return store(key, node.text == "true");
      case Shape::number:
        return read_number(key, node);
      case Shape::text:
        return read_text(key, node);
      case Shape::text_or_list:
        return node.type == Type::array ? read_list(key, node) : read_text(key, node);
      case Shape::list:
        if (is_empty_list(node) && !key.traits.if_empty.empty())
          return read_text(key, as_text(node, std::string(key.traits.if_empty)));
        return read_list(key, node);
      case Shape::path_list:
        for (const JsonNode& entry : children(key, node, Type::array))
          entry.type == Type::object ? read_literal_path(key, entry) : read_text(key, entry);
        return;
      case Shape::object_list:
        for (const JsonNode& entry : children(key, node, Type::array))
          read_text(key, entry.type == Type::object ? as_text(entry, as_json(entry).text()) : entry);
        return;
      case Shape::port_list:
        for (JsonNode entry : children(key, node, Type::array)) {
          if (entry.type == Type::number) entry.text = whole_number(entry);
          if (entry.type == Type::number) entry.type = Type::string;
          read_text(key, entry);
        }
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
      case Shape::ignored:
        return;
      case Shape::unsupported:
        if (!asks_for_nothing(key, node)) fail(node, key.name, std::string(kLacksSrtFeature));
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

  void read_text(const Key& key, const JsonNode& node, const std::string& name_in_map = {}) {
    const std::string& name = name_in_map.empty() ? section_name_ : name_in_map;
    if (node.type != Type::string) fail(node, key.name, "expected a string");
    if (name.size() > kRuleBytes.most) fail(node, key.name, kRuleBytes.complaint());
    // Each entry of a list in a map holds a copy of the list's name.
    name_bytes_ += name.size();
    if (name_bytes_ > kProfileBytes.most)
      fail(node, key.name, kProfileBytes.complaint() + ", with a name counted for each of its entries");
    try {
      key.add_text(settings_, {.value = node.text, .origin = origin_, .name = name});
    } catch (const Error& error) {
      const bool is_object = key.shape == Shape::object_list && node.text.starts_with('{');
      const bool may_hold_password = contains(node.text, "@") || key.traits.may_be_secret;
      fail(node, key.name,
           (may_hold_password || is_object ? "" : json::quote(excerpt(node.text)) + ": ") + error.what());
    }
  }

  void read_number(const Key& key, const JsonNode& node) {
    const std::string whole = whole_number(node);
    try {
      key.require_valid(node.type == Type::number ? whole : "");
    } catch (const Error& error) {
      fail(node, key.name, error.what());
    }
    store(key, parse_unsigned(whole).value_or(0));
  }

  template <typename T>
  void store(const Key& key, T value) {
    settings_.add(std::get<Member<T>>(key.member)(settings_),
                  {.value = value, .origin = origin_, .name = section_name_});
  }

  const JsonDocument& document_;
  Origin origin_;
  Settings settings_;
  /// Inside a `Shape::section_map`.
  std::string section_name_;
  size_t name_bytes_ = 0;
};

size_t count_scalars(const JsonNode& node) {
  size_t count = node.type == Type::array || node.type == Type::object ? 0 : 1;
  for (const JsonNode& child : node.children) count += count_scalars(child);
  return count;
}

}  // namespace

Settings parse_profile(std::string_view bytes, const Origin& origin, size_t* entries) {
  kProfileBytes.require(bytes.size(), origin.label());
  const JsonDocument document(bytes, origin.label());
  // Counted before they are checked, which takes far longer.
  const size_t count = count_scalars(document.root());
  kLayerEntries.require(entries != nullptr ? * entries += count : count, origin.label());
  return ProfileReader(document, origin).read();
}

std::string read_profile_file(const std::string& path) {
  auto bytes = read_file_or_pipe(path, kProfileBytes.most + 1);
  if (!bytes) {
    const std::string reason = errno_text();
    throw Error("cannot read the settings file " + path + ": " + reason);
  }
  kProfileBytes.require(bytes->size(), path);
  return std::move(*bytes);
}

Settings load_profile(const std::string& path) {
  return parse_profile(read_profile_file(path), {Origin::Layer::file, path});
}

}  // namespace cordon
