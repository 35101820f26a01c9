#include "profiles/extract.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <memory>

#include "base/error.hpp"

namespace cordon {
namespace {

[[noreturn]] void fail_with_regex_error(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  throw Error("the regular expression: " + std::string(reinterpret_cast<const char*>(text.data())));
}

std::shared_ptr<pcre2_code> compile_regex(std::string_view pattern) {
  constexpr std::uint32_t kAsInJavaScript =
      PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_DOLLAR_ENDONLY | PCRE2_MATCH_UNSET_BACKREF;
  // So "." stops at a carriage return too.
  const std::string full = "(*ANYCRLF)" + std::string(pattern);
  int error = 0;
  size_t offset = 0;
  std::shared_ptr<pcre2_code> code(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(full.data()), full.size(),
                                                 kAsInJavaScript, &error, &offset, nullptr),
                                   pcre2_code_free);
  if (!code) fail_with_regex_error(error);
  std::uint32_t groups = 0;
  pcre2_pattern_info(code.get(), PCRE2_INFO_CAPTURECOUNT, &groups);
  if (groups == 0) throw Error("the regular expression needs a group, in ( ), around the secret");
  return code;
}

}  // namespace

void require_extract_pattern(std::string_view pattern) {
  compile_regex(pattern);
}

std::vector<std::string_view> extract_all(std::string_view pattern, std::string_view text) {
  const auto code = compile_regex(pattern);
  const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create_from_pattern(code.get(), nullptr),
                                                pcre2_match_data_free);
  std::vector<std::string_view> found;
  size_t covered = 0;
  for (size_t start = 0; start < text.size();) {
    const int result = pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), start,
                                   0, match.get(), nullptr);
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0) fail_with_regex_error(result);
    const size_t* offsets = pcre2_get_ovector_pointer(match.get());
    // A group in a look-around can overlap the one before.
    if (const size_t begin = std::max(offsets[2], covered);
        result > 1 && offsets[2] != PCRE2_UNSET && begin < offsets[3]) {
      found.push_back(text.substr(begin, offsets[3] - begin));
      covered = offsets[3];
    }
    start = std::max(offsets[1], start + 1);
  }
  return found;
}

}  // namespace cordon
