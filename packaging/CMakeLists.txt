# What `cmake --install` puts in place. Nothing in it knows the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package "${CMAKE_INSTALL_LIBDIR}/cmake/cordon")
write_basic_package_version_file(cordon-config-version.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS cordon_sandbox EXPORT cordon-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY ../base/include/ ../sandbox/include/ TYPE INCLUDE)
install(EXPORT cordon-targets NAMESPACE cordon:: DESTINATION "${package}")
install(FILES cordon-config.cmake "${CMAKE_CURRENT_BINARY_DIR}/cordon-config-version.cmake" DESTINATION "${package}")

if(NOT CORDON_PROGRAM)
  return()
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
set(data "${CMAKE_INSTALL_DATADIR}")
configure_file(cordon.1 cordon.1 @ONLY)
install(TARGETS cordon)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/cordon.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES completions/cordon.bash DESTINATION "${data}/bash-completion/completions" RENAME cordon)
install(FILES completions/_cordon DESTINATION "${data}/zsh/site-functions")
install(FILES completions/cordon.fish DESTINATION "${data}/fish/vendor_completions.d")
install(FILES ../profiles/profile.schema.json DESTINATION "${data}/cordon")
install(FILES ../README.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
