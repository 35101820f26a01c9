#include "sandbox/linux/init/control.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/error.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxText = 8192;
constexpr size_t kMaxTexts = 4;
constexpr size_t kMaxFds = 8;

struct Header {
  std::int64_t number;
  std::uint32_t type;
  std::uint32_t text_count;
  std::array<std::uint32_t, kMaxTexts> lengths;
};

struct alignas(cmsghdr) Ancillary {
  std::array<char, CMSG_SPACE(kMaxFds * sizeof(int))> bytes{};
};

}  // namespace

std::pair<Fd, Fd> make_channel() {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

bool send_message(int channel, const Message& message) {
  Header header{message.number,
                static_cast<std::uint32_t>(message.type),
                static_cast<std::uint32_t>(message.texts.size()),
                {}};
  std::vector<iovec> parts{{&header, sizeof header}};
  for (size_t i = 0; i < message.texts.size(); ++i) {
    header.lengths.at(i) = static_cast<std::uint32_t>(std::min(message.texts[i].size(), kMaxText));
    parts.push_back({const_cast<char*>(message.texts[i].data()), header.lengths[i]});
  }
  msghdr packet{};
  packet.msg_iov = parts.data();
  packet.msg_iovlen = parts.size();
  Ancillary ancillary;
  if (!message.fds.empty()) {
    std::array<int, kMaxFds> numbers{};
    for (size_t i = 0; i < message.fds.size(); ++i) numbers.at(i) = message.fds[i].get();
    const size_t size = message.fds.size() * sizeof(int);
    packet.msg_control = &ancillary;
    packet.msg_controllen = CMSG_SPACE(size);
    cmsghdr* rights = CMSG_FIRSTHDR(&packet);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(size);
    std::memcpy(CMSG_DATA(rights), numbers.data(), size);
  }
  return TEMP_FAILURE_RETRY(sendmsg(channel, &packet, MSG_NOSIGNAL)) >= 0;
}

std::optional<Message> receive_message(int channel, bool wait) {
  Header header{};
  std::array<char, kMaxTexts * kMaxText> body;
  std::array<iovec, 2> parts{{{&header, sizeof header}, {body.data(), body.size()}}};
  Ancillary ancillary;
  msghdr packet{nullptr, 0, parts.data(), parts.size(), &ancillary, sizeof ancillary, 0};
  const ssize_t size = recvmsg(channel, &packet, MSG_CMSG_CLOEXEC | (wait ? 0 : MSG_DONTWAIT));
  if (size == 0) errno = 0;
  if (size <= 0) return std::nullopt;

  Message message{static_cast<Message::Type>(header.type), header.number};
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    std::array<int, kMaxFds> numbers{};
    const size_t bytes = rights->cmsg_len - CMSG_LEN(0);
    std::memcpy(numbers.data(), CMSG_DATA(rights), bytes);
    for (size_t i = 0; i < bytes / sizeof(int); ++i) message.fds.emplace_back(numbers[i]);
  }
  std::string_view rest(body.data(), std::max(static_cast<size_t>(size), sizeof header) - sizeof header);
  for (size_t i = 0; i < std::min<size_t>(header.text_count, kMaxTexts); ++i) {
    rest.remove_prefix(message.texts.emplace_back(rest.substr(0, header.lengths[i])).size());
  }
  return message;
}

Fd ask(int channel, Message question) {
  auto [ours, theirs] = make_channel();
  question.fds.push_back(std::move(theirs));
  send_message(channel, question);
  return std::move(ours);
}

void answer(const Message& question, std::int64_t number, Fd fd) {
  if (question.fds.empty()) return;
  Message reply{Message::Type::answer, number};
  if (fd) reply.fds.push_back(std::move(fd));
  send_message(question.fds.front().get(), reply);
}

Message to_message(const Violation& violation) {
  return {Message::Type::violation,
          static_cast<int>(violation.kind) << 8 | static_cast<int>(violation.grant),
          {violation.operation, violation.target, violation.rule}};
}

Violation to_violation(const Message& message) {
  return {static_cast<ViolationKind>(message.number >> 8), message.texts.at(0), message.texts.at(1),
          message.texts.at(2), static_cast<Grant>(message.number & 0xff)};
}

}  // namespace cordon
