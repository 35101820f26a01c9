#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/inspector/messages.hpp"

namespace cordon::inspector {

/// Finds the secrets in what a host sends, as they are, percent-encoded, escaped for JSON or inside base64.
/// Each is overwritten with its placeholder in the same form, so no length changes.
///
/// The command can have a host echo its guesses. So neither the time taken nor what a stream holds back may
/// depend on whether some bytes are the start of a secret.
class Scrubber {
 public:
  using OnFound = std::function<void(const MaskedSecret&)>;

  /// `secrets` must outlive it.
  explicit Scrubber(const std::vector<MaskedSecret>& secrets);

  void scrub(std::string& text, const OnFound& on_found) const;
  /// How many of the last bytes might begin a secret, whatever it is: those after the last place where a
  /// message could end.
  size_t undecided_tail(std::string_view text) const;
  /// The size of the longest form. 0 if there is nothing to find.
  size_t longest() const { return longest_; }

 private:
  struct Form {
    std::string text;
    std::string replacement;
    const MaskedSecret* secret;
  };
  /// The `gram_size_` bytes at `offset` in a form.
  struct Gram {
    std::uint64_t hash;
    size_t form;
    size_t offset;
  };
  static constexpr int kFilterBits = 16;

  void add_forms(const MaskedSecret& secret);
  std::uint64_t hash_at(const char* bytes) const;

  std::vector<Form> forms_;
  size_t longest_ = 0;
  bool may_hold_message_end_ = false;
  // Every form is long enough to hold a whole gram at one of the positions that are `stride_` apart, so only
  // those are looked at.
  size_t gram_size_ = 0;
  size_t stride_ = 1;
  std::array<std::uint64_t, 2> key_{};
  std::bitset<size_t{1} << kFilterBits> filter_;
  /// Sorted by hash.
  std::vector<Gram> grams_;
};

/// Scrubs text that comes in pieces.
class ScrubbedStream {
 public:
  ScrubbedStream(const Scrubber& scrubber, Scrubber::OnFound on_found)
      : scrubber_(scrubber), on_found_(std::move(on_found)) {}

  /// What may be passed on now. It is valid until the next call.
  std::string_view add(std::string_view piece, bool is_last);

 private:
  const Scrubber& scrubber_;
  Scrubber::OnFound on_found_;
  std::string buffer_;
  size_t passed_on_ = 0;
};

}  // namespace cordon::inspector
