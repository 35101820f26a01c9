#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/inspector/messages.hpp"
#include "sandbox/wire/http.hpp"

namespace cordon::inspector {

/// Swaps the placeholders in one request for their secrets. One that may not be swapped is sent as it is.
class Swap {
 public:
  /// Gets the rule, once for each.
  using OnRefusal = std::function<void(const std::string&)>;

  /// `uses` has an entry for each secret. Both must outlive it.
  Swap(const std::vector<MaskedSecret>& secrets, const std::vector<SecretUse>& uses, OnRefusal on_refusal)
      : secrets_(secrets), uses_(uses), on_refusal_(std::move(on_refusal)) {}

  /// Changes its path and its fields, and prepares for its body.
  void in_head(http::Request& request);
  /// What may be sent now of a body that comes in pieces.
  std::string in_body(std::string_view piece, bool is_last);

  /// Known after `in_head`.
  bool may_change_length() const { return may_change_length_; }

 private:
  enum class Encoding { none, percent, json, header };

  std::string in_text(std::string_view text, RequestPart part, std::string_view field, Encoding encoding);
  std::string in_field(const std::string& name, const std::string& value);
  std::string in_target(std::string_view target);
  void prepare_for_body(const http::Request& request);
  /// The name of the form's or the JSON object's field whose value starts after `before`, if any does.
  std::string_view field_that_follows(std::string_view before) const;
  void remember_sent(std::string_view text);
  static std::string encoded(const std::string& value, Encoding encoding);
  /// Empty if it may be swapped.
  std::string rule_against(size_t secret, RequestPart part, std::string_view field) const;

  const std::vector<MaskedSecret>& secrets_;
  const std::vector<SecretUse>& uses_;
  OnRefusal on_refusal_;
  std::set<std::string> reported_;
  bool may_change_length_ = false;
  bool is_body_compressed_ = false;
  Encoding body_encoding_ = Encoding::none;
  /// The end of the body so far, if a placeholder starts so.
  std::string held_;
  /// The bytes before `held_`. The "&" stands for the start of a form.
  std::string sent_tail_ = "&";
};

}  // namespace cordon::inspector
