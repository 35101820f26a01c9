#include "base/json/writer.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json/utf8.hpp"
#include "cordon/error.hpp"

namespace cordon::json {
namespace {

bool is_plain_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(),
                     [](unsigned char c) { return c >= ' ' && c < 0x80 && c != '"' && c != '\\'; });
}

void append_quoted(std::string& out, std::string_view text) {
  if (is_plain_ascii(text)) {
    out += '"';
    out += text;
    out += '"';
  } else {
    out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

/// The offset of the quote that closes the string which opens at `start`.
size_t closing_quote(std::string_view text, size_t start) {
  size_t at = start + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at;
}

}  // namespace

std::string quote(std::string_view text) {
  std::string quoted;
  quoted.reserve(text.size() + 2);
  append_quoted(quoted, text);
  return quoted;
}

bool is_utf8(std::string_view text) {
  try {
    return is_plain_ascii(text) || !nlohmann::json(text).dump().empty();
  } catch (const nlohmann::json::exception&) {
    return false;
  }
}

std::string_view require_utf8(std::string_view text) {
  if (!is_utf8(text)) throw Error("text that is not UTF-8 cannot be written to a JSON file");
  return text;
}

Value::Value(const std::vector<std::string>& texts)
    : Value(array(std::vector<Value>(texts.begin(), texts.end()))) {}

std::string Value::indented() const {
  constexpr std::string_view kSpaces = " \t\r\n";
  std::string out;
  size_t depth = 0;
  for (size_t at = 0; (at = text_.find_first_not_of(kSpaces, at)) != std::string::npos; ++at) {
    const char c = text_[at];
    const bool follows_opening = out.ends_with('{') || out.ends_with('[');
    const bool closes = c == '}' || c == ']';
    if (closes && depth > 0) --depth;
    // An empty object or array stays on one line.
    if (follows_opening != closes || out.ends_with(',')) out.append(1, '\n').append(2 * depth, ' ');
    const size_t last = c == '"' ? closing_quote(text_, at) : at;
    out.append(text_, at, last + 1 - at);
    at = last;
    if (c == ':') out += ' ';
    if (c == '{' || c == '[') ++depth;
  }
  return out;
}

Value object(std::span<const Member> members) {
  std::string text = "{";
  for (const auto& [key, value] : members) {
    if (value.is_absent()) continue;
    if (text.size() > 1) text += ',';
    append_quoted(text, key);
    text.append(":").append(value.text());
  }
  return Value::raw(std::move(text) + "}");
}

Value joined(std::initializer_list<Value> objects) {
  std::string text = "{";
  for (const Value& part : objects) {
    const size_t size = part.text().size();
    if (size > 2) text.append(text.size() > 1 ? "," : "").append(part.text(), 1, size - 2);
  }
  return Value::raw(std::move(text) + "}");
}

Value array(const std::vector<Value>& elements) {
  std::string text = "[";
  for (const Value& element : elements) {
    if (!element.is_absent()) text.append(text.size() > 1 ? "," : "").append(element.text());
  }
  return Value::raw(std::move(text) + "]");
}

}  // namespace cordon::json
