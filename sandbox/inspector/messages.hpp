// The messages between the gateway and the inspector. The gateway sends a Setup, the authorities that may
// vouch for a host as PEM, and then a Job for each connection. On that job's own channel the inspector asks,
// and waits for each answer.
#pragma once

#include "base/channel.hpp"
#include "sandbox/policy/secrets.hpp"

namespace cordon {

CORDON_LAST_VALUE(SecretUse, clear_text)

namespace inspector {

struct MaskedSecret {
  std::string name;
  std::string value;
  std::string placeholder;
  std::vector<std::string> places;
};
CORDON_MEMBERS(MaskedSecret, name, value, placeholder, places)

struct Setup {
  std::vector<MaskedSecret> secrets;
  std::string ca_certificate_file = {};
  std::string ca_key_file = {};
  std::vector<std::string> stripped_response_fields = {};
  std::int64_t handshake_milliseconds = 0;
  /// The inspector's seccomp filter, as bytes.
  std::string filter = {};
};
CORDON_MEMBERS(Setup, secrets, ca_certificate_file, ca_key_file, stripped_response_fields,
               handshake_milliseconds, filter)

/// Exactly one is empty.
struct SetupResult {
  std::string ca_certificate;
  std::string failure;
};
CORDON_MEMBERS(SetupResult, ca_certificate, failure)

/// A connected socket, and the bytes that have been read from it already.
struct Connected {
  Fd socket;
  std::string unread;
};
CORDON_MEMBERS(Connected, socket, unread)

/// What the inspector must know about a connection.
struct Terms {
  /// As `Destination::text` gives it.
  std::string destination;
  bool is_tls = false;
  /// One for each secret of the Setup.
  std::vector<SecretUse> uses = {};
  bool has_requests_judged = false;
};
CORDON_MEMBERS(Terms, destination, is_tls, uses, has_requests_judged)

struct Job {
  Connected client;
  Fd channel;
  Terms terms;
};
CORDON_MEMBERS(Job, client, channel, terms)

struct Field {
  std::string name;
  std::string value;
};
CORDON_MEMBERS(Field, name, value)

struct Judge {
  /// The reason for a refusal, which has been reported.
  using Answer = std::optional<std::string>;
  std::string method;
  std::string target = {};
  std::vector<Field> fields = {};
};
CORDON_MEMBERS(Judge, method, target, fields)

/// A violation. It is answered once it has been delivered, so it comes before the reply that it explains.
struct Report {
  using Answer = bool;
  std::string operation;
  std::string target;
  std::string rule;
};
CORDON_MEMBERS(Report, operation, target, rule)

/// Asks for a connection to the destination. A text in its place says why there is none.
struct Dial {
  using Answer = std::variant<std::string, Connected>;
};
inline auto members_of(Dial& /*dial*/) {
  return std::tuple();
}

/// All that the client has sent is on its way.
struct ClientEnded {
  using Answer = bool;
};
inline auto members_of(ClientEnded& /*ended*/) {
  return std::tuple();
}

using Question = std::variant<Judge, Report, Dial, ClientEnded>;

}  // namespace inspector
}  // namespace cordon
