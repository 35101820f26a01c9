#include "sandbox/inspector/byte_range.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "sandbox/wire/http.hpp"

namespace cordon::inspector {

std::optional<ByteRange> ByteRange::parse(std::string_view field, std::uint64_t margin) {
  constexpr std::string_view kUnit = "bytes=";
  const size_t dash = field.find('-');
  if (!field.starts_with(kUnit) || dash == npos) return std::nullopt;
  const std::string_view first = field.substr(kUnit.size(), dash - kUnit.size());
  const std::string_view last = field.substr(dash + 1);
  ByteRange range;
  range.first_ = parse_unsigned(first);
  range.last_ = parse_unsigned(last);
  range.margin_ = margin;
  const bool is_valid = (range.first_ || first.empty()) && (range.last_ || last.empty()) &&
                        (range.first_ || range.last_) &&
                        range.first_.value_or(0) <= range.last_.value_or(INT64_MAX);
  if (range.last_) range.last_ = std::min<std::uint64_t>(*range.last_, INT64_MAX - margin);
  return is_valid ? std::optional(range) : std::nullopt;
}

std::string ByteRange::widened() const {
  return "bytes=" + (first_ ? std::to_string(*first_ - std::min(*first_, margin_)) : "") + "-" +
         (last_ ? std::to_string(*last_ + margin_) : "");
}

ByteRange::Window ByteRange::window_in(std::string_view content_range) const {
  const auto words = split(content_range, " -/");
  const auto sent_first = words.size() == 4 ? parse_unsigned(words[1]) : std::nullopt;
  const auto sent_last = words.size() == 4 ? parse_unsigned(words[2]) : std::nullopt;
  if (!sent_first || !sent_last || *sent_last < *sent_first || *sent_last >= INT64_MAX)
    throw http::Failure{502, "The response has no valid Content-Range"};
  const std::uint64_t sent_end = *sent_last + 1;
  const std::uint64_t first =
      std::max(*sent_first, first_.value_or(sent_end - std::min(sent_end, last_.value_or(0))));
  const std::uint64_t end = first_ && last_ ? std::min(sent_end, *last_ + 1) : sent_end;
  if (first >= end) throw http::Failure{416, "The range starts after the end"};
  return {.skipped = first - *sent_first,
          .size = end - first,
          .content_range =
              "bytes " + std::to_string(first) + "-" + std::to_string(end - 1) + "/" + std::string(words[3])};
}

std::string_view ByteRange::Window::cut(std::string_view piece) {
  const size_t skip = std::min<std::uint64_t>(skipped, piece.size());
  piece = piece.substr(skip, size);
  skipped -= skip;
  size -= piece.size();
  return piece;
}

}  // namespace cordon::inspector
