#include "mcp/record.hpp"

#include "base/json/writer.hpp"
#include "base/printable.hpp"

namespace cordon::mcp {

std::string printable_name(std::string_view name) {
  constexpr size_t kMaxNameBytes = 128;
  return printable(name, kMaxNameBytes);
}

std::string Record::key() const {
  return kind + '\n' + target + '\n' + rule;
}

std::string Record::to_json() const {
  return json::object({{"kind", kind},
                       {"operation", operation},
                       {"target", target},
                       {"rule", rule},
                       {"remedy", json::unless_empty(remedy)},
                       {"server", server},
                       {"tool", json::unless_empty(tool)},
                       {"count", count},
                       {"time", time},
                       {"refused", refused ? json::Value() : json::Value(false)}})
      .text();
}

std::string Record::to_text() const {
  // The target is quoted, so that a crafted file name cannot pass for Cordon's own text.
  std::string text = kind + " " + json::quote(target) + " (" + rule + ")";
  if (count > 1) text += ", " + std::to_string(count) + " times";
  return remedy.empty() ? text : text + ". To allow it, the user can run: " + remedy;
}

}  // namespace cordon::mcp
