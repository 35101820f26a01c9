#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "mcp/envelope.hpp"

namespace cordon::mcp {

/// The server's requests that the client has yet to answer. Memory is bounded: the excess is not tracked.
class ServerRequests {
 public:
  /// Only a client that has done `initialize` takes requests, so only then can one wait for the user.
  void add(const Envelope& request, bool client_takes_requests);
  void cancel(std::string_view id);
  /// Notes the client's reply. False if it is for a server that has crashed, and must not reach the next.
  [[nodiscard]] bool accept_reply(std::string_view id);
  /// For a crash. Returns the ids of the requests that were pending.
  [[nodiscard]] std::vector<std::string> orphan_all();
  bool any_waits_for_user() const;

 private:
  struct Pending {
    std::string id;
    bool waits_for_user = false;
  };

  // Both by `id_key`.
  std::map<std::string, Pending> pending_;
  std::set<std::string> orphaned_;
};

}  // namespace cordon::mcp
