#include "gateway/wrap/diff.hpp"

#include <algorithm>
#include <span>

namespace cordon {
namespace {

using Lines = std::span<const std::string>;

/// Whole lines of the old text, and the edits in them.
struct Region {
  size_t begin = 0;
  size_t end = 0;
  std::vector<TextEdit> edits;
};

std::vector<Region> regions_of(const std::string& text, std::vector<TextEdit> edits) {
  std::ranges::sort(edits, {}, &TextEdit::begin);
  std::vector<Region> regions;
  for (const TextEdit& edit : edits) {
    const size_t begin = edit.begin == 0 ? 0 : text.rfind('\n', edit.begin - 1) + 1;
    if (regions.empty() || begin > regions.back().end)
      regions.push_back({.begin = begin, .end = begin, .edits = {}});
    Region& region = regions.back();
    region.end = std::min(text.find('\n', edit.end), text.size() - 1) + 1;
    region.edits.push_back({edit.begin - region.begin, edit.end - region.begin, edit.text});
  }
  return regions;
}

void find_values_to_redact(const JsonNode& node, const std::set<const JsonNode*>& shown,
                           std::vector<const JsonNode*>& to_redact) {
  if (shown.contains(&node)) return;
  if (node.type == JsonNode::Type::string || node.type == JsonNode::Type::number) to_redact.push_back(&node);
  for (const JsonNode& child : node.children) find_values_to_redact(child, shown, to_redact);
}

std::vector<TextEdit> redactions_in(const Region& region, std::string_view text,
                                    const std::vector<const JsonNode*>& to_redact) {
  std::vector<TextEdit> redactions;
  for (const JsonNode* value : to_redact) {
    const size_t begin = std::max(value->begin, region.begin);
    const size_t end = std::min(value->end, region.end);
    if (begin >= end) continue;
    const auto line_ends = static_cast<size_t>(std::ranges::count(text.substr(begin, end - begin), '\n'));
    redactions.push_back(
        {begin - region.begin, end - region.begin, "\"***\"" + std::string(line_ends, '\n')});
  }
  return redactions;
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    lines.emplace_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

/// The unified format numbers an empty range by the line before it.
std::string range_of(size_t first, Lines lines) {
  return std::to_string(lines.empty() ? first - 1 : first) + "," + std::to_string(lines.size());
}

std::string with_sign(char sign, Lines lines) {
  std::string text;
  for (const std::string& line : lines)
    text += sign + line + (line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
  return text;
}

std::string hunk(size_t old_line, Lines before, size_t new_line, Lines after) {
  for (; !before.empty() && !after.empty() && before.front() == after.front(); ++old_line, ++new_line) {
    before = before.subspan(1);
    after = after.subspan(1);
  }
  while (!before.empty() && !after.empty() && before.back() == after.back()) {
    before = before.first(before.size() - 1);
    after = after.first(after.size() - 1);
  }
  return "@@ -" + range_of(old_line, before) + " +" + range_of(new_line, after) + " @@\n" +
         with_sign('-', before) + with_sign('+', after);
}

}  // namespace

std::string unified_diff(const ConfigDocument& document, std::vector<TextEdit> edits,
                         const std::set<const JsonNode*>& shown) {
  const std::string& text = document.text();
  std::string diff = "--- " + document.path + "\n+++ " + document.path + "\n";
  std::vector<const JsonNode*> to_redact;
  find_values_to_redact(document.root, shown, to_redact);
  size_t added = 0;
  size_t removed = 0;
  for (Region& region : regions_of(text, std::move(edits))) {
    const std::vector<TextEdit> redactions = redactions_in(region, text, to_redact);
    region.edits.insert(region.edits.end(), redactions.begin(), redactions.end());
    const std::string_view part = std::string_view(text).substr(region.begin, region.end - region.begin);
    const std::vector<std::string> before = lines_of(apply_edits(part, redactions));
    const std::vector<std::string> after = lines_of(apply_edits(part, region.edits));
    const size_t line = document.line_of(region.begin);
    diff += hunk(line, before, line + added - removed, after);
    added += after.size();
    removed += before.size();
  }
  return diff;
}

}  // namespace cordon
