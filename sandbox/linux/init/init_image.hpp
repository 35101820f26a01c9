#pragma once

#include <string_view>

namespace cordon {

/// The bytes of the executable that is built from main.cpp.
std::string_view init_image();

}  // namespace cordon
