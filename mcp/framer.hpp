#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace cordon::mcp {

/// Streams a message of any size or depth into an outline, in which nested values and long strings are empty.
/// That finds the id of a message that cannot be buffered, even if the id is its last member.
class Skimmer {
 public:
  void feed(std::string_view bytes);
  const std::string& outline() const { return outline_; }

 private:
  void keep(char c);

  std::string outline_;
  size_t depth_ = 0;
  size_t kept_depth_ = 1;
  size_t string_start_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool string_is_dropped_ = false;
};

struct Frame {
  /// With its line ending. For a line that is too large, its outline.
  std::string_view text;
  bool too_large = false;
};

/// Splits a stream into lines, and never buffers more than the limit.
class Framer {
 public:
  Framer(size_t limit, std::function<void(const Frame&)> on_frame)
      : limit_(limit), on_frame_(std::move(on_frame)) {}

  void feed(std::string_view bytes);
  /// A last line without a newline still counts.
  void finish();
  /// During a callback: a reference that keeps `text` alive, so that it can be queued without a copy. Null
  /// unless `text` is a line that was assembled from several reads.
  std::shared_ptr<const void> owner_of(std::string_view text) const;

 private:
  void gather(std::string_view piece);
  void deliver_gathered();

  size_t limit_;
  std::function<void(const Frame&)> on_frame_;
  std::string partial_;
  std::shared_ptr<const std::string> gathered_;
  std::optional<Skimmer> skimmer_;
};

}  // namespace cordon::mcp
