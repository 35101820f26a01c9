#pragma once

#include <memory>
#include <optional>

#include "sandbox/inspector/exchange.hpp"
#include "sandbox/inspector/message_reader.hpp"
#include "sandbox/inspector/swap.hpp"

namespace cordon::inspector {

/// Checks one request, swaps its placeholders, and writes it anew, so that the host cannot read another
/// request in it than the one that was checked. The methods take what they have used off `input`. They throw
/// an http::Failure, which has been reported if it is a refusal.
class RequestForwarder {
 public:
  explicit RequestForwarder(const Context& context) : context_(context) {}

  /// `nullopt` if it needs more input.
  std::optional<SentRequest> forward_head(std::string_view& input, std::string& output);
  /// False if it needs more input.
  bool forward_body(std::string_view& input, std::string& output);
  bool has_sent_head() const { return swap_.has_value(); }
  bool is_done() const { return is_done_; }

 private:
  std::optional<http::Request> read_request(std::string_view& input);
  http::Request checked(http::Head head) const;
  void require_allowed(const http::Request& request) const;
  void keep_response_readable(http::Request& request, SentRequest& sent) const;
  [[noreturn]] void refuse(const http::Failure& failure) const;

  const Context& context_;
  std::unique_ptr<MessageReader> reader_ = MessageReader::make(MessageReader::Kind::request);
  /// For reports.
  std::string text_ = context_.to.text();
  http::Head head_;
  std::optional<Swap> swap_;
  /// Without its length, while the body is being collected.
  std::string unsent_head_;
  std::string collected_body_;
  bool is_chunked_ = false;
  bool is_done_ = false;
};

}  // namespace cordon::inspector
