#include "sandbox/inspector/response_forwarder.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "sandbox/inspector/encodings.hpp"

namespace cordon::inspector {
namespace {

constexpr int kSwitchingProtocols = 101;
constexpr int kPartialContent = 206;

}  // namespace

ResponseForwarder::ResponseForwarder(const Context& context, SentRequest request)
    : context_(context),
      request_(std::move(request)),
      on_found_([this](const MaskedSecret& secret) {
        if (!reported_.insert(&secret).second) return;
        context_.report({"receive secret", request_.text,
                         "the answer held the secret " + secret.name + ", so it has the placeholder there"});
      }),
      body_(context.scrubber, on_found_),
      websocket_(context.scrubber, on_found_) {
  expect_head();
}

void ResponseForwarder::expect_head() {
  using enum MessageReader::Kind;
  reader_ = MessageReader::make(request_.is_head ? response_to_head : response);
}

void ResponseForwarder::refuse(const std::string& rule) const {
  context_.report({"http response", request_.text, rule});
  throw http::Failure{502, "Response blocked: " + rule};
}

std::string ResponseForwarder::scrubbed(std::string text) {
  context_.scrubber.scrub(text, on_found_);
  return text;
}

void ResponseForwarder::strip_fields(http::Head& section) const {
  std::erase_if(section.fields, [this](const auto& field) {
    return std::ranges::any_of(context_.setup.stripped_response_fields, [&](const std::string& name) {
      return http::folded_name(name) == http::folded_name(field.first);
    });
  });
}

bool ResponseForwarder::step(std::string_view& input, bool has_ended, std::string& output) {
  if (state_ == State::websocket) return websocket_.step(input, output);
  if (state_ == State::body) return forward_body(input, has_ended, output);
  std::optional<http::Head> head;
  try {
    head = reader_->read_head(input);
  } catch (const http::Failure& failure) {
    refuse(failure.text);
  }
  if (!head) return false;
  head_ = std::move(*head);
  if (head_.status() < 100) throw http::Failure{502, "The response has no valid status"};
  head_.status() < 200 ? forward_interim(output) : forward_final(output);
  return true;
}

void ResponseForwarder::forward_interim(std::string& output) {
  if (head_.status() == kSwitchingProtocols) {
    if (!request_.wants_websocket || head_.list("upgrade") != std::vector<std::string>{"websocket"})
      refuse("the host switched to a protocol that cannot be read");
    state_ = State::websocket;
  }
  strip_fields(head_);
  if (!request_.is_http_1_0) output += scrubbed(http::interim_response(head_));
  expect_head();
}

void ResponseForwarder::choose_decoding() {
  const auto transfer_codings = head_.list("transfer-encoding");
  if (!transfer_codings.empty() && transfer_codings != std::vector<std::string>{"chunked"})
    refuse("the answer has a transfer coding other than chunked");
  const bool is_partial = head_.status() == kPartialContent;
  const auto ranges = head_.values("content-range");
  if (is_partial && request_.range) {
    window_ = request_.range->window_in(ranges.size() == 1 ? ranges[0] : "");
  } else if (is_partial && context_.scrubber.longest() > 0 &&
             (ranges.size() != 1 || contains(to_lower(ranges[0]), "bytes"))) {
    refuse(
        "the answer is a range of bytes, which could hold a part of the secret; only a GET or POST may ask "
        "for one");
  }
  std::vector<std::string> codings = head_.list("content-encoding");
  // Some hosts put a character set here.
  std::erase_if(codings, [](const std::string& coding) {
    return is_one_of(coding, "identity none binary utf-8 utf8");
  });
  if (codings.empty() || context_.scrubber.longest() == 0) return;
  // The coding's name is left out, because the host's text could hold the secret.
  if (codings.size() > 1 || !Recoder::knows(codings[0]) || is_partial)
    refuse(
        "the answer has a Content-Encoding that was not asked for, so it cannot be searched for the secret");
  recoder_.emplace(codings[0]);
}

void ResponseForwarder::forward_final(std::string& output) {
  const bool has_body = !reader_->is_done();
  if (has_body) choose_decoding();
  const bool has_length = window_ || (!recoder_ && reader_->content_length());
  const std::uint64_t length = window_ ? window_->size : reader_->content_length().value_or(0);
  // A body that only the end of the stream ends stays so.
  is_chunked_ = has_body && !has_length && !request_.is_http_1_0 && !reader_->needs_end_of_stream();
  keeps_alive_ = request_.keeps_alive && reader_->keeps_alive();

  strip_fields(head_);
  const std::string dropped =
      std::string("content-length transfer-encoding") + (window_ ? " content-range" : "");
  output += scrubbed("HTTP/1.1" + head_.first_line.substr(head_.first_line.find(' ')) + "\r\n" +
                     http::end_to_end_fields(head_, head_, dropped, "content-encoding") +
                     (window_ ? "Content-Range: " + window_->content_range + "\r\n" : ""));
  if (has_length) output += length_field(length);
  if (is_chunked_) output += "Transfer-Encoding: chunked\r\n";
  // Clients learn from this field when the host will close an idle connection.
  const auto idle_limits = head_.values("keep-alive");
  if (keeps_alive_ && idle_limits.size() == 1)
    output += scrubbed("Connection: keep-alive\r\nKeep-Alive: " + std::string(idle_limits[0]) + "\r\n");
  output += keeps_alive_ ? "\r\n" : "Connection: close\r\n\r\n";
  state_ = has_body ? State::body : State::done;
}

bool ResponseForwarder::forward_body(std::string_view& input, bool has_ended, std::string& output) {
  const bool ends_with_stream = has_ended && input.empty() && reader_->needs_end_of_stream();
  const auto read =
      ends_with_stream ? "" : reader_->read_body(input, recoder_ ? Recoder::kMaxInput : kMaxPiece);
  if (!read) return false;
  const bool is_last = ends_with_stream || reader_->is_done();
  std::string_view piece = *read;
  std::string recoded;
  if (recoder_) {
    recoded = recoder_->encode(body_.add(recoder_->decode(piece, is_last), is_last), is_last);
    piece = recoded;
  } else {
    piece = body_.add(piece, is_last);
  }
  append_body(output, window_ ? window_->cut(piece) : piece, is_chunked_);
  if (!is_last) return true;
  if (window_ && window_->size > 0)
    throw http::Failure{502, "The response is shorter than its Content-Range"};
  strip_fields(reader_->trailers);
  if (is_chunked_) output += "0\r\n" + scrubbed(http::trailer_section(reader_->trailers, head_));
  state_ = State::done;
  return true;
}

}  // namespace cordon::inspector
