#pragma once

#include <map>
#include <mutex>

#include "sandbox/linux/broker/call.hpp"

namespace cordon {

/// The broker needs a socket itself to bind or connect it. Where it cannot take one with pidfd_getfd, it
/// creates each, and keeps a copy until that listens or is connected. A copy that it kept longer would hide
/// the command's close from the peer. Any thread may call these.
class SocketTable {
 public:
  /// The arguments of socket(2).
  struct Kind {
    int family;
    int type;
    int protocol;
  };
  /// Makes one, and gives it to the caller.
  Reply create(const Call& call, int proc, Kind kind);
  /// Of the socket in the call's first argument. Empty if it listens or is connected. Throws a CallError for
  /// what is no socket.
  Fd copy_of(const Call& call);
  void forget(const Fd& socket);
  /// Lets go of those that the command has closed, which may hold an address.
  void forget_closed(int proc);

 private:
  struct Entry {
    Fd socket;
    /// Where the command had it last, under /proc.
    std::string holder;
  };

  std::mutex mutex_;
  /// By inode number.
  std::map<ino_t, Entry> entries_;
  size_t next_sweep_ = 0;
};

}  // namespace cordon
