#include "sandbox/net/trust_files.hpp"

#include <array>
#include <set>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"

namespace cordon {
namespace {

constexpr const char* kBundlePath = "/dev/cordon/ca-bundle.pem";
/// Node has the usual authorities built in, and would take long to parse them again.
constexpr const char* kNodeBundlePath = "/dev/cordon/ca-extra.pem";
constexpr const char* kNodeVariable = "NODE_EXTRA_CA_CERTS";

/// Each names a file that replaces a program's authorities.
constexpr auto kBundleVariables = std::to_array<const char*>(
    {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE",
     "CARGO_HTTP_CAINFO", "DENO_CERT", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", "NIX_SSL_CERT_FILE"});

/// Those of Debian and Arch, Fedora, SUSE, and Alpine.
constexpr auto kSystemBundles = std::to_array<const char*>(
    {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
     "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"});

/// Nothing else is copied: the file may hold a key too, and may be hidden from the command.
std::string certificates_in(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  const std::string text = read_file(path, kMaxBytes).value_or("");
  std::string found;
  for (const std::string label : {"CERTIFICATE-----", "TRUSTED CERTIFICATE-----"}) {
    const std::string first_line = "-----BEGIN " + label;
    const std::string last_line = "-----END " + label;
    for (size_t begin = text.find(first_line); begin != npos; begin = text.find(first_line, begin + 1)) {
      const size_t end = text.find("-----", begin + first_line.size());
      if (end != npos && text.compare(end, last_line.size(), last_line) == 0)
        found.append(text, begin, end + last_line.size() - begin).append("\n");
    }
  }
  return found;
}

}  // namespace

TrustFiles::TrustFiles(const Policy& policy, const Environment& environment) {
  for (const char* path : kSystemBundles) {
    if (system_.empty() && !(system_ = certificates_in(path)).empty()) system_file_ = trace_path(path).real;
  }
  std::set<std::string> seen{system_file_};
  const auto absolute = [&](std::string_view path) {
    return expand_path(path, policy.working_directory, policy.home);
  };
  const auto add = [&](std::string_view path) {
    if (!path.empty() && seen.insert(trace_path(absolute(path)).real).second)
      added_ += certificates_in(absolute(path));
  };
  std::vector<std::string> for_all = policy.network.inspection.extra_ca_files;
  for_all.push_back(value_of(environment, kNodeVariable));
  for (const std::string& path : for_all) {
    add(path);
    if (!path.empty()) added_for_node_ += certificates_in(absolute(path));
  }
  for (const char* name : kBundleVariables) add(value_of(environment, name));
  const std::string folders = value_of(environment, "SSL_CERT_DIR");
  for (const std::string_view folder : split(folders, ":")) {
    // The system's folder has the same certificates as its bundle.
    const std::string real = trace_path(absolute(folder)).real;
    if (!system_file_.starts_with(real + "/"))
      walk(real, 1, [&](const std::string& path, FileType) { add(path); });
  }
}

std::map<std::string, std::string> TrustFiles::files(const std::string& ca) const {
  std::map<std::string, std::string> files{{kBundlePath, ca + authorities()},
                                           {kNodeBundlePath, ca + added_for_node_}};
  // For the programs that read no variable, or are started without them.
  if (!system_file_.empty()) files[system_file_] = ca + system_;
  return files;
}

void TrustFiles::set_variables(Environment& environment) {
  for (const char* name : kBundleVariables) environment[name] = kBundlePath;
  environment[kNodeVariable] = kNodeBundlePath;
}

}  // namespace cordon
