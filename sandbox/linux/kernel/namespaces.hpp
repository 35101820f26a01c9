#pragma once

#include <cerrno>
#include <string>
#include <string_view>

#include "cordon/error.hpp"
#include "cordon/host.hpp"

namespace cordon {

/// A step failed in the way that it does where user namespaces are refused, or stripped of their
/// capabilities.
class NamespacesRefused : public Error {
 public:
  explicit NamespacesRefused(std::string_view step, int error = errno);
};

/// Such a failure as the user gets it: with why this machine may be refusing user namespaces to the running
/// program, and what the user can do.
class NamespacesUnavailable : public Error {
 public:
  explicit NamespacesUnavailable(const std::string& failure);
};

inline constexpr std::string_view kNamespacesRefused = "user namespaces are refused or restricted here";

/// Whether AppArmor takes the capabilities from the user namespaces of programs that have no profile.
bool apparmor_restricts_namespaces();

/// Maps the creator's user and group to themselves, and no others.
class IdMaps {
 public:
  IdMaps();
  /// For a child in a new user namespace. Makes only system calls. False, with errno set, on failure.
  bool write() const;

 private:
  std::string user_;
  std::string group_;
};

/// Moves the caller into new namespaces of the kinds in `flags`.
void unshare_namespaces(int flags);

/// Brings up the loopback interface of a new network namespace, with `extra` as a second address.
void raise_loopback(const Address& extra);

}  // namespace cordon
