#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cordon::inspector {

/// A request for one range of bytes (RFC 9110, section 14). It could cut an echoed secret into pieces that
/// the scrubber does not know. So the host is asked for a wider range, and the answer is cut after scrubbing.
class ByteRange {
 public:
  /// The part of the host's answer that the client asked for.
  struct Window {
    std::uint64_t skipped = 0;
    std::uint64_t size = 0;
    std::string content_range = {};

    /// Gives what lies inside of the body's next piece.
    std::string_view cut(std::string_view piece);
  };

  /// From the value of a Range field. `nullopt` unless it is one range.
  static std::optional<ByteRange> parse(std::string_view field, std::uint64_t margin);
  std::string widened() const;
  /// From the value of a Content-Range field. Throws an http::Failure.
  Window window_in(std::string_view content_range) const;

 private:
  /// Without `first_`, `last_` is how many bytes are wanted from the end.
  std::optional<std::uint64_t> first_;
  std::optional<std::uint64_t> last_;
  std::uint64_t margin_ = 0;
};

}  // namespace cordon::inspector
