// Messages between Cordon's own processes, over a SOCK_SEQPACKET socket pair.
#pragma once

#include <utility>

#include "base/codec.hpp"

namespace cordon::control {

/// A helper process's end of its channel to the gateway.
inline constexpr int kHelperChannel = 3;
inline constexpr size_t kMaxPacket = size_t{32} << 10;

std::pair<Fd, Fd> make_channel();

enum class Wait { yes, no };

struct Packet {
  enum class Status {
    received,
    /// None is waiting, a signal came first, or one was lost for lack of descriptors.
    try_again,
    closed,
  };
  Status status;
  std::string bytes = {};
  std::vector<Fd> fds = {};

  template <typename Message>
  Message decode() {
    return Decoder(bytes, std::move(fds)).finish<Message>();
  }
};

/// False if it could not be sent, as when the other end is gone.
bool send_packet(int channel, std::string_view bytes, const std::vector<int>& fds, Wait wait);
/// Throws a ProtocolError for one that is too large.
Packet receive_packet(int channel, Wait wait);

/// `Message` is never deduced, because it is usually a variant of which the caller has one alternative.
template <typename Message>
bool send(int channel, const std::type_identity_t<Message>& message, Wait wait = Wait::yes) {
  Encoder encoder;
  encoder.put(message);
  return send_packet(channel, encoder.bytes, encoder.fds, wait);
}

/// Waits for a message. `nullopt` if the other end has closed. Throws a ProtocolError.
template <typename Message>
std::optional<Message> receive(int channel) {
  for (;;) {
    Packet packet = receive_packet(channel, Wait::yes);
    if (packet.status == Packet::Status::received) return packet.decode<Message>();
    if (packet.status == Packet::Status::closed) return std::nullopt;
  }
}

/// For a message of any size and without descriptors, which goes in several packets. No other thread may send
/// meanwhile, and the receiver must trust the sender.
bool send_in_pieces(int channel, std::string_view bytes);
/// Throws an Error if the other end closes first.
std::string receive_in_pieces(int channel);

/// Sends `question` as one of `Messages`, and returns the channel on which its answer will come. Each
/// question has a channel of its own, so that many threads can wait for answers at once.
template <typename Messages, typename Question>
Fd ask(int channel, Question question) {
  auto [ours, theirs] = make_channel();
  question.reply_channel = std::move(theirs);
  send<Messages>(channel, std::move(question));
  return std::move(ours);
}

/// Never waits: the asker chose the descriptor, and could have filled it.
template <typename Question>
void reply_to(const Question& question, const typename Question::Answer& answer) {
  send<typename Question::Answer>(question.reply_channel.get(), answer, Wait::no);
}

}  // namespace cordon::control
