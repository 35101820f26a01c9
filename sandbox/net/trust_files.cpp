#include "sandbox/net/trust_files.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/base64.hpp"
#include "base/environment.hpp"
#include "base/search_path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "sandbox/wire/bytes.hpp"

namespace cordon {
namespace {

constexpr const char* kBundlePath = "/dev/cordon/ca-bundle.pem";
/// Node has the usual authorities built in, and would take long to parse them again.
constexpr const char* kNodeBundlePath = "/dev/cordon/ca-extra.pem";
constexpr const char* kJavaStorePath = "/dev/cordon/ca-bundle.jks";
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

/// Only then is its store made, because that costs every launch time and memory.
bool may_run_java(const Command& command) {
  const auto names_java = [](const std::string& word) {
    return contains(word, "java") || contains(word, "jbang") || word.ends_with(".jar");
  };
  return command.environment.contains("JAVA_HOME") || std::ranges::any_of(command.arguments, names_java) ||
         find_program("java", value_of(command.environment, "PATH", kDefaultSearchPath), "/");
}

/// Java reads no PEM. This is its JKS format, whose digest is not checked when no password is given.
std::string java_key_store(std::string_view pem) {
  constexpr std::string_view kFirstLine = "-----BEGIN CERTIFICATE-----";
  constexpr size_t kTrustedCertificate = 2;
  constexpr size_t kVersion = 2;
  constexpr size_t kDigestSize = 20;
  const auto counted = [](std::string_view bytes, size_t width) {
    return big_endian(bytes.size(), width).append(bytes);
  };
  std::string entries;
  size_t count = 0;
  for (size_t at = pem.find(kFirstLine); at != npos; at = pem.find(kFirstLine)) {
    pem.remove_prefix(at + kFirstLine.size());
    const auto der = base64_decoded(pem.substr(0, pem.find('-')));
    if (!der) continue;
    entries += big_endian(kTrustedCertificate, 4) + counted(std::to_string(++count), 2) + big_endian(0, 8) +
               counted("X.509", 2) + counted(*der, 4);
  }
  return big_endian(0xfeedfeed, 4) + big_endian(kVersion, 4) + big_endian(count, 4) + entries +
         std::string(kDigestSize, '\0');
}

}  // namespace

std::vector<std::string> trust_paths_in(const Environment& environment) {
  std::vector<std::string> paths{value_of(environment, kNodeVariable)};
  for (const char* name : kBundleVariables) paths.push_back(value_of(environment, name));
  const std::string folders = value_of(environment, "SSL_CERT_DIR");
  for (const std::string_view folder : split(folders, ":")) paths.emplace_back(folder);
  std::erase(paths, "");
  return paths;
}

TrustFiles::TrustFiles(const Policy& policy, const Command& command) : may_run_java_(may_run_java(command)) {
  const Environment& environment = command.environment;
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
  for (const std::string& path : trust_paths_in(environment)) {
    const Trace trace = trace_path(absolute(path));
    // The system's folder has the same certificates as its bundle.
    if (trace.type != FileType::folder) {
      add(path);
    } else if (!system_file_.starts_with(trace.real + "/")) {
      walk(trace.real, 1, [&](const std::string& entry, FileType /*type*/) { add(entry); });
    }
  }
}

std::map<std::string, std::string> TrustFiles::files(const std::string& ca) const {
  std::map<std::string, std::string> files{{kBundlePath, ca + authorities()},
                                           {kNodeBundlePath, ca + added_for_node_}};
  // For the programs that read no variable, or are started without them.
  if (!system_file_.empty()) files[system_file_] = ca + system_;
  if (may_run_java_) files[kJavaStorePath] = java_key_store(files[kBundlePath]);
  return files;
}

void TrustFiles::set_variables(const Command& command, Environment& environment) {
  for (const char* name : kBundleVariables) environment[name] = kBundlePath;
  environment[kNodeVariable] = kNodeBundlePath;
  // First, so that a store of the user's own choice wins.
  if (may_run_java(command))
    environment["JAVA_TOOL_OPTIONS"].insert(
        0, "-Djavax.net.ssl.trustStore=" + std::string(kJavaStorePath) + " ");
}

}  // namespace cordon
