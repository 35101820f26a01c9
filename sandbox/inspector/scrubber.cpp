#include "sandbox/inspector/scrubber.hpp"

#include <sys/random.h>

#include <algorithm>
#include <cstring>

#include "base/base64.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "sandbox/inspector/encodings.hpp"

namespace cordon::inspector {
namespace {

/// Streams often pause after one of these. The first is never held back, or server-sent events would be late.
constexpr std::string_view kMessageEnds = "\n\r\t }]\"'>";

/// The same kinds in the same order for any text.
std::vector<std::string> forms_of(const std::string& text) {
  std::vector<std::string> forms{text, percent_encoded(text), json_escaped(text),
                                 replace_all(json_escaped(text), "/", "\\/")};
  for (size_t shift = 0; shift < 3; ++shift) {
    // The digits that do not depend on the bytes before and after it.
    const size_t begin = (shift * 8 + 5) / 6;
    const size_t end = (shift + text.size()) * 8 / 6;
    const std::string digits = base64_encoded(std::string(shift, ' ') + text).substr(begin, end - begin);
    forms.insert(forms.end(), {digits, replace_all(replace_all(digits, "+", "-"), "/", "_"),
                               replace_all(digits, "/", "\\/"), percent_encoded(digits)});
  }
  return forms;
}

}  // namespace

Scrubber::Scrubber(const std::vector<MaskedSecret>& secrets) {
  for (const MaskedSecret& secret : secrets) {
    if (secret.value.size() >= kMinDistinctSecret) add_forms(secret);
  }
  if (forms_.empty()) return;
  constexpr size_t kLongGram = 16;
  constexpr size_t kMaxStride = 48;
  size_t shortest = longest_;
  for (const Form& form : forms_) shortest = std::min(shortest, form.text.size());
  gram_size_ = shortest >= kLongGram + 4 ? kLongGram : kMinDistinctSecret;
  stride_ = std::min(shortest - gram_size_ + 1, kMaxStride);
  check(getrandom(key_.data(), sizeof key_, 0), "draw a key");
  for (size_t form = 0; form < forms_.size(); ++form) {
    for (size_t offset = 0; offset < stride_; ++offset) {
      grams_.push_back({hash_at(&forms_[form].text[offset]), form, offset});
      filter_.set(grams_.back().hash >> (64 - kFilterBits));
    }
  }
  std::ranges::sort(grams_, {}, &Gram::hash);
}

void Scrubber::add_forms(const MaskedSecret& secret) {
  const std::vector<std::string> texts = forms_of(secret.value);
  std::vector<std::string> replacements = forms_of(secret.placeholder);
  for (size_t i = 0; i < texts.size(); ++i) {
    if (std::ranges::count(forms_, texts[i], &Form::text) > 0) continue;
    replacements[i].resize(texts[i].size(), 'x');
    forms_.push_back({texts[i], replacements[i], &secret});
    longest_ = std::max(longest_, texts[i].size());
  }
  may_hold_message_end_ = may_hold_message_end_ || secret.value.find_first_of(kMessageEnds) != npos;
}

std::uint64_t Scrubber::hash_at(const char* bytes) const {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::memcpy(&first, bytes, sizeof first);
  std::memcpy(&last, bytes + gram_size_ - sizeof last, sizeof last);
  return first * (key_[0] | 1) + (last ^ last >> 32) * (key_[1] | 1);
}

void Scrubber::scrub(std::string& text, const OnFound& on_found) const {
  // All are found before any is overwritten, because one secret may overlap another.
  std::vector<std::pair<size_t, const Form*>> found;
  for (size_t at = 0; !forms_.empty() && at + gram_size_ <= text.size(); at += stride_) {
    const std::uint64_t hash = hash_at(text.data() + at);
    if (!filter_[hash >> (64 - kFilterBits)]) continue;
    for (auto gram = std::ranges::lower_bound(grams_, hash, {}, &Gram::hash);
         gram != grams_.end() && gram->hash == hash; ++gram) {
      const Form& form = forms_[gram->form];
      if (gram->offset <= at && text.compare(at - gram->offset, form.text.size(), form.text) == 0)
        found.emplace_back(at - gram->offset, &form);
    }
  }
  for (const auto& [at, form] : found) {
    form->replacement.copy(&text[at], form->replacement.size());
    on_found(*form->secret);
  }
}

size_t Scrubber::undecided_tail(std::string_view text) const {
  text.remove_prefix(text.size() - std::min(text.size(), std::max<size_t>(longest_, 1) - 1));
  return text.size() - (text.find_last_of(kMessageEnds.substr(0, may_hold_message_end_ ? 1 : npos)) + 1);
}

std::string_view ScrubbedStream::add(std::string_view piece, bool is_last) {
  if (scrubber_.longest() == 0) return piece;
  buffer_.erase(0, passed_on_).append(piece);
  scrubber_.scrub(buffer_, on_found_);
  passed_on_ = buffer_.size() - (is_last ? 0 : scrubber_.undecided_tail(buffer_));
  return {buffer_.data(), passed_on_};
}

}  // namespace cordon::inspector
