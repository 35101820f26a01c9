#include "mcp/framer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "mcp/json_text.hpp"

namespace cordon::mcp {
namespace {

constexpr size_t kMaxOutline = size_t{1} << 20;
constexpr size_t kMaxString = 4096;
constexpr size_t kLargeLine = size_t{256} << 10;
constexpr size_t kMaxReservation = size_t{64} << 20;

/// With 4 kB pages, page faults would be most of the cost of a large line.
void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, start, size) != nullptr)
    madvise(start, size - size % kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace

void Skimmer::keep(char c) {
  if (depth_ <= kept_depth_ && outline_.size() < kMaxOutline) outline_ += c;
}

void Skimmer::feed(std::string_view bytes) {
  for (const char c : bytes) {
    if (in_string_) {
      in_string_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
      if (!string_is_dropped_ && outline_.size() - string_start_ > kMaxString) {
        outline_.resize(string_start_ + 1);
        string_is_dropped_ = true;
      }
      if (!string_is_dropped_ || !in_string_) keep(c);
    } else if (c == '"') {
      in_string_ = true;
      string_is_dropped_ = false;
      string_start_ = outline_.size();
      keep(c);
    } else if (c == '{' || c == '[') {
      if (outline_.empty() && c == '[') kept_depth_ = 2;  // A batch.
      keep(c);
      ++depth_;
    } else if (c == '}' || c == ']') {
      depth_ -= depth_ > 0 ? 1 : 0;
      keep(c);
    } else if (kJsonSpace.find(c) == std::string_view::npos) {
      keep(c);
    }
  }
}

void Framer::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t newline = bytes.find('\n');
    const bool ends = newline != std::string_view::npos;
    const std::string_view piece = bytes.substr(0, ends ? newline + 1 : bytes.size());
    bytes.remove_prefix(piece.size());
    if (!skimmer_ && partial_.size() + piece.size() - (ends ? 1 : 0) > limit_) {
      skimmer_.emplace().feed(std::exchange(partial_, {}));
    }
    if (skimmer_) {
      skimmer_->feed(piece);
      if (ends) on_frame_({.text = std::exchange(skimmer_, std::nullopt)->outline(), .too_large = true});
    } else if (ends && partial_.empty()) {
      on_frame_({piece});
    } else {
      gather(piece);
      if (ends) deliver_gathered();
    }
  }
}

void Framer::gather(std::string_view piece) {
  if (partial_.size() + piece.size() > std::max(kLargeLine, partial_.capacity())) {
    // Reserve once: untouched pages cost nothing, whereas each reallocation would copy the line.
    partial_.reserve(std::max(std::min(limit_, kMaxReservation) + 1, partial_.size() + piece.size()));
    prefer_huge_pages(partial_.data(), partial_.capacity());
  }
  partial_ += piece;
}

void Framer::deliver_gathered() {
  // Moving the buffer out frees a large message's memory once it has been sent.
  const auto line = std::make_shared<const std::string>(std::exchange(partial_, {}));
  gathered_ = line;
  on_frame_({*line});
  gathered_.reset();
}

std::shared_ptr<const void> Framer::owner_of(std::string_view text) const {
  return gathered_ && text.data() == gathered_->data() ? gathered_ : nullptr;
}

void Framer::finish() {
  if (skimmer_ || !partial_.empty()) feed("\n");
}

}  // namespace cordon::mcp
