#include "sandbox/linux/embedded_programs.hpp"

// The build defines CORDON_PROGRAM_FOLDER as the folder that has the executables.
// clang-format off
#define CORDON_EMBED(name)                                                     \
  asm(".pushsection .rodata.cordon_" #name ", \"a\"\n"                         \
      ".globl cordon_" #name "_begin, cordon_" #name "_end\n"                  \
      ".hidden cordon_" #name "_begin, cordon_" #name "_end\n"                 \
      "cordon_" #name "_begin: .incbin \"" CORDON_PROGRAM_FOLDER "/" #name "\"\n" \
      "cordon_" #name "_end:\n"                                                \
      ".popsection");                                                          \
  extern "C" [[gnu::visibility("hidden")]] const char cordon_##name##_begin[]; \
  extern "C" [[gnu::visibility("hidden")]] const char cordon_##name##_end[]
// clang-format on

CORDON_EMBED(init);
CORDON_EMBED(inspect);

namespace cordon {

EmbeddedProgram init_program() {
  return {"cordon-init", "the sandbox's init", {&cordon_init_begin[0], &cordon_init_end[0]}};
}

EmbeddedProgram inspector_program() {
  return {"cordon-inspect", "the inspector", {&cordon_inspect_begin[0], &cordon_inspect_end[0]}};
}

}  // namespace cordon
