#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "mcp/record.hpp"

namespace cordon::mcp {

/// Compares a server's tools and instructions with those it had at first use. The store is not part of
/// `mcp/`.
class Pins {
 public:
  virtual ~Pins() = default;

  // False withholds it from the client.
  [[nodiscard]] virtual bool admit_instructions(std::string_view text) = 0;
  [[nodiscard]] virtual bool admit_tool(const std::string& name, std::string_view definition) = 0;
  /// Comes when the client asks for the first page of the tools.
  virtual void begin_list() = 0;
  /// Comes after the tools of each `tools/list` result.
  virtual void end_of_page(bool is_last) = 0;
  /// The violation in a call of this tool, if any. Without `Record::refused`, it is only a warning.
  [[nodiscard]] virtual std::optional<Record> check_call(const std::string& name) = 0;
};

}  // namespace cordon::mcp
