// The inspector: it holds the secrets and the authority's key, and reads the requests to the hosts that have
// a secret or a rule. The build embeds it in the library (see embedded_programs.cpp), so it is never
// installed.

#include <idn2.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <thread>

#include "base/error.hpp"
#include "sandbox/inspector/job.hpp"
#include "sandbox/linux/kernel/capabilities.hpp"
#include "sandbox/linux/kernel/seccomp.hpp"
#include "sandbox/net/openssl.hpp"

namespace cordon::inspector {
namespace {

using control::kHelperChannel;

void confine(const std::string& filter_bytes) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  Filter filter(filter_bytes.size() / sizeof(sock_filter));
  filter_bytes.copy(reinterpret_cast<char*>(filter.data()), filter.size() * sizeof(sock_filter));
  drop_capabilities(0);
  load_filter(filter, false);
}

void start_thread(const Shared& shared, Job job) {
  try {
    std::thread([&shared, job = std::move(job)]() mutable {
      try {
        serve_job(shared, std::move(job));
      } catch (const std::exception&) {
        // That connection closes, and the others go on.
      }
    }).detach();
  } catch (const std::system_error&) {
    // Likewise.
  }
}

[[noreturn]] void run() {
  // All that OpenSSL reads from files is loaded here, while the gateway surveys the host.
  OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  openssl();
  Authority authority;

  const auto setup = control::Decoder(control::receive_in_pieces(kHelperChannel), {}).finish<Setup>();
  HostTrust trust(control::receive_in_pieces(kHelperChannel));
  if (!setup.ca_key_file.empty()) authority.load(setup.ca_certificate_file, setup.ca_key_file);
  confine(setup.filter);
  control::send<SetupResult>(kHelperChannel, {.ca_certificate = authority.certificate(), .failure = {}});

  const Scrubber scrubber(setup.secrets);
  const Shared shared{setup, scrubber, authority, trust};
  while (auto job = control::receive<Job>(kHelperChannel)) start_thread(shared, std::move(*job));
  _exit(0);  // The threads still use `shared`.
}

}  // namespace
}  // namespace cordon::inspector

// In place of libidn2, which the inspector then need not load. A name in HTTP is ASCII, so any other is
// invalid.
int idn2_to_ascii_8z(const char* /*input*/, char** /*output*/, int /*flags*/) {
  return IDN2_ENCODING_ERROR;
}

void idn2_free(void* /*ptr*/) {}

int main() {
  using namespace cordon;
  prctl(PR_SET_DUMPABLE, 0);  // A core dump would hold the secrets and the key.
  prctl(PR_SET_NAME, "cordon-inspect");
  // A connection's buffers are reused, and not mapped anew for each piece.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
  mallopt(M_ARENA_MAX, 2);
  std::string failure;
  try {
    inspector::run();
  } catch (const TlsError& error) {
    failure = error.reason;
  } catch (const std::exception& error) {
    failure = error.what();
  }
  control::send<inspector::SetupResult>(control::kHelperChannel, {.ca_certificate = {}, .failure = failure});
  _exit(kStatusOwnFailure);
}
