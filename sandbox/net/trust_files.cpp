#include "sandbox/net/trust_files.hpp"

#include <algorithm>
#include <array>
#include <iterator>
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

/// Each text is large, and should not have to move when the inspector's certificate is added.
constexpr size_t kRoomForCertificate = 4096;

std::string with_room(std::string_view text) {
  std::string copy;
  copy.reserve(text.size() + kRoomForCertificate);
  copy = text;
  return copy;
}

/// Nothing else is copied: the file may hold a key too, and may be hidden from the command.
void append_certificates(const std::string& path, std::string& found) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  const std::string text = read_file(path, kMaxBytes).value_or("");
  found.reserve(found.size() + text.size() + kRoomForCertificate);
  for (const std::string label : {"CERTIFICATE-----", "TRUSTED CERTIFICATE-----"}) {
    const std::string first_line = "-----BEGIN " + label;
    const std::string last_line = "-----END " + label;
    for (size_t begin = text.find(first_line); begin != npos; begin = text.find(first_line, begin + 1)) {
      const size_t end = text.find("-----", begin + first_line.size());
      if (end != npos && text.compare(end, last_line.size(), last_line) == 0)
        found.append(text, begin, end + last_line.size() - begin).append("\n");
    }
  }
}

/// Only then is its store made, because that costs every launch time and memory.
bool may_run_java(const Command& command) {
  const auto names_java = [](const std::string& word) {
    return contains(word, "java") || contains(word, "jbang") || word.ends_with(".jar");
  };
  return command.environment.contains("JAVA_HOME") || std::ranges::any_of(command.arguments, names_java) ||
         find_program("java", value_of(command.environment, "PATH", kDefaultSearchPath), "/");
}

/// Java reads no PEM. `store` is in its JKS format, but without the digest at the end, and may be empty.
void add_to_java_store(std::string_view pem, std::string& store) {
  constexpr std::string_view kFirstLine = "-----BEGIN CERTIFICATE-----";
  constexpr size_t kTrustedCertificate = 2;
  constexpr size_t kVersion = 2;
  constexpr size_t kCountOffset = 8;
  const auto counted = [](std::string_view bytes, size_t width) {
    return big_endian(bytes.size(), width).append(bytes);
  };
  if (store.empty()) {
    store.reserve(pem.size() + kRoomForCertificate);
    store.append(big_endian(0xfeedfeed, 4) + big_endian(kVersion, 4) + big_endian(0, 4));
  }
  size_t count = ByteReader(std::string_view(store).substr(kCountOffset)).number(4);
  for (size_t at = pem.find(kFirstLine); at != npos; at = pem.find(kFirstLine)) {
    pem.remove_prefix(at + kFirstLine.size());
    const auto der = base64_decoded(pem.substr(0, pem.find('-')));
    if (!der) continue;
    store += big_endian(kTrustedCertificate, 4) + counted(std::to_string(++count), 2) + big_endian(0, 8) +
             counted("X.509", 2) + counted(*der, 4);
  }
  store.replace(kCountOffset, 4, big_endian(count, 4));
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

TrustFiles::TrustFiles(const Policy& policy, const Command& command) {
  std::string& bundle = files_[kBundlePath];
  std::string system_file;
  for (const char* path : kSystemBundles) {
    append_certificates(path, bundle);
    if (bundle.empty()) continue;
    // For the programs that read no variable, or are started without them.
    system_file = trace_path(path).real;
    files_[system_file] = with_room(bundle);
    break;
  }

  const auto real = [&](std::string_view path) {
    return trace_path(expand_path(path, policy.working_directory, policy.home));
  };
  std::vector<std::string> paths = policy.network.inspection.extra_ca_files;
  if (const std::string path = value_of(command.environment, kNodeVariable); !path.empty())
    paths.push_back(path);
  std::string& for_node = files_[kNodeBundlePath];
  for (const std::string& path : paths) append_certificates(real(path).real, for_node);

  std::ranges::copy(trust_paths_in(command.environment), std::back_inserter(paths));
  std::set<std::string> files;
  for (const std::string& path : paths) {
    const Trace trace = real(path);
    if (trace.type != FileType::folder) {
      files.insert(trace.real);
    } else if (!system_file.starts_with(trace.real + "/")) {  // That folder has the same as the bundle in it.
      walk(trace.real, 1,
           [&](const std::string& entry, FileType /*type*/) { files.insert(real(entry).real); });
    }
  }
  files.erase(system_file);
  std::string added;
  for (const std::string& path : files) append_certificates(path, added);
  bundle += added;
  if (may_run_java(command)) add_to_java_store(bundle, files_[kJavaStorePath]);
}

const std::string& TrustFiles::authorities() const {
  return files_.at(kBundlePath);
}

std::map<std::string, std::string> TrustFiles::with_inspectors(const std::string& ca) && {
  // Java does not check the digest when it is given no password.
  constexpr size_t kDigestSize = 20;
  for (auto& [path, text] : files_) {
    if (path == kJavaStorePath) {
      add_to_java_store(ca, text);
      text.append(kDigestSize, '\0');
    } else {
      text.insert(0, ca);
    }
  }
  return std::move(files_);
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
