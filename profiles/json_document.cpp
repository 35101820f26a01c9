#include "profiles/json_document.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json/writer.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

using Json = nlohmann::json;
constexpr std::string_view kSpace = " \t\r\n";

/// Calls `visit` with each offset that lies outside strings. `visit` returns the offset to continue at.
template <typename Visit>
void outside_strings(const std::string& text, Visit visit) {
  for (size_t at = 0; at < text.size();) {
    if (text[at] != '"') {
      at = visit(at);
      continue;
    }
    for (++at; at < text.size() && text[at] != '"' && text[at] != '\n'; ++at) at += text[at] == '\\' ? 1 : 0;
    ++at;
  }
}

std::string without_comments(std::string text) {
  outside_strings(text, [&](size_t at) {
    size_t end = at;
    if (text.compare(at, 2, "//") == 0) end = std::min(text.find_first_of("\r\n", at), text.size());
    if (text.compare(at, 2, "/*") == 0 && text.find("*/", at + 2) != npos) end = text.find("*/", at + 2) + 2;
    for (size_t i = at; i < end; ++i) text[i] = text[i] == '\n' || text[i] == '\r' ? text[i] : ' ';
    return std::max(end, at + 1);
  });
  return text;
}

std::string without_trailing_commas(std::string text) {
  outside_strings(text, [&](size_t at) {
    if (text[at] != ',' || at == 0) return at + 1;
    const size_t next = text.find_first_not_of(kSpace, at + 1);
    const size_t previous = text.find_last_not_of(kSpace, at - 1);
    const bool follows_value = previous != npos && !contains("[{,", text.substr(previous, 1));
    if (follows_value && next != npos && (text[next] == ']' || text[next] == '}')) text[at] = ' ';
    return at + 1;
  });
  return text;
}

/// Counts the bytes that the parser has read, because its SAX events carry no offsets.
struct TrackingIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  size_t* consumed;

  reference operator*() const { return *at; }
  TrackingIterator& operator++() {
    ++at;
    ++*consumed;
    return *this;
  }
  bool operator==(const TrackingIterator& other) const { return at == other.at; }
};

class TreeBuilder : public Json::json_sax_t {
 public:
  TreeBuilder(const JsonDocument& document, const std::string& text) : document_(document), text_(text) {}

  JsonNode build() {
    // The parser would take it for the end of the text.
    if (const size_t nul = text_.find('\0'); nul != npos)
      throw Error(document_.where(nul) + ": not valid JSON: this line has a NUL character");
    Json::sax_parse(TrackingIterator{text_.data(), &consumed_},
                    TrackingIterator{text_.data() + text_.size(), &consumed_}, this);
    if (text_.find_first_not_of(kSpace, cursor_) != npos)
      throw Error(document_.where(cursor_) + ": text follows the end of the JSON");
    return std::move(open_.front().children.front());
  }

  bool null() override { return literal(JsonNode::Type::null); }
  bool boolean(bool /*value*/) override { return literal(JsonNode::Type::boolean); }
  bool number_integer(number_integer_t /*value*/) override { return literal(JsonNode::Type::number); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return literal(JsonNode::Type::number); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
    return literal(JsonNode::Type::number);
  }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(JsonNode::Type::object); }
  bool start_array(size_t /*size*/) override { return open(JsonNode::Type::array); }
  bool end_object() override { return close(consumed_); }
  bool end_array() override { return close(consumed_); }

  bool string(string_t& value) override {
    open(JsonNode::Type::string);
    open_.back().text = value;
    return close(consumed_);
  }

  bool key(string_t& name) override {
    key_begin_ = next_token();
    if (open_.back().find(name) != nullptr)
      throw Error(document_.where(key_begin_) + ": duplicate key " + json::quote(name));
    key_ = name;
    cursor_ = consumed_;
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& error) override {
    std::string reason = error.what();
    reason.erase(0, reason.find(" - ") == npos ? reason.find("] ") + 2 : reason.find(" - ") + 3);
    reason.erase(std::min(reason.find("; last read"), reason.size()));  // It could be a password.
    const std::string_view next = std::string_view(text_).substr(std::min(next_token(), text_.size()));
    if (next.starts_with("\u201c") || next.starts_with("\u201d") || next.starts_with("'"))
      reason = "strings need straight double quotes";
    if (next.starts_with("\u00a0")) reason = "this line has a no-break space";
    throw Error(document_.where(position - 1) + ": not valid JSON: " + reason);
  }

 private:
  size_t next_token() const { return text_.find_first_not_of(" \t\r\n,:", cursor_); }

  bool open(JsonNode::Type type) {
    constexpr size_t kMaxDepth = 200;
    if (open_.size() > kMaxDepth) throw Error(document_.where(cursor_) + ": the JSON is nested too deeply");
    const bool is_member = open_.back().type == JsonNode::Type::object;
    JsonNode& node = open_.emplace_back();
    node.type = type;
    node.begin = next_token();
    node.key_begin = is_member ? key_begin_ : node.begin;
    if (is_member) node.key = key_;
    cursor_ = node.begin + 1;
    return true;
  }

  bool close(size_t end) {
    JsonNode node = std::move(open_.back());
    open_.pop_back();
    cursor_ = node.end = end;
    open_.back().children.push_back(std::move(node));
    return true;
  }

  bool literal(JsonNode::Type type) {
    open(type);
    const size_t begin = open_.back().begin;
    const size_t end = std::min(text_.find_first_of(" \t\r\n,]}", begin), text_.size());
    open_.back().text = text_.substr(begin, end - begin);
    return close(end);
  }

  const JsonDocument& document_;
  const std::string& text_;
  size_t consumed_ = 0;
  size_t cursor_ = 0;
  std::string key_;
  size_t key_begin_ = 0;
  std::vector<JsonNode> open_{1};
};

}  // namespace

const JsonNode* JsonNode::find(std::string_view name) const {
  const auto found = std::find_if(children.begin(), children.end(),
                                  [&](const JsonNode& child) { return child.key == name; });
  return type != Type::object || found == children.end() ? nullptr : &*found;
}

JsonDocument::JsonDocument(std::string_view bytes, std::string name)
    : name_(std::move(name)), file_(TextFile::decode(bytes, name_)), code_(without_comments(file_.text)) {
  if (trim(code_).empty()) throw Error(name_ + ": the file is empty; write {} for one that sets nothing");
  root_ = TreeBuilder(*this, without_trailing_commas(code_)).build();
}

std::string JsonDocument::where(size_t offset) const {
  const std::string_view before = std::string_view(file_.text).substr(0, offset);
  const char line_end = contains(file_.text, "\n") ? '\n' : '\r';
  return name_ + ":" + std::to_string(1 + std::count(before.begin(), before.end(), line_end));
}

}  // namespace cordon
