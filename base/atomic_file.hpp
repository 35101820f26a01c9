#pragma once

#include <string>
#include <string_view>

namespace cordon {

/// Replaces the file that `path` leads to in one step, and keeps its mode. A new file, and any folder above
/// it, is for the user alone. Throws an Error.
void write_file_atomically(const std::string& path, std::string_view bytes);
/// Like `mkdir -p` with mode 0700. Throws an Error.
void make_private_folder(const std::string& path);

}  // namespace cordon
