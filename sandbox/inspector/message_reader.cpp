#include "sandbox/inspector/message_reader.hpp"

#include <boost/beast/http/basic_parser.hpp>

#include "base/text.hpp"

namespace cordon::inspector {
namespace {

namespace beast = boost::beast;

constexpr size_t kMaxHead = size_t{64} << 10;

template <bool kIsRequest>
class BeastReader : public MessageReader, private beast::http::basic_parser<kIsRequest> {
  using Parser = beast::http::basic_parser<kIsRequest>;
  using Text = beast::string_view;
  using Code = beast::error_code;

 public:
  explicit BeastReader(bool has_no_body) {
    Parser::header_limit(kMaxHead + 1);
    Parser::body_limit(UINT64_MAX);
    Parser::skip(has_no_body);
  }

  std::optional<http::Head> read_head(std::string_view& input) override {
    // Empty lines may come first (RFC 9112, section 2.2).
    while (input.starts_with("\r\n")) input.remove_prefix(2);
    const size_t end = input.substr(0, kMaxHead).find("\r\n\r\n");
    if (end == npos && input.size() >= kMaxHead) fail(431, "its header is over 64 KiB");
    if (end == npos && contains(input, "\n\n")) fail(400, "its lines must end in CRLF");
    if (end == npos) return std::nullopt;
    std::string whole(input.substr(0, end + 4));
    input.remove_prefix(whole.size());
    // Clients take a status line without the space before its reason, and Beast does not.
    constexpr size_t kBareStatusLine = std::string_view("HTTP/1.1 200").size();
    if (!kIsRequest && whole.find('\r') == kBareStatusLine) whole.insert(kBareStatusLine, " ");
    std::string_view head = whole;
    if (!feed(head) || !head.empty() || !Parser::is_header_done()) fail(400, "its header is malformed");
    return std::move(head_);
  }

  std::optional<std::string_view> read_body(std::string_view& input, size_t most) override {
    piece_ = {};
    most_ = most;
    // Beast 1.74 fails an assertion on a part of "0\r\n\r\n" at the very start.
    const size_t least = Parser::chunked() && !has_chunk_ ? 5 : 1;
    if (Parser::is_done() || (input.size() >= least && feed(input))) return piece_;
    if (input.size() > kMaxHead) fail(431, "a chunk's size or its trailers are over 64 KiB");
    return std::nullopt;
  }

  bool is_done() const override { return Parser::is_done(); }
  bool needs_end_of_stream() const override { return Parser::need_eof(); }
  bool keeps_alive() const override { return Parser::keep_alive(); }
  std::optional<std::uint64_t> content_length() const override {
    const auto length = Parser::content_length();
    return length ? std::optional(*length) : std::nullopt;
  }

 private:
  [[noreturn]] static void fail(int status, const std::string& problem) {
    if (kIsRequest) throw http::Failure{status, "The request cannot be read: " + problem};
    throw http::Failure{502, "The response cannot be read: " + problem};
  }

  /// False if it needs more input.
  bool feed(std::string_view& input) {
    Code error;
    input.remove_prefix(Parser::put(boost::asio::const_buffer(input.data(), input.size()), error));
    if (error && error != beast::http::error::need_more) fail(400, error.message());
    return !error;
  }

  static std::string version_text(int version) { return version == 10 ? "HTTP/1.0" : "HTTP/1.1"; }

  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int version,
                       Code& /*error*/) override {
    head_.first_line = std::string(method) + " " + std::string(target) + " " + version_text(version);
  }
  void on_response_impl(int status, Text reason, int version, Code& /*error*/) override {
    head_.first_line = version_text(version) + " " + std::to_string(status) + " " + std::string(reason);
  }
  void on_field_impl(beast::http::field /*field*/, Text name, Text value, Code& error) override {
    if (value.find_first_of(Text("\r\n\0", 3)) != Text::npos) error = beast::http::error::bad_value;
    (has_head_ ? trailers : head_).fields.emplace_back(name, value);
  }
  void on_header_impl(Code& /*error*/) override { has_head_ = true; }
  size_t on_body_impl(Text body, Code& /*error*/) override {
    piece_ = {body.data(), std::min(body.size(), most_)};
    return piece_.size();
  }
  size_t on_chunk_body_impl(std::uint64_t /*left*/, Text body, Code& error) override {
    return on_body_impl(body, error);
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Code& /*error*/) override {
    has_chunk_ = true;
  }
  void on_finish_impl(Code& /*error*/) override {}

  http::Head head_;
  bool has_head_ = false;
  bool has_chunk_ = false;
  std::string_view piece_;
  size_t most_ = 0;
};

}  // namespace

std::unique_ptr<MessageReader> MessageReader::make(Kind kind) {
  if (kind == Kind::request) return std::make_unique<BeastReader<true>>(false);
  return std::make_unique<BeastReader<false>>(kind == Kind::response_to_head);
}

}  // namespace cordon::inspector
