#include "profiles/text_file.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/error.hpp"

namespace cordon {
namespace {

constexpr std::string_view kBom = "\xef\xbb\xbf";

const char* iconv_name_of(TextFile::Encoding encoding) {
  return encoding == TextFile::Encoding::utf16_little ? "UTF-16LE" : "UTF-16BE";
}

std::optional<std::string> convert(std::string input, const char* from, const char* to) {
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string output(input.size() * 2, '\0');
  char* in = input.data();
  char* out = output.data();
  size_t in_left = input.size();
  size_t out_left = output.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) return std::nullopt;
  return output.substr(0, output.size() - out_left);
}

}  // namespace

TextFile TextFile::decode(std::string_view bytes, const std::string& name) {
  TextFile file{std::string(bytes)};
  // Without a byte order mark, UTF-16 is recognized by the zero byte in its first character, which is ASCII.
  if (bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[0] != 0 && bytes[1] == 0))
    file.encoding = Encoding::utf16_little;
  if (bytes.starts_with("\xfe\xff") || (bytes.size() > 1 && bytes[0] == 0))
    file.encoding = Encoding::utf16_big;
  if (file.encoding != Encoding::utf8) {
    const auto converted = convert(file.text, iconv_name_of(file.encoding), "UTF-8");
    if (!converted) throw Error(name + ": the file is neither UTF-8 nor UTF-16; save it as UTF-8");
    file.text = *converted;
  }
  file.has_bom = file.text.starts_with(kBom);
  if (file.has_bom) file.text.erase(0, kBom.size());
  // The parsers would skip a second one, and then report wrong offsets.
  if (file.text.starts_with(kBom)) throw Error(name + ": the file has two byte order marks");
  return file;
}

std::string TextFile::encode(std::string_view new_text) const {
  std::string bytes = std::string(has_bom ? kBom : "").append(new_text);
  if (encoding == Encoding::utf8) return bytes;
  const auto converted = convert(bytes, "UTF-8", iconv_name_of(encoding));
  if (!converted) throw Error("the new text cannot be written as UTF-16");
  return *converted;
}

char TextFile::line_end() const {
  return text.find('\n') == std::string::npos ? '\r' : '\n';
}

size_t TextFile::line_of(size_t offset) const {
  return 1 + static_cast<size_t>(std::ranges::count(std::string_view(text).substr(0, offset), line_end()));
}

}  // namespace cordon
