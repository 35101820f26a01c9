#include "profiles/json_document.hpp"

#include <utility>

namespace cordon {

JsonDocument::JsonDocument(std::string_view bytes, std::string name)
    : name_(std::move(name)),
      file_(TextFile::decode(bytes, name_)),
      code_(file_.text),
      root_(parse_json(code_, {}, [this](size_t offset) { return where(offset); })) {}

std::string JsonDocument::where(size_t offset) const {
  return name_ + ":" + std::to_string(file_.line_of(offset));
}

}  // namespace cordon
