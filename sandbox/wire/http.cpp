#include "sandbox/wire/http.hpp"

#include <algorithm>
#include <array>

#include "base/base64.hpp"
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

std::string authorization(const ProxyServer& proxy) {
  if (proxy.user.empty() && proxy.password.empty()) return {};
  return "Proxy-Authorization: Basic " + base64_encoded(proxy.user + ":" + proxy.password) + "\r\n";
}

void read_framing(Request& request) {
  const auto codings = request.head.values("transfer-encoding");
  const auto lengths = request.head.values("content-length");
  if (codings.size() + lengths.size() > 1) reject("The request gives its length more than once");
  request.chunked = !codings.empty();
  if (request.chunked) {
    const auto list = request.head.list("transfer-encoding");
    if (list.empty() || list.back() != "chunked" || request.version != "HTTP/1.1")
      reject("Only the chunked transfer coding of HTTP/1.1 is supported");
    if (!equals_ignoring_case(codings[0], "chunked"))
      throw Failure{501, "No transfer coding but chunked is supported"};
  }
  const auto length = lengths.empty() ? 0 : parse_unsigned(lengths[0]);
  if (!length) reject("Content-Length is not a number");
  request.content_length = *length;
  request.wants_upgrade = !request.head.values("upgrade").empty() && request.version == "HTTP/1.1" &&
                          !request.chunked && *length == 0;
}

/// RFC 9110, section 7.6.2.
void count_hop(Request& request) {
  for (auto& [name, value] : request.head.fields) {
    if (request.method != "OPTIONS" || !equals_ignoring_case(name, "max-forwards")) continue;
    const auto hops = parse_unsigned(value);
    if (hops == 0U) throw Failure{405, "The request ends at this proxy, which has no options"};
    if (hops) value = std::to_string(*hops - 1);
  }
}

/// `direct` is where the client has connected, if it does not know of a proxy.
Request parse_request(const Head& head, const std::optional<Destination>& direct) {
  const auto words = split(head.first_line, " ");
  if (words.size() != 3 || !is_token(words[0]) || (words[2] != "HTTP/1.1" && words[2] != "HTTP/1.0") ||
      std::any_of(words[1].begin(), words[1].end(),
                  [](char c) { return static_cast<unsigned char>(c) < ' '; })) {
    reject("The request line is malformed");
  }
  const std::string_view method = words[0];
  const std::string_view target = words[1];
  // A parent proxy could echo the request, with its own password in it.
  if (equals_ignoring_case(method, "TRACE")) throw Failure{405, "TRACE is not forwarded"};
  // Some proxies ignore a method's letter case, and would open a tunnel.
  if (equals_ignoring_case(method, "CONNECT") && (direct || method != "CONNECT"))
    throw Failure{405, std::string(method) + " is not forwarded"};
  std::optional<Destination> to = direct;
  std::string path;
  if (method == "CONNECT") {
    to = Destination::parse(target);
  } else if (direct && (target.starts_with('/') || (target == "*" && method == "OPTIONS"))) {
    path = target;
  } else {
    Url url = Url::parse(target);
    if (url.has_scheme("https")) {
      reject(
          "An https:// request must use CONNECT; it is never sent in clear text. If this program cannot, "
          "set network.proxyVariables to false");
    }
    if (!url.has_scheme("http")) reject("A proxy request needs an absolute http:// URL");
    if (url.host_and_port.ends_with(':')) url.host_and_port.remove_suffix(1);
    if (!direct) to = Destination::parse(url.host_and_port, 80);
    const bool is_about_server = method == "OPTIONS" && url.rest.empty();
    path = is_about_server ? "*" : std::string(url.rest.starts_with('/') ? "" : "/").append(url.rest);
  }
  if (!to) reject("The request names no valid host and port");
  Request request{head, std::string(method), std::string(words[2]), *to, path.substr(0, path.find('#'))};
  read_framing(request);
  count_hop(request);
  return request;
}

Head parse_request_head(std::string_view text) {
  while (text.starts_with(kLineEnd)) text.remove_prefix(kLineEnd.size());
  return Head::parse(text);
}

