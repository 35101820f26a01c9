#include "profiles/layers.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "profiles/shipped.hpp"

namespace cordon {
namespace {

/// A file that is there but cannot be read must stop the launch, so only a plain absence counts.
bool is_absent(const std::string& path) {
  return type_at(path) == FileType::missing && (errno == ENOENT || errno == ENOTDIR);
}

}  // namespace

std::string read_profile_file(const std::string& path) {
  constexpr size_t kMaxSize = size_t{16} << 20;
  auto bytes = read_file(path, kMaxSize);
  if (!bytes) check(-1, "read the settings file", path);
  if (bytes && bytes->size() == kMaxSize) throw Error(path + ": the file is too large to be a profile");
  return bytes.value_or("");
}

void Layers::add_all(const PolicyChoice& choice, const Invocation& invocation, const std::string& server) {
  if (!choice.settings_file.empty()) {
    if (!choice.profile.empty())
      throw Error(
          "--settings means that file alone, so --profile cannot go with it; use \"extends\" in the file");
    add_file(expand_path(choice.settings_file, folders_.working, folders_.home));
  } else {
    if (is_absent(folders_.srt_settings())) {
      add_named("default", "");
    } else {
      add_file(folders_.srt_settings());
    }
    if (!invocation.launcher.empty()) add_named(invocation.launcher, "");
    if (!choice.profile.empty()) {
      add_named(choice.profile, folders_.working);
    } else if (const ShippedProfile* match = shipped_for_package(invocation.package)) {
      add_named(std::string(match->name), "");
    }
    if (!is_absent(folders_.profile_of(server))) add_file(folders_.profile_of(server));
  }
  merged.append(choice.flags);
  if (merged.flag("network.strictAllowlist"))
    merged.settings.push_back({"network.ask", "false", "network.strictAllowlist"});
}

void Layers::add_named(const std::string& name, const std::string& folder) {
  if (const ShippedProfile* shipped = find_shipped(name))
    return add_text(shipped->text, "shipped profile " + name, "");
  const bool is_path =
      name.ends_with(".json") || name.ends_with(".jsonc") || (contains(name, "/") && !name.starts_with('@'));
  if (is_path) return add_file(expand_path(name, folder, folders_.home));
  if (is_absent(folders_.profile_of(name))) {
    throw Error((reading_.empty() ? "" : reading_.back() + ": extends: ") + "there is no profile named \"" +
                name + "\"; `cordon profiles` lists them, and a file is written as ./" + name);
  }
  add_file(folders_.profile_of(name));
}

void Layers::add_file(const std::string& path) {
  const std::string bytes = read_profile_file(path);
  const std::string shown = contains(path, "/../") ? trace_path(path).real : normal_path(path);
  files.push_back(shown);
  add_text(bytes, shown, parent_of(shown));
}

void Layers::add_text(std::string_view bytes, const std::string& origin, const std::string& folder) {
  if (std::find(reading_.begin(), reading_.end(), origin) != reading_.end()) {
    throw Error(reading_.back() + ": extends: the profiles extend each other: " + join(reading_, ", "));
  }
  // A second reading would put an early layer's scalars after a later one's.
  if (std::find(done_.begin(), done_.end(), origin) != done_.end()) return;
  const Profile profile = Profile::parse(bytes, origin);
  reading_.push_back(origin);
  for (const std::string& base : profile.list("extends")) add_named(base, folder);
  reading_.pop_back();
  done_.push_back(origin);
  merged.append(profile);
}

}  // namespace cordon
