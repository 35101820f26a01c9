#include "gateway/wrap/server_entry.hpp"

#include <string_view>

#include "base/json/writer.hpp"
#include "base/text.hpp"
#include "profiles/clients.hpp"
#include "profiles/input_limits.hpp"

namespace cordon {
namespace {

using Type = JsonNode::Type;

/// An entry is read with every client's keys, because a file that the user names may be any client's.
std::string why_not_local(const JsonNode& entry) {
  if (entry.type != Type::object) return "it is not a server's entry";
  const JsonNode* type = entry.find("type");
  const bool has_command = entry.find("command") != nullptr;
  bool is_remote = type != nullptr &&
                   (type->text == "sse" || type->text == "ws" || contains(to_lower(type->text), "http"));
  // Clients differ on an entry with both an address and a command, so its command is confined to be safe.
  for (const std::string_view key : of_all_clients(&Client::address_keys))
    is_remote = is_remote || (!has_command && entry.find(key) != nullptr);
  if (is_remote) return "it is a remote server, with no process here to confine";
  for (const Client& client : known_clients()) {
    for (const std::string_view key : client.location_keys) {
      const JsonNode* location = entry.find(key);
      if (location != nullptr && location->text != "local")
        return std::string(client.name) + " starts it in a remote environment";
    }
  }
  return has_command ? "" : "it has no command";
}

ServerEntry read_entry(const ConfigDocument& document, const JsonNode& node, const std::string& project) {
  ServerEntry entry{.node = &node, .project = project, .why_not_local = why_not_local(node)};
  if (!entry.why_not_local.empty()) return entry;
  entry.command = node.find("command");
  entry.args = node.find("args");
  const std::string of_server = " of " + json::quote(node.key);
  if (entry.command->type != Type::string || entry.command->text.empty())
    document.reject(*entry.command, "the command" + of_server + " must be a string that names a program");
  if (const JsonNode* env = node.find("env"); env && env->type != Type::object && env->type != Type::null)
    document.reject(*env, "the env" + of_server + " must map names to values");
  if (entry.args == nullptr) return entry;
  const std::string args_rule = "the args" + of_server + " must be a list of strings";
  if (entry.args->type != Type::array) document.reject(*entry.args, args_rule);
  for (const JsonNode& word : entry.args->children) {
    if (word.type == Type::array || word.type == Type::object) document.reject(word, args_rule);
  }
  return entry;
}

/// Follows `keys`, one of `Client::server_lists`, down from `node`.
void collect(const ConfigDocument& document, const JsonNode& node, std::string_view keys,
             const std::string& project, std::vector<ServerEntry>& entries) {
  if (keys.empty()) {
    if (node.type != Type::object && node.type != Type::null)
      document.reject(node, node.key + " must map each server's name to its entry");
    if (node.children.empty()) return;
    if (project.size() > kProjectBytes.most) document.reject(node, kProjectBytes.complaint());
    if (entries.size() + node.children.size() > kConfigServers.most)
      document.reject(node, kConfigServers.complaint());
    for (const JsonNode& child : node.children) entries.push_back(read_entry(document, child, project));
    return;
  }
  const std::string_view key = keys.substr(0, keys.find(' '));
  for (const JsonNode& child : node.children) {
    if (key == "*" || key == child.key)
      collect(document, child, trim(keys.substr(key.size())), key == "*" ? child.key : project, entries);
  }
}

}  // namespace

std::vector<std::string> ServerEntry::command_line() const {
  std::vector<std::string> words;
  if (command != nullptr) words.push_back(command->text);
  for (size_t i = 0; args != nullptr && i < args->children.size(); ++i)
    words.push_back(args->children[i].text);
  return words;
}

std::vector<ServerEntry> find_servers(const ConfigDocument& document) {
  std::vector<ServerEntry> entries;
  for (const std::string_view keys : of_all_clients(&Client::server_lists))
    collect(document, document.root, keys, {}, entries);
  return entries;
}

}  // namespace cordon
