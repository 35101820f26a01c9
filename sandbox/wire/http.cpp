#include "sandbox/wire/http.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/url.hpp"

namespace cordon::http {
namespace {

constexpr std::string_view kLineEnd = "\r\n";

[[noreturn]] void reject(const std::string& text) {
  throw Failure{400, text};
}

bool is_token(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) {
    return c > ' ' && c < 0x7f && std::string_view("\"(),/:;<=>?@[\\]{}").find(c) == npos;
  });
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - at);
    unsigned group = 0;
    for (size_t i = 0; i < 3; ++i)
      group = group << 8 | (i < count ? static_cast<unsigned char>(bytes[at + i]) : 0U);
    for (size_t i = 0; i < 4; ++i) text += i <= count ? kDigits[group >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string authorization(const ProxyServer& proxy) {
  if (proxy.user.empty() && proxy.password.empty()) return {};
  return "Proxy-Authorization: Basic " + base64(proxy.user + ":" + proxy.password) + "\r\n";
}

std::string fields_without(const Head& head, std::initializer_list<std::string_view> dropped) {
  std::string text;
  for (const auto& field : head.fields) {
    const std::string name = to_lower(field.first);
    const bool for_this_hop = name == "connection" || name == "keep-alive" || name.starts_with("proxy-");
    if (for_this_hop || std::find(dropped.begin(), dropped.end(), name) != dropped.end()) continue;
    text.append(field.first).append(": ").append(field.second).append(kLineEnd);
  }
  return text;
}

void read_framing(Request& request) {
  const auto codings = request.head.values("transfer-encoding");
  const auto lengths = request.head.values("content-length");
  if (codings.size() + lengths.size() > 1) reject("The request gives its length more than once");
  request.chunked = !codings.empty();
  if (request.chunked && (!equals_ignoring_case(codings[0], "chunked") || request.version != "HTTP/1.1")) {
    reject("Only the chunked transfer coding of HTTP/1.1 is supported");
  }
  const auto length = lengths.empty() ? 0 : parse_unsigned(lengths[0]);
  if (!length) reject("Content-Length is not a number");
  request.content_length = *length;
  request.wants_upgrade = !request.head.values("upgrade").empty() && !request.chunked && *length == 0;
}

std::string_view reason_for(int status) {
  constexpr std::array<std::pair<int, std::string_view>, 7> kReasons{
      {{403, "Forbidden"},
       {405, "Method Not Allowed"},
       {408, "Request Timeout"},
       {431, "Request Header Fields Too Large"},
       {502, "Bad Gateway"},
       {503, "Service Unavailable"},
       {504, "Gateway Timeout"}}};
  const auto* found =
      std::find_if(kReasons.begin(), kReasons.end(), [&](const auto& row) { return row.first == status; });
  return found == kReasons.end() ? "Bad Request" : found->second;
}

}  // namespace

Head Head::parse(std::string_view text) {
  Head head;
  for (size_t end = text.find(kLineEnd); end != 0 && end != npos; end = text.find(kLineEnd)) {
    const std::string_view line = text.substr(0, end);
    text.remove_prefix(end + kLineEnd.size());
    if (line.find_first_of(std::string_view("\r\n\0", 3)) != npos)
      reject("A header line holds a control character");
    if (head.first_line.empty()) {
      head.first_line = line;
      continue;
    }
    const size_t colon = line.find(':');
    if (colon == npos || !is_token(line.substr(0, colon))) reject("A header line is malformed");
    head.fields.emplace_back(line.substr(0, colon), trim(line.substr(colon + 1)));
  }
  return head;
}

std::vector<std::string_view> Head::values(std::string_view name) const {
  std::vector<std::string_view> found;
  for (const auto& field : fields) {
    if (equals_ignoring_case(field.first, name)) found.emplace_back(field.second);
  }
  return found;
}

int Head::status() const {
  const auto words = split(first_line, " ");
  if (words.size() < 2 || !words[0].starts_with("HTTP/1.") || words[1].size() != 3) return 0;
  return static_cast<int>(parse_unsigned(words[1]).value_or(0));
}

Request Request::parse(std::string_view text) {
  const Head head = Head::parse(text);
  const auto words = split(head.first_line, " ");
  if (words.size() != 3 || !is_token(words[0]) || (words[2] != "HTTP/1.1" && words[2] != "HTTP/1.0") ||
      std::any_of(words[1].begin(), words[1].end(),
                  [](char c) { return static_cast<unsigned char>(c) < ' '; })) {
    reject("The request line is malformed");
  }
  // A parent proxy could echo the request, with its own password in it.
  if (equals_ignoring_case(words[0], "TRACE")) throw Failure{405, "TRACE is not forwarded"};
  std::optional<Destination> to;
  std::string path;
  if (words[0] == "CONNECT") {
    to = Destination::parse(words[1]);
  } else {
    const Url url = Url::parse(words[1]);
    if (url.has_scheme("https")) {
      reject(
          "An https:// request must use CONNECT; it is never sent in clear text. If this program cannot, "
          "set network.proxyVariables to false");
    }
    if (!url.has_scheme("http")) reject("A proxy request needs an absolute http:// URL");
    to = Destination::parse(url.host_and_port, 80);
    path = std::string(url.rest.starts_with('/') ? "" : "/").append(url.rest);
  }
  if (!to) reject("The request names no valid host and port");
  Request request{head, std::string(words[0]), std::string(words[2]), *to, path};
  read_framing(request);
  return request;
}

std::string Request::forwarded(const std::optional<ProxyServer>& next_proxy) const {
  std::string host = to.text();
  if (to.port == 80) host.erase(host.rfind(':'));
  // The Host field is replaced, so that the origin serves the name that was checked.
  return method + " " + (next_proxy ? "http://" + host : "") + path + " " + version + "\r\nHost: " + host +
         "\r\n" +
         (wants_upgrade ? fields_without(head, {"host", "max-forwards"})
                        : fields_without(head, {"host", "max-forwards", "upgrade"})) +
         (next_proxy ? authorization(*next_proxy) : "") +
         (wants_upgrade ? "Connection: Upgrade" : "Connection: close") + "\r\n\r\n";
}

std::string closing_response(const Head& head) {
  return head.first_line + "\r\n" + fields_without(head, {}) + "Connection: close\r\n\r\n";
}

std::string failure_response(const Failure& failure) {
  return "HTTP/1.1 " + std::to_string(failure.status) + " " + std::string(reason_for(failure.status)) +
         "\r\nContent-Type: text/plain\r\n" +
         (failure.status == 403 ? "X-Proxy-Error: blocked-by-allowlist\r\n" : "") +
         "Content-Length: " + std::to_string(failure.text.size()) + "\r\nConnection: close\r\n\r\n" +
         failure.text;
}

std::string connect_request(const Destination& to, const ProxyServer& proxy) {
  return "CONNECT " + to.text() + " HTTP/1.1\r\nHost: " + to.text() + "\r\n" + authorization(proxy) + "\r\n";
}

std::uint64_t parse_chunk_size(std::string_view line) {
  const auto size = parse_unsigned(line.substr(0, line.find(';')), 16);
  if (!size) reject("A chunk's size is malformed");
  return *size;
}

}  // namespace cordon::http
