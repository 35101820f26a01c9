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

/// Adds why this machine may be refusing user namespaces to the running program, and what the user can do.
Error with_namespace_advice(const std::string& failure);

/// Moves the caller into new namespaces of the kinds in `flags`.
void unshare_namespaces(int flags);

/// Brings up the loopback interface of a new network namespace, with `extra` as a second address.
void raise_loopback(const Address& extra);

}  // namespace cordon
