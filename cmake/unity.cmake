# With CMAKE_UNITY_BUILD, the files of one folder are compiled as one, or those of several that `cordon_join_folders`
# has named. Most of the time of a build and of clang-tidy goes to the standard headers and their templates, which
# are then compiled once for each group.
function(cordon_group_sources directory)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    set_property(TARGET ${target} PROPERTY UNITY_BUILD_MODE GROUP)
    # GCC takes an included source for a header, in which types local to a file would be a mistake.
    set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${directory}")
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME name)
      cmake_path(GET source FILENAME file)
      set(group ${name})
      foreach(part ${name} ${name}/${file})
        get_property(joined DIRECTORY "${directory}" PROPERTY cordon_group_of_${part})
        if(joined)
          set(group ${joined})
        endif()
      endforeach()
      # Clang's analyzer looks into included sources only under a file with this word in its name.
      set_property(SOURCE "${source}" DIRECTORY "${directory}" PROPERTY UNITY_GROUP "UnifiedSource_${group}")
    endforeach()
  endforeach()
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    cordon_group_sources("${child}")
  endforeach()
endfunction()

cordon_group_sources("${PROJECT_SOURCE_DIR}")
