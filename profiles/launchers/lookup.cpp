#include "profiles/launchers/lookup.hpp"

#include <algorithm>

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "profiles/secrets.hpp"

namespace cordon {
namespace {

/// A glob counts as the whole folder above its first wildcard.
std::string reach_of(const std::string& grant) {
  const size_t wildcard = grant.find_first_of("*?[");
  if (wildcard == std::string::npos || type_at(grant) != FileType::missing) return grant;
  return grant.substr(0, grant.rfind('/', wildcard) + 1);
}

}  // namespace

Lookup::Lookup(const RegistryQuery& given)
    : query(given), environment(given.environment), passed_environment(given.environment) {
  filter_environment(given.settings.env, passed_environment);
  for (const auto& [name, value] : given.invocation.assignments)
    environment[name] = passed_environment[name] = value;

  const Folders& folders = given.folders;
  // Other servers, and whoever wrote the project, can write here even if this server cannot.
  if (!folders.spans_home(folders.working)) project_folders_.paths.insert(trace_path(folders.working).real);
  project_folders_.paths.insert(trace_path(folders.cache + "/servers").real);
  project_folders_.paths.insert(trace_path(folders.state + "/servers").real);
  for (const std::string& grant : given.writable) {
    const std::string real = trace_path(reach_of(expand_path(grant, folders.working, folders.home))).real;
    (folders.spans_home(real) ? grants_spanning_home_ : project_folders_).paths.insert(real);
  }
}

bool Lookup::could_server_write(const std::string& path) const {
  return !path.starts_with('/') || project_folders_.could_have_written(trace_path(path));
}

void Lookup::protect(const std::string& path) {
  if (grants_spanning_home_.could_have_written(trace_path(path)))
    add_setting(found.settings.filesystem.deny_write, path);
}

std::string Lookup::read(const std::string& path) {
  constexpr size_t kMaxSize = size_t{1} << 20;
  if (path.empty() || path == "/dev/null") return {};
  const std::string absolute = expand_path(path, query.folders.working, query.folders.home);
  const bool exists = trace_path(absolute).type == FileType::other;
  if (could_server_write(absolute)) {
    if (exists)
      found.notices.push_back("no registry is taken from " + absolute + ", which a server could write");
    return {};
  }
  protect(absolute);
  return exists ? read_file(absolute, kMaxSize).value_or("") : "";
}

ConfigEntries Lookup::toml_entries(const std::string& path, const std::string& text) {
  try {
    return read_toml(text, path);
  } catch (const Error& error) {
    found.notices.push_back(std::string(error.what()) + "; no registry is taken from this file");
    return {};
  }
}

std::vector<std::string> Lookup::options(std::string_view names) const {
  std::vector<std::string> values;
  for (const std::string& option : query.invocation.launcher_options) {
    for (const std::string_view name : split(names, " ")) {
      if (option.starts_with(std::string(name) + "=")) values.push_back(option.substr(name.size() + 1));
    }
  }
  return values;
}

void Lookup::add_setting(Field<std::string>& field, const std::string& value, std::string_view name) {
  found.settings.add(field, {.value = value, .origin = {Origin::Layer::launcher}, .name = std::string(name)});
}

void Lookup::set_variable(const std::string& name, const std::string& value) {
  add_setting(found.settings.env.set, value, name);
}

std::string Lookup::write_copy(const std::string& name, const std::string& text) {
  // Named by its text, so that launches with other settings never share one.
  const std::string folder = query.folders.cache + "/launchers/" + hashed_name(text + "/settings");
  std::string file = folder + "/" + name;
  if (read_file(file) != text) write_file_atomically(file, text);
  add_setting(found.settings.filesystem.allow_read, folder);
  return file;
}

void Lookup::ignore_at_start_up(const std::string& path) {
  add_setting(found.settings.ignore_violations, trace_path(path).real, kStartUpPattern);
}

}  // namespace cordon
