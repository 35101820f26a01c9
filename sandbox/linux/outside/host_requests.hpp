// What the gateway does outside the sandbox at the broker's request. The broker has checked each request, but
// it may have been taken over, so its paths are checked again, and resolved without symlinks. A folder's
// contents are not: such a broker could change them after any check.
#pragma once

#include <functional>
#include <memory>

#include "sandbox/linux/control/messages.hpp"
#include "sandbox/plan/survey.hpp"

namespace cordon {

/// Answers from short-lived threads, because these calls can wait: the command shares its socket and can make
/// it blocking, and a file system can be slow.
class HostRequests {
 public:
  explicit HostRequests(const Survey& survey) : survey_(survey) {}

  /// EXDEV stands for any rename that the gateway will not do.
  // These two call `renew_mounts` between a change that the sandbox would not see and the reply.
  void change(const control::ChangeOnHost& request, const std::function<void()>& renew_mounts) const;
  void rename(
      control::RenameOnHost request, const std::function<void()>& renew_mounts = [] {});
  void connect(control::ConnectHostSocket request);

 private:
  template <typename Request>
  void reply_from_thread(Request request, int (*act)(Request&));

  const Survey& survey_;
  /// Each running thread holds a copy.
  std::shared_ptr<char> threads_ = std::make_shared<char>();
};

}  // namespace cordon
