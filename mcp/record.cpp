#include "mcp/record.hpp"

#include "base/printable.hpp"
#include "mcp/json_text.hpp"

namespace cordon::mcp {

std::string printable_name(std::string_view name) {
  constexpr size_t kMaxNameBytes = 128;
  return printable(name, kMaxNameBytes);
}

std::string Record::key() const {
  return kind + '\n' + target + '\n' + rule;
}

std::string Record::to_json() const {
  std::string json = "{\"kind\":" + quote(kind) + ",\"operation\":" + quote(operation) +
                     ",\"target\":" + quote(target) + ",\"rule\":" + quote(rule);
  if (!remedy.empty()) json += ",\"remedy\":" + quote(remedy);
  json += ",\"server\":" + quote(server);
  if (!tool.empty()) json += ",\"tool\":" + quote(tool);
  json += ",\"count\":" + std::to_string(count) + ",\"time\":" + quote(time);
  return json + (refused ? "}" : ",\"refused\":false}");
}

std::string Record::to_text() const {
  // The quotes keep a file's name from reading as Cordon's own words.
  std::string text = kind + " " + quote(target) + " (" + rule + ")";
  if (count > 1) text += ", " + std::to_string(count) + " times";
  return remedy.empty() ? text : text + ". To allow it, the user can run: " + remedy;
}

}  // namespace cordon::mcp
