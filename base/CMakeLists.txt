find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)

# For the code that includes asio's headers.
add_library(cordon_asio INTERFACE)
target_include_directories(cordon_asio SYSTEM INTERFACE "${ASIO_INCLUDE_DIR}")
target_compile_definitions(cordon_asio INTERFACE
  ASIO_NO_DEPRECATED
  # asio 1.22 does not notice by itself that Clang has standard coroutines.
  ASIO_HAS_CO_AWAIT=1 ASIO_HAS_STD_COROUTINE=1
  # A namespace of its own, so that the linker cannot mix it with a program's other version of asio.
  asio=cordon_asio)

cordon_component(base OBJECT EXCLUDE json/writer.cpp)
# Or asio's static objects would come into init with the rest of this folder.
set_source_files_properties(loop.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(cordon_base_objects PUBLIC include)
target_link_libraries(cordon_base_objects PUBLIC Threads::Threads PRIVATE cordon_asio)

add_library(cordon_base STATIC)
add_library(cordon::base ALIAS cordon_base)
target_link_libraries(cordon_base PUBLIC cordon_base_objects)
