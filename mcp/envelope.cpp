#include "mcp/envelope.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "mcp/json_text.hpp"

namespace cordon::mcp {
namespace {

using Kind = Envelope::Kind;

bool is_id(std::string_view text) {
  const char type = json_type(text);
  return type == '"' || type == '-' || (type >= '0' && type <= '9');
}

Kind classify(const Envelope& envelope, std::string_view method) {
  const bool has_result = !envelope.result.empty();
  // Some libraries write the unused one of the two as null.
  const bool has_error = !envelope.error.empty() && envelope.error != "null";
  if (!method.empty()) {
    if (has_result || has_error) return Kind::ambiguous;
    if (json_type(method) != '"') return Kind::other;
    if (envelope.id.empty() || envelope.id == "null") return Kind::notification;
    return is_id(envelope.id) ? Kind::request : Kind::other;
  }
  if (has_error && has_result && envelope.result != "null") return Kind::ambiguous;
  return has_result || has_error ? Kind::reply : Kind::other;
}

}  // namespace

std::string fold_key(std::string_view quoted_key) {
  std::string key = string_value(quoted_key).value_or("");
  // Unicode folds the long s and the Kelvin sign to ASCII letters, and so does Go's encoding/json.
  for (const auto& [from, to] : {std::pair<std::string_view, const char*>{"\u017f", "s"}, {"\u212a", "k"}}) {
    for (size_t at = key.find(from); at != std::string::npos; at = key.find(from, at))
      key.replace(at, from.size(), to);
  }
  for (char& c : key) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return key;
}

Envelope read_envelope(std::string_view text) {
  Envelope envelope;
  std::string_view version;
  std::string_view method;
  const std::array<std::pair<std::string_view, std::string_view*>, 6> fields{{{"jsonrpc", &version},
                                                                              {"id", &envelope.id},
                                                                              {"method", &method},
                                                                              {"params", &envelope.params},
                                                                              {"result", &envelope.result},
                                                                              {"error", &envelope.error}}};
  bool ambiguous = false;
  Children inner;
  const auto on_member = [&](std::string_view key, std::string_view value) {
    const size_t children = std::exchange(inner.count, 0);
    constexpr size_t kLongestSpelling = 64;
    if (key.empty() || key.size() > kLongestSpelling) return;
    const auto field_named = [&](std::string_view name) {
      return std::find_if(fields.begin(), fields.end(),
                          [&](const auto& entry) { return entry.first == name; });
    };
    const auto* field = field_named(key.substr(1, key.size() - 2));
    if (field == fields.end()) {
      field = field_named(fold_key(key));
      if (field == fields.end()) return;
      ambiguous = ambiguous || !key_is(key, field->first);
    }
    ambiguous = ambiguous || !field->second->empty();
    *field->second = value;
    if (field->first == "result" || (field->first == "params" && envelope.result.empty()))
      envelope.body = {.parent = value, .first = inner.first, .count = children};
  };
  const JsonCheck check =
      scan_json(text, std::cref(on_member),
                [&](std::string_view key, std::string_view value) { inner.add(key, value); });
  if (check != JsonCheck::valid)
    return {.kind = check == JsonCheck::too_deep ? Kind::too_deep : Kind::not_json};
  if (json_type(text) == '[') {
    envelope.kind = Kind::batch;
  } else if (version == R"("2.0")" || string_value(version) == "2.0") {
    envelope.kind = ambiguous ? Kind::ambiguous : classify(envelope, method);
  }
  envelope.method = string_value(method).value_or("");
  if (envelope.error == "null") envelope.error = {};
  if (ambiguous || !is_id(envelope.id)) envelope.id = {};
  return envelope;
}

std::string id_key(std::string_view id) {
  if (const auto text = string_value(id)) return "s" + *text;
  double value = 0;
  const bool is_plain = id != "-0" && std::all_of(id.begin(), id.end(),
                                                  [](char c) { return c == '-' || (c >= '0' && c <= '9'); });
  if (!is_plain && std::from_chars(id.data(), id.data() + id.size(), value).ec == std::errc() &&
      std::abs(value) < 1e18) {
    if (value == std::floor(value)) return "n" + std::to_string(static_cast<long long>(value));
    std::array<char, 32> shortest{};
    return "n" + std::string(shortest.data(), std::to_chars(shortest.begin(), shortest.end(), value).ptr);
  }
  return "n" + std::string(id);
}

}  // namespace cordon::mcp
