#include "sandbox/inspector/request_forwarder.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/url.hpp"
#include "sandbox/inspector/encodings.hpp"

namespace cordon::inspector {
namespace {

bool names_destination(std::string_view authority, const Destination& to) {
  const auto named = Destination::parse(authority, to.port);
  return named && named->host.is_same_as(to.host) && named->port == to.port;
}

bool accepts_gzip(const http::Head& head) {
  return std::ranges::any_of(head.list("accept-encoding"), [](const std::string& coding) {
    return coding == "gzip" || (coding.starts_with("gzip;q=") && coding.find_first_of("123456789") != npos);
  });
}

}  // namespace

void RequestForwarder::refuse(const http::Failure& failure) const {
  context_.report({"http request", text_, failure.text});
  throw http::Failure(failure);
}

/// A secret and a rule belong to the name that was dialled, so every name in the request must be that one.
http::Request RequestForwarder::checked(http::Head head) const {
  const http::Failure misdirected{421, "The request must name the host that was dialled, in one Host header"};
  const std::vector<std::string_view> words = split(head.first_line, " ");
  if (words.size() == 3 && !words[1].starts_with('/') && contains(words[1], "://")) {
    const Url url = Url::parse(words[1]);
    if (!url.has_scheme(context_.terms.is_tls ? "https" : "http") ||
        !names_destination(url.host_and_port, context_.to))
      throw http::Failure(misdirected);
    head.first_line = std::string(words[0]) + (url.rest.starts_with('/') ? " " : " /") +
                      std::string(url.rest) + " " + std::string(words[2]);
  }
  http::Request request = http::Request::direct(head, context_.to);
  const auto hosts = head.values("host");
  if (hosts.empty() ? request.version != "HTTP/1.0"
                    : hosts.size() > 1 || !names_destination(hosts[0], context_.to))
    throw http::Failure(misdirected);
  if (equals_ignoring_case(request.method, "TRACK")) throw http::Failure{405, "TRACK is not forwarded"};
  // After any other upgrade, such as to h2c, more requests could follow unread.
  request.wants_upgrade = request.wants_upgrade && request.method == "GET" &&
                          head.list("upgrade") == std::vector<std::string>{"websocket"} &&
                          !head.values("sec-websocket-key").empty();
  return request;
}

std::optional<http::Request> RequestForwarder::read_request(std::string_view& input) {
  try {
    std::optional<http::Head> head = reader_->read_head(input);
    return head ? std::optional(checked(std::move(*head))) : std::nullopt;
  } catch (const http::Failure& failure) {
    refuse(failure);
  }
}

void RequestForwarder::require_allowed(const http::Request& request) const {
  if (!context_.terms.has_requests_judged) return;
  Judge question{.method = request.method, .target = request.path};
  for (const auto& [name, value] : request.head.fields) question.fields.push_back({name, value});
  if (const auto refusal = context_.judge(question)) throw http::Failure{403, "Request blocked: " + *refusal};
}

/// Changes the fields that could make the answer one that cannot be scrubbed.
void RequestForwarder::keep_response_readable(http::Request& request, SentRequest& sent) const {
  http::Head& head = request.head;
  const auto replace = [&](const std::string& name, const std::string& value) {
    std::erase_if(head.fields, [&](const auto& field) { return equals_ignoring_case(field.first, name); });
    if (!value.empty()) head.fields.emplace_back(name, value);
  };
  // Some APIs page by a Range of other units, or give an upload's offset in one.
  const auto ranges = head.values("range");
  if (ranges.size() == 1 && ranges[0].starts_with("bytes=") && is_one_of(request.method, "GET POST")) {
    sent.range = ByteRange::parse(ranges[0], context_.scrubber.longest());
    // A client that asks for several ranges must be ready to get the whole.
    replace("Range", sent.range ? sent.range->widened() : "");
  }
  if (sent.range || !head.values("accept-encoding").empty())
    replace("Accept-Encoding", !sent.range && accepts_gzip(head) ? "gzip" : "identity");
}

std::optional<SentRequest> RequestForwarder::forward_head(std::string_view& input, std::string& output) {
  std::optional<http::Request> request = read_request(input);
  if (!request) return std::nullopt;
  text_ = HttpRequest{context_.to, request->method, request->path}.text();
  require_allowed(*request);
  context_.require_origin();

  Swap swap(context_.setup.secrets, context_.terms.uses, [this](const std::string& rule) {
    context_.report({"send secret", text_, rule});
  });
  swap.in_head(*request);
  const bool is_http_1_0 = request->version == "HTTP/1.0";
  SentRequest sent{.text = text_,
                   .is_head = request->method == "HEAD",
                   .is_http_1_0 = is_http_1_0,
                   .keeps_alive = reader_->keeps_alive() && !is_http_1_0,
                   .wants_websocket = request->wants_upgrade};
  // For a request without a secret too: the host may have stored one from an earlier request.
  if (context_.scrubber.longest() > 0) keep_response_readable(*request, sent);
  head_ = request->head;
  // Not every host takes a chunked body, so a small one is collected to learn its new length.
  const bool is_collected = swap.may_change_length() && !request->chunked &&
                            request->content_length <= 4 * kMaxPiece && head_.values("expect").empty();
  is_chunked_ = request->chunked || (swap.may_change_length() && !is_collected);
  if (is_http_1_0 && is_chunked_) refuse({400, "A secret in a large body needs HTTP/1.1"});

  // An extension could compress a WebSocket's messages.
  std::string text =
      request->method + " " + request->path + " " + request->version + "\r\n" +
      http::end_to_end_fields(head_, head_, "content-length transfer-encoding sec-websocket-extensions",
                              "host range accept-encoding");
  if (head_.values("host").empty()) text += "Host: " + context_.to.text() + "\r\n";
  if (sent.wants_websocket) {
    text += "Upgrade: websocket\r\nConnection: Upgrade\r\n";
  } else if (!sent.keeps_alive) {
    text += "Connection: close\r\n";
  }
  if (is_collected) {
    unsent_head_ = std::move(text);
  } else if (is_chunked_) {
    output += text + "Transfer-Encoding: chunked\r\n\r\n";
  } else {
    output += text + (reader_->content_length() ? length_field(request->content_length) : "") + "\r\n";
  }
  swap_.emplace(std::move(swap));
  is_done_ = reader_->is_done();
  return sent;
}

bool RequestForwarder::forward_body(std::string_view& input, std::string& output) {
  std::optional<std::string_view> piece;
  try {
    piece = reader_->read_body(input, kMaxPiece);
  } catch (const http::Failure& failure) {
    refuse(failure);
  }
  if (!piece || !swap_) return false;
  is_done_ = reader_->is_done();
  append_body(unsent_head_.empty() ? output : collected_body_, swap_->in_body(*piece, is_done_), is_chunked_);
  if (is_done_ && !unsent_head_.empty())
    output += unsent_head_ + length_field(collected_body_.size()) + "\r\n" + collected_body_;
  if (is_done_ && is_chunked_) output += "0\r\n" + http::trailer_section(reader_->trailers, head_);
  return true;
}

}  // namespace cordon::inspector
