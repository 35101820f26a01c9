#pragma once

namespace cordon {

enum class Mode {
  /// The command gets Cordon's own streams.
  inherit,
  /// Cordon relays, and the client's input will decide between `bytes` and `mcp`.
  undecided,
  /// Cordon relays the bytes unchanged.
  bytes,
  /// Cordon relays JSON-RPC messages, and applies its rules to them.
  mcp,
};

/// How much the settings depend on MCP mode.
enum class McpNeed {
  /// The first line of input decides the mode.
  none,
  /// Some settings work only in MCP mode. A later line that is a message still starts it.
  wanted,
  /// There are rules on messages. All input is watched, and a message that cannot be checked ends the run.
  required,
};

struct ModeChoice {
  bool force_mcp = false;
  bool force_raw = false;
  McpNeed need = McpNeed::none;
};

/// The mode at start-up. Peeks at stdin without consuming it.
Mode first_mode(const ModeChoice& choice);

}  // namespace cordon
