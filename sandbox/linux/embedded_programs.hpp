// The executables of init and the inspector are part of the library, so there is no helper to install.
#pragma once

#include <string_view>

namespace cordon {

struct EmbeddedProgram {
  const char* name;
  /// For messages.
  const char* title;
  std::string_view image;
};

EmbeddedProgram init_program();
EmbeddedProgram inspector_program();

}  // namespace cordon
