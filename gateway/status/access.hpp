#pragma once

#include <string>
#include <vector>

#include "profiles/config.hpp"

namespace cordon {

/// Whether the layer is one of Cordon's that many servers have, such as `default` or a launcher's.
bool is_standing_layer(const Origin& origin, const Config& config);

/// `path` from "." or "~" where it can be.
std::string short_path(const std::string& path, const Folders& folders);

/// What a server may do, in a few words each. It leaves out the standing layers, and the server's own
/// folders.
struct Access {
  static Access of(const Config& config);

  /// "reads ...; writes ...; reaches ...", with each list cut to about `width` bytes.
  std::string text(size_t width) const;

  /// The layers that are particular to the server: a shipped profile's name, "yours" or "the project's".
  std::vector<std::string> profiles;
  bool has_private_home = false;
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  std::vector<std::string> hosts;
  std::vector<std::string> sockets;
  /// The names of the variables that it gets, although they look like secrets.
  std::vector<std::string> secrets;
  /// The names of the secrets of which it gets only a placeholder.
  std::vector<std::string> masked;
};

/// The names of those that the default profile would withhold.
std::vector<std::string> secrets_among(Environment variables);

}  // namespace cordon
