#include "sandbox/linux/init/init_image.hpp"

// The build defines CORDON_INIT_PROGRAM as the executable's path.
asm(R"(
  .pushsection .rodata.cordon_init, "a"
  .globl cordon_init_begin, cordon_init_end
  .hidden cordon_init_begin, cordon_init_end
cordon_init_begin:
  .incbin ")" CORDON_INIT_PROGRAM R"("
cordon_init_end:
  .popsection
)");

extern "C" {
[[gnu::visibility("hidden")]] extern const char cordon_init_begin[];
[[gnu::visibility("hidden")]] extern const char cordon_init_end[];
}

namespace cordon {

std::string_view init_image() {
  return {&cordon_init_begin[0], &cordon_init_end[0]};
}

}  // namespace cordon
