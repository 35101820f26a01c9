#include "sandbox/linux/outside/inspector_process.hpp"

#include <sys/socket.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "sandbox/inspector/messages.hpp"
#include "sandbox/linux/kernel/seccomp.hpp"
#include "sandbox/net/trust_files.hpp"

namespace cordon {

std::vector<SyscallMatch> inspector_syscalls() {
  // It opens no file and makes no socket. It uses only the sockets that the gateway has connected, and
  // without Fast Open, which could connect one elsewhere.
  return with_runtime_syscalls({
      {CORDON_CALL(recvfrom)},
      {CORDON_CALL(recvmsg)},
      {CORDON_CALL(sendto), {equals(3, 0, MSG_FASTOPEN)}},
      {CORDON_CALL(sendmsg), {equals(2, 0, MSG_FASTOPEN)}},
      {CORDON_CALL(shutdown)},
      {CORDON_CALL(setsockopt), {equals(1, SOL_SOCKET), equals(2, SO_LINGER)}},
  });
}

InspectorProcess::InspectorProcess(bool in_namespaces) : errors_(make_pipe()) {
  for (const Fd* end : {&errors_.read, &errors_.write}) fcntl(end->get(), F_SETFL, O_NONBLOCK);
  const Fd null(check(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null"));
  process_.emplace(inspector_program(), std::array{null.get(), null.get(), errors_.write.get()},
                   in_namespaces);
  errors_.write.reset();
}

std::map<std::string, std::string> InspectorProcess::set_up(const Policy& policy, const Command& command,
                                                            const SandboxEvents& events) {
  const Inspection& inspection = policy.network.inspection;
  TrustFiles trust(policy, command);
  const Filter filter = build_allow_list(inspector_syscalls());
  const auto absolute = [&](const std::string& path) {
    return path.empty() ? "" : expand_path(path, policy.working_directory, policy.home);
  };
  inspector::Setup setup{
      .secrets = {},
      .ca_certificate_file = absolute(inspection.ca_certificate_file),
      .ca_key_file = absolute(inspection.ca_key_file),
      .stripped_response_fields = inspection.stripped_response_fields,
      .handshake_milliseconds = inspection.handshake_limit.count(),
      .filter = {reinterpret_cast<const char*>(filter.data()), filter.size() * sizeof filter[0]}};
  if (trust.authorities().empty())
    throw InspectorUnavailable(
        "secrets and request rules need the system's certificate authorities: install ca-certificates, or "
        "set SSL_CERT_FILE");
  for (const Secret& secret : inspection.secrets) {
    setup.secrets.push_back({secret.name, secret.value, secret.placeholder, secret.places});
    if (secret.value.size() < kMinDistinctSecret)
      events.weakening("the secret " + secret.name +
                       " is too short to be recognized if a host sends it back");
  }
  control::Encoder encoder;
  encoder.put(setup);
  control::send_in_pieces(process_->channel().get(), encoder.bytes);
  control::send_in_pieces(process_->channel().get(), trust.authorities());

  const auto result = control::receive<inspector::SetupResult>(process_->channel().get());
  if (result && result->failure.empty()) return std::move(trust).with_inspectors(result->ca_certificate);
  if (result)
    throw Error("the inspector, which adds secrets and reads requests, cannot start: " + result->failure);
  std::array<char, 512> said{};
  if (read(errors_.read.get(), said.data(), said.size() - 1) <= 0) process_->fail_to_start();
  throw InspectorUnavailable("secrets and request rules need OpenSSL 3: " +
                             std::string(trim(first_line(said.data()))));
}

Fd InspectorProcess::channel() const {
  return Fd(check(fcntl(process_->channel().get(), F_DUPFD_CLOEXEC, 0), "copy the inspector's channel"));
}

}  // namespace cordon
