#include "sandbox/plan/git_identity.hpp"

#include "base/file_version.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

constexpr std::string_view kCopiedKeys =
    "user.name user.email author.name author.email committer.name committer.email init.defaultbranch "
    "core.autocrlf core.eol pull.rebase pull.ff safe.directory "
    "filter.lfs.clean filter.lfs.smudge filter.lfs.process filter.lfs.required";

std::string quoted_for_git(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return quoted + '"';
}

std::string git_config_text(std::string_view key, std::string_view value) {
  const size_t first = key.find('.');
  const size_t last = key.rfind('.');
  std::string text = "[" + std::string(key.substr(0, first));
  if (first != last) text += " " + quoted_for_git(key.substr(first + 1, last - first - 1));
  // Not every library that reads this format takes quotes off.
  const bool is_plain = value.find_first_of("\"\\\n#;") == npos && value == trim(value);
  return text.append("]\n\t").append(key.substr(last + 1)) + " = " +
         (is_plain ? std::string(value) : quoted_for_git(value)) + "\n";
}

class GitIdentity {
 public:
  explicit GitIdentity(const FileRules& rules) : rules_(rules) {}

  std::string copy_settings(const std::string& file) {
    constexpr size_t kMaxFiles = 32;
    if (++files_read_ > kMaxFiles) return {};
    std::string copy;
    for (const auto& [key, value] : parse_git_config(read_users_file(file))) {
      const std::string named = expand_path(value, parent_of(file), rules_.home);
      if (is_one_of(key, kCopiedKeys)) {
        copy += git_config_text(key, value);
      } else if (key == "include.path") {
        copy += copy_settings(named);
      } else if (key.starts_with("includeif.") && key.ends_with(".path")) {
        // The command's $HOME may have another path.
        const std::string condition = replace_all(key.substr(key.find('.')), ":~/", ":" + rules_.home + "/");
        copy += name_new_file("includeIf" + condition, copy_settings(named));
      } else if (key == "core.excludesfile") {
        copy += copy_ignore_file(named);
      }
    }
    return copy;
  }

  std::string copy_ignore_file(const std::string& file) {
    return name_new_file("core.excludesFile", read_users_file(file));
  }

  std::map<std::string, std::string> files;

 private:
  /// Empty if a rule hides it, or if a server could have chosen what it is.
  std::string read_users_file(const std::string& path) const {
    constexpr size_t kMaxSize = size_t{256} << 10;
    const auto trace = trace_unless_silent(path);
    if (!trace || !version_of(trace->real).is_file || rules_.read_denied_by(components_of(trace->real)))
      return {};
    for (const Symlink& symlink : trace->symlinks) {
      const Components components = components_of(symlink.path);
      if (rules_.allow_write.deepest(components) && !rules_.write_denied_by(components, FileType::symlink))
        return {};
    }
    return read_file(trace->real, kMaxSize).value_or("");
  }

  std::string name_new_file(std::string_view key, std::string text) {
    if (text.empty()) return {};
    const std::string path = std::string(kGitIdentityFile) + "-" + std::to_string(files.size() + 1);
    files[path] = std::move(text);
    return git_config_text(key, path);
  }

  const FileRules& rules_;
  size_t files_read_ = 0;
};

}  // namespace

std::map<std::string, std::string> copy_git_identity(const FileRules& rules, const Environment& environment) {
  GitIdentity identity(rules);
  const std::string moved = value_of(environment, "XDG_CONFIG_HOME");
  const std::string folder = (moved.starts_with('/') ? moved : rules.home + "/.config") + "/git";
  std::string copy = identity.copy_ignore_file(folder + "/ignore");
  if (const std::string only = value_of(environment, "GIT_CONFIG_GLOBAL"); only.starts_with('/')) {
    copy += identity.copy_settings(only);
  } else {
    copy += identity.copy_settings(folder + "/config");
    copy += identity.copy_settings(rules.home + "/.gitconfig");
  }
  if (!copy.empty()) identity.files[std::string(kGitIdentityFile)] = std::move(copy);
  return std::move(identity.files);
}

}  // namespace cordon
