#include "sandbox/inspector/link.hpp"

#include <sys/socket.h>

#include <array>

namespace cordon::inspector {

Link::Link(Connected connected, std::unique_ptr<TlsSession> tls, Side& side)
    : socket_(std::move(connected.socket)),
      tls_(std::move(tls)),
      side_(side),
      early_(std::move(connected.unread)) {}

void Link::take_in(std::string_view bytes) {
  if (!tls_) return void(side_.received += bytes);
  tls_->decrypt(bytes, side_.received);
  side_.has_ended = tls_->has_peer_closed();
  if (side_.has_ended) side_.is_reset = false;
}

void Link::receive() {
  if (!early_.empty()) return take_in(std::exchange(early_, {}));
  if (side_.has_ended || side_.received.size() >= Conversation::kBufferLimit) return;
  std::array<char, 2 * kMaxPiece> bytes;
  const ssize_t size = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size > 0) return take_in({bytes.data(), static_cast<size_t>(size)});
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  side_.has_ended = true;
  is_broken_ = is_broken_ || size < 0;
  side_.is_reset = side_.is_reset || size < 0;
}

void Link::send(bool is_last) {
  while (!is_broken_ && !has_sent_end_) {
    if (sent_ == unsent_.size()) {
      sent_ = 0;
      unsent_.clear();
      if (!tls_) {
        unsent_.swap(side_.to_send);
      } else {
        // Even without text, the protocol may have something to send.
        const bool takes_text = tls_->is_established();
        unsent_ = tls_->encrypt(takes_text ? side_.to_send : std::string_view());
        if (takes_text) side_.to_send.clear();
        if (is_last && takes_text && !std::exchange(has_queued_end_, true)) unsent_ += tls_->close_notify();
      }
    }
    if (unsent_.empty()) {
      has_sent_end_ = is_last;
      if (is_last) shutdown(socket_.get(), SHUT_WR);
      return;
    }
    const ssize_t size =
        ::send(socket_.get(), &unsent_[sent_], unsent_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
    is_broken_ = size < 0;
    // The kernel tells of a reset only once.
    if (is_broken_ && errno == ECONNRESET && !side_.has_ended) side_.is_reset = true;
    sent_ += is_broken_ ? 0 : static_cast<size_t>(size);
  }
  sent_ = unsent_.size();
  side_.to_send.clear();
}

bool Link::has_peer_left() const {
  pollfd state{socket_.get(), POLLRDHUP, 0};
  return poll(&state, 1, 0) > 0;
}

pollfd Link::interest() const {
  const bool reads = !side_.has_ended && side_.received.size() < Conversation::kBufferLimit;
  const auto events = static_cast<short>((reads ? POLLIN : 0) | (has_unsent() ? POLLOUT : 0));
  return {events == 0 ? -1 : socket_.get(), events, 0};
}

void Link::reset_on_close() const {
  const linger at_once{1, 0};
  setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

}  // namespace cordon::inspector
