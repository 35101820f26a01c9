#pragma once

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace cordon::inspector {

/// Opens a body in the gzip or deflate coding, so that it can be scrubbed, and wraps it in that coding again.
/// The second step does not compress: it would cost time, and its size would tell of the content. The methods
/// throw an http::Failure.
class Recoder {
 public:
  /// A byte can expand to about a thousand, so this bounds the memory that one piece takes.
  static constexpr size_t kMaxInput = 1024;

  static bool knows(std::string_view coding);
  explicit Recoder(std::string_view coding);

  std::string decode(std::string_view piece, bool is_last);
  std::string encode(std::string_view piece, bool is_last);

 private:
  std::shared_ptr<z_stream_s> inflater_;
  std::shared_ptr<z_stream_s> deflater_;
  bool is_inside_member_ = false;
  bool has_whole_member_ = false;
};

}  // namespace cordon::inspector
