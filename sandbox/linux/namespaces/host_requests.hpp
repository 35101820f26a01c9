// What the gateway does outside the sandbox at the broker's request. The broker has checked each request, but
// it may have been taken over, so its paths are checked again, and resolved without symlinks. A folder's
// contents are not: such a broker could change them after any check.
#pragma once

#include <memory>

#include "sandbox/linux/control/messages.hpp"
#include "sandbox/plan/survey.hpp"

namespace cordon {

/// Returns an errno, or 0. EXDEV stands for any rename that the gateway will not do.
int rename_on_host(const Survey& survey, const control::RenameOnHost& request);

class HostSocketConnector {
 public:
  explicit HostSocketConnector(const FileRules& rules) : rules_(rules) {}
  /// Answers from a short-lived thread, because the command shares the socket and can make it blocking.
  void connect(control::ConnectHostSocket request);

 private:
  const FileRules& rules_;
  /// Each running thread holds a copy.
  std::shared_ptr<char> threads_ = std::make_shared<char>();
};

}  // namespace cordon
