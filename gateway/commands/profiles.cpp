#include <algorithm>
#include <iomanip>
#include <iostream>

#include "base/error.hpp"
#include "base/trace.hpp"
#include "gateway/cli/options.hpp"
#include "gateway/commands/subcommands.hpp"
#include "gateway/io/json_output.hpp"
#include "profiles/json_document.hpp"
#include "profiles/layers.hpp"
#include "profiles/shipped.hpp"

namespace cordon {
namespace {

struct Listed {
  std::string name;
  /// Empty for a shipped one.
  std::string file;
  std::string_view shipped_text;

  std::string bytes() const { return file.empty() ? std::string(shipped_text) : read_profile_file(file); }
};

std::vector<Listed> all_profiles(const Folders& folders) {
  std::vector<Listed> all;
  for (const ShippedProfile& profile : shipped_profiles())
    all.push_back({std::string(profile.name), "", profile.text});
  constexpr std::string_view kEnding = ".json";
  const std::string folder = trace_path(folders.profiles()).real;
  walk(folder, 4, [&](const std::string& path, FileType type) {
    if (type == FileType::folder || !path.ends_with(kEnding)) return;
    all.push_back(
        {path.substr(folder.size() + 1, path.size() - folder.size() - 1 - kEnding.size()), path, {}});
  });
  std::stable_sort(all.begin(), all.end(), [](const Listed& a, const Listed& b) { return a.name < b.name; });
  return all;
}

std::string plain_json(const JsonNode& node) {
  if (node.type == JsonNode::Type::string) return mcp::quote(node.text);
  if (node.type != JsonNode::Type::object && node.type != JsonNode::Type::array) return node.text;
  const bool is_object = node.type == JsonNode::Type::object;
  std::vector<std::string> parts;
  parts.reserve(node.children.size());
  for (const JsonNode& child : node.children)
    parts.push_back((is_object ? mcp::quote(child.key) + ":" : "") + plain_json(child));
  return is_object ? "{" + join(parts, ",") + "}" : json_array(parts);
}

void list(const std::vector<Listed>& all, bool as_json, bool with_contents) {
  std::vector<std::string> objects;
  size_t width = 0;
  for (const Listed& listed : all) width = std::max(width, listed.name.size());
  for (const Listed& listed : all) {
    Profile profile;
    std::string problem;
    try {
      profile = Profile::parse(listed.bytes(), listed.file);
    } catch (const Error& error) {
      problem = error.what();
    }
    const std::string description = profile.text("description").value_or(listed.file);
    const std::string source = listed.file.empty() ? "shipped" : "user";
    objects.push_back(
        json_object({{"name", mcp::quote(listed.name)},
                     {"source", mcp::quote(source)},
                     {"file", json_unless_empty(listed.file)},
                     {"description", mcp::quote(description)},
                     {"match", json_strings(profile.list("match"))},
                     {"error", json_unless_empty(problem)},
                     {"profile", with_contents && problem.empty()
                                     ? plain_json(JsonDocument(listed.bytes(), listed.file).root())
                                     : ""}}));
    if (!as_json)
      std::cout << std::left << std::setw(static_cast<int>(width)) << listed.name << "  " << std::setw(9)
                << source << (problem.empty() ? description : problem) << "\n";
  }
  if (as_json) std::cout << json_array(objects) << "\n";
}

}  // namespace

int run_profiles(const std::vector<std::string>& words) {
  bool as_json = false;
  const auto operands = parse_options({"cordon profiles",
                                       "[NAME]",
                                       "Lists the shipped profiles and the user's, or shows one.",
                                       "cordon profiles default",
                                       {{"--json", "", "Print a JSON list", &as_json}},
                                       false,
                                       1},
                                      words);
  std::vector<Listed> all = all_profiles(Folders::find(current_environment()));
  if (operands.empty()) {
    list(all, as_json, false);
    return 0;
  }
  const ShippedProfile* for_package = shipped_for_package(operands[0]);
  std::erase_if(all, [&](const Listed& listed) {
    return listed.name != operands[0] &&
           !(for_package != nullptr && listed.file.empty() && listed.name == for_package->name);
  });
  if (all.empty())
    throw Error("there is no profile named \"" + operands[0] + "\"; `cordon profiles` lists them");
  if (as_json) {
    list(all, true, true);
    return 0;
  }
  for (const Listed& listed : all) {
    const std::string bytes = listed.bytes();
    if (all.size() > 1)
      std::cout << "// " << (listed.file.empty() ? "shipped profile " + listed.name : listed.file) << "\n";
    std::cout << trim(TextFile::decode(bytes, listed.file).text) << std::endl;
    Profile::parse(bytes, listed.file);
  }
  return 0;
}

}  // namespace cordon
