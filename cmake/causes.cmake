# A cause is a file in data/causes, and a rule is a RULE line in src/analysis/rules. This lists both
# for the compiler.

file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/data/causes data/causes/*.txt)
set(enumerators)
set(names)
foreach(page ${pages})
  if(NOT page MATCHES "^[0-9][0-9][0-9]-([a-z]+(-[a-z]+)*)\\.txt$")
    message(FATAL_ERROR "data/causes/${page} is not named like 315-storage-stall.txt")
  endif()
  list(APPEND names "\"${CMAKE_MATCH_1}\"")
  string(MAKE_C_IDENTIFIER cause_${CMAKE_MATCH_1} enumerator)
  string(TOUPPER ${enumerator} enumerator)
  list(APPEND enumerators ${enumerator})
endforeach()
list(JOIN enumerators ", " enumerators)
list(JOIN names ", " names)
file(CONFIGURE OUTPUT include/generated/causes.h CONTENT [[
#pragma once
#define CAUSE_ENUMERATORS @enumerators@
#define CAUSE_NAMES @names@
]])
target_include_directories(model PUBLIC ${PROJECT_BINARY_DIR}/include)

file(GLOB rules CONFIGURE_DEPENDS src/analysis/rules/*.c)
# Only so that a rule that has been deleted renews the lists too.
file(CONFIGURE OUTPUT rule_files.txt CONTENT "@rules@")
add_custom_command(
  OUTPUT rule_lists.c
  COMMAND ${CMAKE_COMMAND} -DINPUT=${PROJECT_SOURCE_DIR}/src/analysis/rules -DOUTPUT=rule_lists.c
          -P ${PROJECT_SOURCE_DIR}/cmake/list_rules.cmake
  DEPENDS ${rules} ${PROJECT_BINARY_DIR}/rule_files.txt cmake/list_rules.cmake)
target_sources(analysis PRIVATE rule_lists.c)
