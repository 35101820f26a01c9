#include "mcp/session/shown_arguments.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "base/printable.hpp"
#include "mcp/canonical.hpp"
#include "mcp/json_text.hpp"

namespace cordon::mcp {
namespace {

/// Values are cut to fit the first size. Only a large number of keys can take the text on to the second.
constexpr size_t kUsualBytes = 8000;
constexpr size_t kMostBytes = size_t{64} << 10;
/// A value is cut below the first size, which most paths and URLs fit, only to stay within `kMostBytes`.
constexpr size_t kUsualValueBytes = 256;
constexpr size_t kLeastValueBytes = 32;
constexpr size_t kMostLevels = 32;

struct ArgumentNode {
  /// Quoted, and empty for an array's element.
  std::string_view key;
  std::string_view text;
  /// Empty for a value that is shown as one piece of text.
  std::vector<ArgumentNode> children = {};
  /// Whether there is any key inside the value.
  bool has_keys = false;
};

ArgumentNode read_node(std::string_view key, std::string_view text, size_t level) {
  ArgumentNode node{.key = key, .text = text};
  if (json_type(text) != '{' && json_type(text) != '[') return node;
  node.has_keys = level == kMostLevels;  // It may have some.
  if (level == kMostLevels) return node;
  scan_json(text, [&](std::string_view child_key, std::string_view value) {
    ArgumentNode child = read_node(child_key, value, level + 1);
    node.has_keys = node.has_keys || child.has_keys || !child_key.empty();
    // Each takes at least two bytes, so with this many the node is too large to show in any case.
    if (node.children.size() < kMostBytes / 2) node.children.push_back(std::move(child));
  });
  // A long list of plain values is cut as a whole.
  if (!node.has_keys && node.children.size() > kUsualBytes / kUsualValueBytes) node.children = {};
  return node;
}

/// One way to show the arguments. It stops soon after `kMostBytes`.
class Rendering {
 public:
  struct Limits {
    size_t value_bytes;
    /// A value that is nested deeper is shown as one piece of text.
    size_t levels = kMostLevels;
  };

  Rendering(const ArgumentNode& root, Limits limits) : limits_(limits), total_bytes_(root.text.size()) {
    add(root, 0);
  }

  bool fits(size_t bytes) const { return text_.size() <= bytes; }
  std::string text() const {
    if (!is_cut_) return text_;
    return text_ + "\n(cut short where marked; " + std::to_string(total_bytes_) + " bytes in all" +
           (hides_keys_ ? "; keys inside the cut values are not shown)" : ")");
  }

 private:
  void add(const ArgumentNode& node, size_t level) {
    if (node.children.empty() || level == limits_.levels) {
      if (add_piece(node.text, limits_.value_bytes) && node.has_keys) hides_keys_ = true;
      return;
    }
    text_ += node.text.front();
    for (const ArgumentNode& child : node.children) {
      if (!fits(kMostBytes)) return;
      if (&child != &node.children.front()) text_ += ',';
      if (!child.key.empty()) {
        add_piece(child.key, std::max(limits_.value_bytes, kUsualValueBytes));
        text_ += ':';
      }
      add(child, level + 1);
    }
    text_ += node.text.back();
  }

  /// Returns whether it was cut.
  bool add_piece(std::string_view json, size_t limit) {
    const std::string shown = printable(json, limit);
    text_ += shown;
    if (!shown.ends_with("...")) return false;  // No JSON value ends so.
    text_ += " (cut from " + std::to_string(json.size()) + " bytes)";
    is_cut_ = true;
    return true;
  }

  Limits limits_;
  size_t total_bytes_;
  std::string text_;
  bool is_cut_ = false;
  bool hides_keys_ = false;
};

}  // namespace

std::optional<std::string> shown_arguments(std::string_view arguments) {
  if (arguments.empty()) return "none";
  const std::string text = canonical(arguments);
  const ArgumentNode root = read_node({}, text, 0);
  for (size_t bytes = kUsualBytes; bytes > kUsualValueBytes; bytes -= bytes / 8) {
    if (const Rendering shown(root, {.value_bytes = bytes}); shown.fits(kUsualBytes)) return shown.text();
  }
  for (size_t levels = kMostLevels; levels > 0; --levels) {
    for (const size_t bytes : {kUsualValueBytes, kLeastValueBytes}) {
      if (const Rendering shown(root, {.value_bytes = bytes, .levels = levels}); shown.fits(kMostBytes))
        return shown.text();
    }
  }
  return std::nullopt;
}

}  // namespace cordon::mcp
