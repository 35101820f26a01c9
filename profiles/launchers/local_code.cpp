#include "profiles/launchers/local_code.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/search_path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "profiles/launchers/options.hpp"

namespace cordon {
namespace {

/// Beside the interpreters.
constexpr std::string_view kScriptRunners = "dotnet mono mcp fastmcp vite-node jiti esno dash zsh";
/// These run a project's own commands, so no operand is a script.
constexpr std::string_view kTaskRunners = "npm pnpm yarn poetry pdm hatch pipenv bundle cargo make just";
constexpr std::string_view kRunVerbs = "run exec watch serve dev task";
constexpr std::string_view kClassPathOptions = "-cp -classpath --class-path --module-path";
constexpr std::string_view kInputOptions =
    "-r --require --import --loader --experimental-loader --preload --env-file --env-file-if-exists --config "
    "--import-map --cert --lock --tsconfig --runtimeconfig --depsfile --project --manifest-path";

bool exists(const std::string& path) {
  return trace_path(path).type != FileType::missing;
}

bool is_regular_file(const std::string& path) {
  return trace_path(path).type == FileType::other;
}

class CodeFinder {
 public:
  CodeFinder(std::string_view program, PathBase base) : program_(program), base_(std::move(base)) {}

  LocalCode find(std::span<const std::string> words) && {
    for (bool follows_option = false; !words.empty();) {
      const std::string& word = words[0];
      words = words.subspan(1);
      if (word.starts_with('-')) {
        if (ends_search(word)) break;
        follows_option = !take_path_option(word, words) && !contains(word, "=");
      } else if (is_one_of(program_, kTaskRunners) || is_verb(word)) {
        if (code_.task.value_or("").empty()) code_.task = word == "run" || word == "task" ? "" : word;
      } else {
        std::string path = script_at(word);
        if (!follows_option || (!path.empty() && is_regular_file(path))) {
          if (!path.empty()) code_.task.reset();
          if (path.empty() && (code_.task || program_ == "bun")) code_.task = word;
          code_.script = std::move(path);
          break;
        }
        // It may be the value of an option that is not listed here, as in `ruby -I lib`.
        follows_option = false;
        if (path.empty()) continue;
        if (fallback_.empty()) fallback_ = path;
        code_.inputs.push_back(std::move(path));
      }
    }
    if (code_.script.empty()) code_.script = fallback_;
    return std::move(code_);
  }

 private:
  bool has_config_option() const { return is_one_of(program_, "deno bun"); }

  /// The code is inline, or a module.
  bool ends_search(std::string_view option) const {
    constexpr size_t kMaxLetters = 4;  // As in `perl -lane`.
    if (option.starts_with("--")) return is_one_of(option_name(option), "--eval --print");
    if (program_.ends_with("sh")) return contains(option, "c");
    if (option.size() > kMaxLetters + 1 || (option == "-c" && has_config_option())) return false;
    return option.ends_with('c') || option.ends_with('e') || option.ends_with('m');
  }

  bool is_verb(const std::string& word) const {
    return is_one_of(word, kRunVerbs) && (has_config_option() || !is_regular_file(base_.absolute(word)));
  }

  /// Moves `rest` past the option's value.
  bool take_path_option(std::string_view option, std::span<const std::string>& rest) {
    const std::string_view name = option_name(option);
    const bool moves = name == "--cwd" || (is_one_of(program_, kTaskRunners) &&
                                           is_one_of(name, "-C --prefix --dir --directory --project"));
    const bool is_class_path = is_one_of(name, kClassPathOptions);
    const bool is_input =
        name == "-c" || (is_one_of(name, kInputOptions) && (name != "-r" || program_ != "deno"));
    // Deno takes a value for --env-file only after "=".
    if ((!moves && !is_class_path && !is_input) ||
        (name == option && (rest.empty() || (name == "--env-file" && program_ == "deno"))))
      return false;
    const std::string_view value = name == option ? rest[0] : option.substr(name.size() + 1);
    if (name == option) rest = rest.subspan(1);
    for (std::string_view written : split(value, is_class_path ? ":" : "")) {
      if (is_class_path && written.ends_with("/*")) written.remove_suffix(2);
      const std::string path = base_.absolute(written);
      if (!exists(path)) continue;
      if (moves) base_.directory = path;
      if (fallback_.empty() && (moves || is_class_path)) fallback_ = path;
      code_.inputs.push_back(path);
    }
    return true;
  }

  std::string script_at(std::string_view word) const {
    if (word.empty()) return {};
    // Node adds the extension, and `mcp run` takes the server object after a colon.
    for (const std::string& path : {base_.absolute(word), base_.absolute(word) + ".js",
                                    base_.absolute(word.substr(0, word.rfind(':')))}) {
      if (program_ == "java" ? is_regular_file(path) : exists(path)) return path;
    }
    return {};
  }

  std::string_view program_;
  PathBase base_;
  LocalCode code_;
  /// Stands for the script where an option names the code's place, and no operand does.
  std::string fallback_;
};

}  // namespace

std::string PathBase::absolute(std::string_view written) const {
  std::string path = expand_path(written, directory, home);
  return contains(path + "/", "/../") ? path : normal_path(path);
}

LocalCode local_code_of(std::span<const std::string> command, PathBase base) {
  // A package such as @playwright/mcp is not the program that its last name suggests.
  const std::string_view program = command[0].starts_with('@') ? "" : name_of(command[0]);
  if (!is_interpreter(program) && !is_one_of(program, kScriptRunners) && !is_one_of(program, kTaskRunners))
    return {};
  return CodeFinder(program, std::move(base)).find(command.subspan(1));
}

std::string folder_with(std::string_view names, const std::string& path) {
  for (std::string folder = normal_or_real_path(path); folder != "/"; folder = parent_of(folder)) {
    const auto is_there = [&](std::string_view name) {
      return type_at(join_path(folder, name)) != FileType::missing;
    };
    if (std::ranges::any_of(split(names, " "), is_there)) return folder;
  }
  return {};
}

}  // namespace cordon
