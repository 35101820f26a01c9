#include "base/channel.hpp"

#include <sys/socket.h>

#include <array>

#include "base/error.hpp"

namespace cordon::control {
namespace {

constexpr size_t kMaxFds = 8;

struct alignas(cmsghdr) Ancillary {
  std::array<char, CMSG_SPACE(kMaxFds * sizeof(int))> bytes{};
};

std::vector<Fd> descriptors_in(msghdr& header) {
  std::vector<Fd> fds;
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= part->cmsg_len; at += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(part) + at, sizeof number);
      fds.emplace_back(number);
    }
  }
  return fds;
}

}  // namespace

std::pair<Fd, Fd> make_channel() {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

bool send_packet(int channel, std::string_view bytes, const std::vector<int>& fds, Wait wait) {
  if (fds.size() > kMaxFds) return false;
  iovec body{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr header{};
  header.msg_iov = &body;
  header.msg_iovlen = 1;
  Ancillary ancillary;
  if (!fds.empty()) {
    const size_t size = fds.size() * sizeof(int);
    header.msg_control = &ancillary;
    header.msg_controllen = CMSG_SPACE(size);
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(size);
    std::memcpy(CMSG_DATA(rights), fds.data(), size);
  }
  const int flags = MSG_NOSIGNAL | (wait == Wait::yes ? 0 : MSG_DONTWAIT);
  return TEMP_FAILURE_RETRY(sendmsg(channel, &header, flags)) >= 0;
}

Packet receive_packet(int channel, Wait wait) {
  std::array<char, kMaxPacket> buffer;
  iovec body{buffer.data(), buffer.size()};
  Ancillary ancillary;
  msghdr header{};
  header.msg_iov = &body;
  header.msg_iovlen = 1;
  header.msg_control = &ancillary;
  header.msg_controllen = sizeof ancillary;
  const int flags = MSG_CMSG_CLOEXEC | (wait == Wait::yes ? 0 : MSG_DONTWAIT);
  ssize_t size = recvmsg(channel, &header, flags);
  // This error says that the other end closed with a message unread. What it sent before is still queued.
  if (size < 0 && errno == ECONNRESET) size = recvmsg(channel, &header, flags);
  if (size < 0)
    return {errno == EAGAIN || errno == EINTR ? Packet::Status::try_again : Packet::Status::closed};

  std::vector<Fd> fds = descriptors_in(header);
  if (size == 0) return {Packet::Status::closed};
  if ((header.msg_flags & MSG_TRUNC) != 0) throw ProtocolError("it is too large");
  // A question is dropped whole, which its asker sees as a closed reply channel.
  if ((header.msg_flags & MSG_CTRUNC) != 0) return {Packet::Status::try_again};
  return {Packet::Status::received, {buffer.data(), static_cast<size_t>(size)}, std::move(fds)};
}

bool send_in_pieces(int channel, std::string_view bytes) {
  bool is_sent = send<size_t>(channel, bytes.size());
  for (size_t at = 0; is_sent && at < bytes.size(); at += kMaxPacket)
    is_sent = send_packet(channel, bytes.substr(at, kMaxPacket), {}, Wait::yes);
  return is_sent;
}

std::string receive_in_pieces(int channel) {
  const std::optional<size_t> size = receive<size_t>(channel);
  std::string bytes;
  bytes.reserve(size.value_or(0));
  while (size && bytes.size() < *size) {
    const Packet piece = receive_packet(channel, Wait::yes);
    if (piece.status == Packet::Status::closed) break;
    bytes += piece.bytes;
  }
  if (bytes.size() != size) throw Error("the control channel closed in the middle of a message");
  return bytes;
}

}  // namespace cordon::control
