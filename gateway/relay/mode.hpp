#pragma once

namespace cordon {

enum class Mode {
  /// The command gets Cordon's own streams.
  inherit,
  /// Cordon relays, and the client's first line will decide between `bytes` and `mcp`.
  undecided,
  /// Cordon relays the bytes unchanged.
  bytes,
  /// Cordon relays JSON-RPC messages, and applies its rules to them.
  mcp,
};

/// The mode at start-up. Peeks at stdin without consuming it.
Mode first_mode(bool force_mcp, bool force_raw);

}  // namespace cordon
