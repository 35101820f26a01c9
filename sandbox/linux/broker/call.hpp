#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include <climits>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace cordon {

/// Ends a call with this errno.
struct CallError {
  int code;
};

/// Passes a result through, or ends the call with errno.
inline long or_fail(long result) {
  if (result < 0) throw CallError{errno};
  return result;
}

/// A path to the magic link of one of the broker's own descriptors, whose working directory is /proc/self/fd.
inline std::string magic_path(const Fd& fd) {
  return std::to_string(fd.get());
}

struct Reply {
  enum class Kind { value, error, file, continue_in_kernel, deferred };

  Kind kind;
  long number = 0;
  Fd fd = {};

  /// The outcome of a call that the broker has just made.
  static Reply result(long value) { return value < 0 ? error(errno) : Reply{Kind::value, value}; }
  static Reply error(int code) { return {Kind::error, code}; }
  /// 0 means success.
  static Reply from_errno(int code) { return code == 0 ? result(0) : error(code); }
  static Reply file(Fd fd, bool close_on_exec) { return {Kind::file, close_on_exec ? 1 : 0, std::move(fd)}; }
  /// The kernel reads the arguments again, and they may have changed (TOCTOU). Only for calls in which
  /// mounts and Landlock refuse whatever is forbidden; see also `Handler::may_continue`.
  static Reply continue_in_kernel() { return {Kind::continue_in_kernel}; }
  /// Another thread answers.
  static Reply deferred() { return {Kind::deferred}; }
};

/// A system call that waits for the broker, with access to the memory and descriptors of its thread.
class Call {
 public:
  /// Without a PID namespace, a thread's id can come to name a thread outside the sandbox.
  Call(const seccomp_notif& request, int listener, int proc, bool has_pid_namespace)
      : request_(request), listener_(listener), proc_(proc), has_pid_namespace_(has_pid_namespace) {}

  std::string_view name;

  const seccomp_data& data() const { return request_.data; }
  std::uint64_t arg(size_t index) const { return request_.data.args[index]; }
  int int_arg(size_t index) const { return static_cast<int>(arg(index)); }
  pid_t thread() const { return static_cast<pid_t>(request_.pid); }
  pid_t process() const;
  mode_t umask() const;
  /// The `mode` that a new entry in `folder` is to be created with. The broker's own umask is 0.
  mode_t masked(mode_t mode, const Fd& folder) const;

  void read(std::uint64_t address, void* into, size_t size) const;
  void write(std::uint64_t address, const void* from, size_t size) const;
  std::string read_string(std::uint64_t address, size_t limit = PATH_MAX) const;

  /// An O_PATH handle on one of the caller's descriptors; AT_FDCWD gives its working directory.
  Fd descriptor(int number) const;
  /// The open file itself, by pidfd_getfd.
  Fd copy_of_descriptor(int number) const;
  /// False for an O_PATH descriptor.
  bool is_open_for_io(int number) const;
  /// The path of the same, if it has one.
  std::optional<std::string> path_of_descriptor(int number) const;
  Fd root() const;
  /// Puts `fd` into the caller's table and returns its number there.
  int install(const Fd& fd, bool close_on_exec) const;

  bool is_waiting() const;
  /// A number from the thread's /proc status, such as "SigPnd".
  std::uint64_t status_field(std::string_view field, int base) const;

  /// Answers with what `handle` returns or throws.
  void answer(const std::function<Reply()>& handle) const;

 private:
  /// After each look at the thread by its id, which is free for reuse once the call has ended.
  void require_waiting() const;
  Fd open_memory(int access) const;
  Fd open_in_proc(std::string_view entry) const;
  void send(Reply reply) const;

  seccomp_notif request_;
  int listener_;
  int proc_;
  bool has_pid_namespace_;
};

}  // namespace cordon
