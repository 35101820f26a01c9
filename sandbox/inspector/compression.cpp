#include "sandbox/inspector/compression.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/text.hpp"
#include "sandbox/wire/http.hpp"

namespace cordon::inspector {
namespace {

void require_zlib(bool holds) {
  if (!holds) throw http::Failure{502, "The response cannot be decompressed"};
}

std::shared_ptr<z_stream> make_stream(int (*end)(z_stream*)) {
  return {new z_stream{}, [end](z_stream* stream) {
            end(stream);
            delete stream;
          }};
}

/// Calls `step` until it has used all of `input` and has no more to give.
template <typename Step>
std::string run_zlib(z_stream& stream, std::string_view input, Step step) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  std::string output;
  do {
    std::array<char, 16384> block;
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    step();
    output.append(block.data(), block.size() - stream.avail_out);
  } while (stream.avail_in > 0 || stream.avail_out == 0);
  return output;
}

}  // namespace

bool Recoder::knows(std::string_view coding) {
  return is_one_of(coding, "gzip x-gzip deflate");
}

Recoder::Recoder(std::string_view coding)
    : inflater_(make_stream(inflateEnd)), deflater_(make_stream(deflateEnd)) {
  // Added to the size of the window, they choose the wrapping.
  constexpr int kGzip = 16;
  constexpr int kEither = 32;
  constexpr int kSmallestWindow = 9;
  require_zlib(inflateInit2(inflater_.get(), MAX_WBITS + kEither) == Z_OK);
  require_zlib(deflateInit2(deflater_.get(), Z_NO_COMPRESSION, Z_DEFLATED,
                            kSmallestWindow + (coding == "deflate" ? 0 : kGzip), 1,
                            Z_DEFAULT_STRATEGY) == Z_OK);
}

std::string Recoder::decode(std::string_view piece, bool is_last) {
  std::string plain = run_zlib(*inflater_, piece, [this] {
    const int result = inflate(inflater_.get(), Z_NO_FLUSH);
    if (result == Z_BUF_ERROR) return;  // There was nothing to do.
    // Padding may follow the last member.
    if (result == Z_DATA_ERROR && has_whole_member_ && inflater_->total_out == 0) {
      inflater_->avail_in = 0;
      return;
    }
    has_whole_member_ = has_whole_member_ || result == Z_STREAM_END;
    is_inside_member_ = result == Z_OK;
    require_zlib(result == Z_OK || (result == Z_STREAM_END && inflateReset(inflater_.get()) == Z_OK));
  });
  require_zlib(!is_last || !is_inside_member_ || (has_whole_member_ && inflater_->total_out == 0));
  return plain;
}

std::string Recoder::encode(std::string_view piece, bool is_last) {
  if (piece.empty() && !is_last) return {};
  return run_zlib(*deflater_, piece, [&] {
    require_zlib(deflate(deflater_.get(), is_last ? Z_FINISH : Z_SYNC_FLUSH) != Z_STREAM_ERROR);
  });
}

}  // namespace cordon::inspector
