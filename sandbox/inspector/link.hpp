#pragma once

#include <poll.h>

#include <memory>
#include <string>

#include "sandbox/inspector/conversation.hpp"
#include "sandbox/net/tls.hpp"

namespace cordon::inspector {

/// A socket, with or without TLS, that never blocks. The methods throw a TlsError.
class Link {
 public:
  Link(Connected connected, std::unique_ptr<TlsSession> tls, Side& side);

  /// Adds what is waiting to `side.received`.
  void receive();
  /// Sends what it can of `side.to_send`. With `is_last`, the end of the stream follows it.
  void send(bool is_last);

  bool is_established() const { return !tls_ || tls_->is_established(); }
  bool has_unsent() const { return sent_ < unsent_.size() || (!side_.to_send.empty() && is_established()); }
  /// Whether the peer has reset the connection. What is sent from then on is dropped.
  bool is_broken() const { return is_broken_; }
  /// Whether the peer has closed its side, without reading anything.
  bool has_peer_left() const;
  /// For poll(2). Its descriptor is negative while there is nothing to wait for.
  pollfd interest() const;
  /// Makes the peer see an error when the socket closes, and not a clean end.
  void reset_on_close() const;

 private:
  void take_in(std::string_view bytes);

  Fd socket_;
  std::unique_ptr<TlsSession> tls_;
  Side& side_;
  /// What the gateway had read, until the first `receive`.
  std::string early_;
  /// As they go on the wire.
  std::string unsent_;
  size_t sent_ = 0;
  bool has_queued_end_ = false;
  bool has_sent_end_ = false;
  bool is_broken_ = false;
};

}  // namespace cordon::inspector
