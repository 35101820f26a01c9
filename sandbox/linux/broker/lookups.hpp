#pragma once

// Calls that look a path up and open nothing, where there are no mounts. The broker answers for the sandbox's
// own files and for hidden ones, so that programs see what they would with mounts. It enforces nothing: the
// other calls continue in the kernel, so a second thread can learn the metadata of any file.

#include "sandbox/linux/broker/handlers.hpp"

namespace cordon {

/// `program` is where argument `index` leads from `folder`. Landlock enforces this one.
Reply execute_if_runnable(Context& context, const Call& call, const Location& program, int folder,
                          size_t index);

}  // namespace cordon
