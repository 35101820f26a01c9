#include "sandbox/wire/dns.hpp"

#include "base/text.hpp"
#include "sandbox/wire/bytes.hpp"

namespace cordon::dns {
namespace {

constexpr size_t kHeaderSize = 12;
constexpr size_t kMaxDatagram = 512;
constexpr unsigned kInternet = 1;
constexpr unsigned kRecursionDesired = 0x0100;
constexpr unsigned kReplyFlags = 0x8080 | kRecursionDesired;

std::string header(unsigned id, unsigned flags, unsigned answers) {
  return big_endian(id, 2) + big_endian(flags, 2) + big_endian(1, 2) + big_endian(answers, 2) +
         big_endian(0, 4);
}

}  // namespace

std::optional<Query> parse_query(std::string_view packet) {
  ByteReader reader(packet);
  Query query;
  query.id = static_cast<std::uint16_t>(reader.number(2));
  const bool is_plain_query = (reader.number(2) & 0xf800) == 0;
  if (!is_plain_query || reader.number(2) != 1) return std::nullopt;
  reader.take(6);
  std::string name;
  bool is_host = true;
  for (std::string_view label = reader.counted(1); !label.empty(); label = reader.counted(1)) {
    if (label.size() > 63 || name.size() > 255) return std::nullopt;
    for (const char c : label) is_host = is_host && c != '.' && (c & 0x80) == 0;
    name.append(label).append(".");
  }
  query.type = static_cast<std::uint16_t>(reader.number(2));
  if (reader.number(2) != kInternet || !reader.ok()) return std::nullopt;
  if (is_host) query.name = Host::parse(name);
  query.question = packet.substr(kHeaderSize, packet.size() - kHeaderSize - reader.rest().size());
  return query;
}

std::string make_reply(const Query& query, Code code, const std::optional<Address>& address) {
  constexpr unsigned kNameOfQuestion = 0xc000 | kHeaderSize;
  constexpr unsigned kSecondsToLive = 60;
  std::string reply =
      header(query.id, kReplyFlags | static_cast<unsigned>(code), address ? 1 : 0) + query.question;
  if (!address) return reply;
  return reply + big_endian(kNameOfQuestion, 2) + big_endian(kA, 2) + big_endian(kInternet, 2) +
         big_endian(kSecondsToLive, 4) + big_endian(4, 2) + big_endian(address->v4(), 4);
}

std::string make_query(const Host& name, std::uint16_t type, std::uint16_t id) {
  std::string query = header(id, kRecursionDesired, 0);
  for (const std::string_view label : split(name.text(), "."))
    query.append(big_endian(label.size(), 1)).append(label);
  return query + big_endian(0, 1) + big_endian(type, 2) + big_endian(kInternet, 2);
}

std::string adopt_reply(const Query& query, std::string reply) {
  const size_t size = query.question.size();
  if (reply.size() < kHeaderSize + size ||
      !equals_ignoring_case(reply.substr(kHeaderSize, size), query.question)) {
    return make_reply(query, Code::server_failure);
  }
  reply.replace(0, 2, big_endian(query.id, 2));
  reply.replace(kHeaderSize, size, query.question);  // Some clients vary the letter case, and check it.
  return reply;
}

std::string fit_datagram(const Query& query, std::string reply) {
  constexpr unsigned kTruncated = 0x0200;
  if (reply.size() <= kMaxDatagram) return reply;
  return header(query.id, kReplyFlags | kTruncated, 0) + query.question;
}

}  // namespace cordon::dns