std::string_view reason_for(int status) {
  constexpr std::array<std::pair<int, std::string_view>, 10> kReasons{
      {{403, "Forbidden"},
       {405, "Method Not Allowed"},
       {408, "Request Timeout"},
       {416, "Range Not Satisfiable"},
       {421, "Misdirected Request"},
       {431, "Request Header Fields Too Large"},
       {501, "Not Implemented"},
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

Head Head::parse_response(std::string_view text) {
  std::string mended;
  for (size_t end = text.find(kLineEnd); end != 0 && end != npos; end = text.find(kLineEnd)) {
    const std::string_view line = text.substr(0, end);
    text.remove_prefix(end + kLineEnd.size());
    if (mended.empty()) {
      mended = line;
    } else if (line[0] == ' ' || line[0] == '\t') {
      mended.append(" ").append(trim(line));
    } else {
      const std::string_view name = line.substr(0, line.find(':'));
      mended.append(kLineEnd).append(trim(name)).append(line.substr(name.size()));
    }
  }
  return parse(mended + "\r\n\r\n");
}

std::vector<std::string_view> Head::values(std::string_view name) const {
  std::vector<std::string_view> found;
  for (const auto& field : fields) {
    if (equals_ignoring_case(field.first, name)) found.emplace_back(field.second);
  }
  return found;
}

std::vector<std::string> Head::list(std::string_view name) const {
  std::vector<std::string> elements;
  for (const std::string_view value : values(name)) {
    for (const std::string_view element : split(value, ", \t")) elements.push_back(to_lower(element));
  }
  return elements;
}

std::string folded_name(std::string_view field_name) {
  return replace_all(replace_all(to_lower(field_name), "_", "-"), ".", "-");
}

std::string end_to_end_fields(const Head& section, const Head& head, std::string_view dropped,
                              std::string_view kept) {
  std::vector<std::string> options = head.list("connection");
  std::ranges::sort(options);
  std::string text;
  for (const auto& field : section.fields) {
    const std::string name = to_lower(field.first);
    const bool for_this_hop = is_one_of(name, "connection keep-alive te upgrade") ||
                              name.starts_with("proxy-") || std::ranges::binary_search(options, name);
    // Without its framing, the next hop would read the body as another message.
    const bool stays = is_one_of(name, "content-length transfer-encoding") || is_one_of(name, kept);
    if ((for_this_hop && !stays) || is_one_of(name, dropped)) continue;
    text.append(field.first).append(": ").append(field.second).append(kLineEnd);
  }
  return text;
}

int Head::status() const {
  const auto words = split(first_line, " ");
  if (words.size() < 2 || !words[0].starts_with("HTTP/1.") || words[1].size() != 3) return 0;
  return static_cast<int>(parse_unsigned(words[1]).value_or(0));
}

Request Request::parse(std::string_view text) {
  return parse_request(parse_request_head(text), std::nullopt);
}

Request Request::parse_direct(std::string_view text, const Destination& to) {
  return parse_request(parse_request_head(text), to);
}

Request Request::direct(const Head& head, const Destination& to) {
  return parse_request(head, to);
}

std::string Request::forwarded(const std::optional<ProxyServer>& next_proxy) const {
  std::string host = to.text();
  if (to.port == 80) host.erase(host.rfind(':'));
  const std::string target = !next_proxy ? path : "http://" + host + (path == "*" ? "" : path);
  // After an upgrade the two ends talk directly, so its settings are theirs.
  const std::string_view kept = wants_upgrade ? "upgrade http2-settings" : "";
  const char* options = !wants_upgrade                          ? "close"
                        : head.values("http2-settings").empty() ? "Upgrade"
                                                                : "Upgrade, HTTP2-Settings";
  // The Host field is replaced, so that the origin serves the name that was checked.
  return method + " " + target + " " + version + "\r\nHost: " + host + "\r\n" +
         end_to_end_fields(head, head, "host", kept) + (next_proxy ? authorization(*next_proxy) : "") +
         "Connection: " + options + "\r\n\r\n";
}

std::string Request::forwarded_trailers(std::string_view lines) const {
  return trailer_section(Head::parse("trailers\r\n" + std::string(lines)), head);
}

std::string trailer_section(const Head& trailers, const Head& head) {
  return end_to_end_fields(trailers, head, "host content-length transfer-encoding trailer", "") + "\r\n";
}

std::optional<bool> starts_with_request(std::string_view stream) {
  stream.remove_prefix(std::min(stream.find_first_not_of(kLineEnd), stream.size()));
  const std::string_view line = stream.substr(0, stream.find_first_of(kLineEnd));
  if (line.size() < stream.size()) return line.ends_with(" HTTP/1.1") || line.ends_with(" HTTP/1.0");
  const std::string_view method = line.substr(0, line.find(' '));
  return line.empty() || is_token(method) ? std::nullopt : std::optional(false);
}

std::string closing_response(const Head& head) {
  // RFC 9112, section 6.3: a transfer coding overrides a length, and lengths that disagree are an error.
  const bool has_coding = !head.values("transfer-encoding").empty();
  const auto lengths = has_coding ? std::vector<std::string>() : head.list("content-length");
  for (const std::string& length : lengths) {
    if (!parse_unsigned(length) || parse_unsigned(length) != parse_unsigned(lengths[0]))
      throw Failure{502, "The response's Content-Length is not one number"};
  }
  return head.first_line + "\r\n" + end_to_end_fields(head, head, "content-length", "") +
         (lengths.empty() ? "" : "Content-Length: " + lengths[0] + "\r\n") + "Connection: close\r\n\r\n";
}

std::string interim_response(const Head& head) {
  const bool upgrades = head.status() == 101;
  return head.first_line + "\r\n" + end_to_end_fields(head, head, "", upgrades ? "upgrade" : "") +
         (upgrades ? "Connection: Upgrade\r\n\r\n" : "\r\n");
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
  const std::string_view digits = line.substr(0, line.find(';'));
  const auto size = parse_unsigned(digits.substr(0, digits.find_last_not_of(" \t") + 1), 16);
  if (!size || line.find_first_of(kLineEnd) != npos) reject("A chunk's size is malformed");
  return *size;
}

}  // namespace cordon::http
