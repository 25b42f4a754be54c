# layer(NAME SOURCES globs... [PURE globs...] [DATA folders...] [USES libraries...]) makes a library
# of files in src/. One that an earlier layer has taken stays there.
#
# The layers are also written to layers.txt, and scripts/layers/check.py holds the code to them.

file(WRITE ${PROJECT_BINARY_DIR}/layers.txt "${PROJECT_SOURCE_DIR}\n")

function(declare_layer name uses pure)
  string(REPLACE ";" " " line "${name}|${uses}|${pure}")
  file(APPEND ${PROJECT_BINARY_DIR}/layers.txt "${line}\n")
endfunction()

function(layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PURE;DATA;USES" ${ARGN})
  list(TRANSFORM ARG_SOURCES PREPEND src/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_SOURCES})
  list(REMOVE_ITEM sources ${taken_sources})
  set(taken_sources ${taken_sources} ${sources} PARENT_SCOPE)
  foreach(data ${ARG_DATA})
    set(symbol data_${data})
    file(GLOB parts CONFIGURE_DEPENDS data/${data}/*.txt data/${data}/*.sh data/${data}/*.css)
    add_custom_command(
      OUTPUT ${symbol}.c
      COMMAND ${CMAKE_COMMAND} -DINPUT=${PROJECT_SOURCE_DIR}/data/${data} -DOUTPUT=${symbol}.c
              -DNAME=${symbol} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
      DEPENDS ${parts} cmake/embed.cmake)
    list(APPEND sources ${symbol}.c)
  endforeach()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_USES})
  declare_layer(${name} "${ARG_USES}" "${ARG_PURE}")
endfunction()
