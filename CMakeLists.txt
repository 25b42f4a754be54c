cmake_minimum_required(VERSION 3.22)
project(unstall VERSION 0.1.0 LANGUAGES C)

option(UNSTALL_TESTS "Build the unit tests and test tools" OFF)
option(UNSTALL_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(UNSTALL_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -fstack-protector-strong -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections -Wl,-z,relro,-z,now -static-libgcc)
include_directories(src)
if(UNSTALL_WERROR)
  add_compile_options(-Werror)
endif()
if(UNSTALL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

# Everything but glibc is linked statically, so that the binary can be copied to any host.
foreach(name dw elf jansson zstd lzma bz2 z)
  find_library(LIB_${name} NAMES lib${name}.a)
  if(NOT LIB_${name})
    message(FATAL_ERROR "lib${name}.a is missing. On Debian or Ubuntu, run: make deps")
  endif()
endforeach()
set(ELFUTILS ${LIB_dw} ${LIB_elf} ${LIB_zstd} ${LIB_lzma} ${LIB_bz2} ${LIB_z})

# layer(NAME SOURCES globs... [DATA files...] [USES libraries...]): a layer links only to those below.
function(layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;DATA;USES" ${ARGN})
  list(TRANSFORM ARG_SOURCES PREPEND src/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_SOURCES})
  foreach(data ${ARG_DATA})
    string(MAKE_C_IDENTIFIER "data_${data}" symbol)
    add_custom_command(
      OUTPUT ${symbol}.c
      COMMAND ${CMAKE_COMMAND} -DINPUT=${PROJECT_SOURCE_DIR}/data/${data} -DOUTPUT=${symbol}.c
              -DNAME=${symbol} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
      DEPENDS data/${data} cmake/embed.cmake)
    list(APPEND sources ${symbol}.c)
  endforeach()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_USES})
endfunction()

layer(base SOURCES base/*.c USES m pthread)
layer(memory SOURCES probe/memory.c USES base)
# BOOTSTRAP
file(GLOB have CONFIGURE_DEPENDS src/probe/python/*.c)
if(have)
layer(python SOURCES probe/python/*.c USES memory ${ELFUTILS})
endif()
file(GLOB have CONFIGURE_DEPENDS src/probe/native/*.c)
if(have)
layer(native SOURCES probe/native/*.c USES memory ${ELFUTILS} -l:libstdc++.a)
endif()
file(GLOB have CONFIGURE_DEPENDS src/wrap/*.c)
if(have)
layer(wrap SOURCES wrap/*.c USES base)
endif()
# END BOOTSTRAP

if(UNSTALL_TESTS)
  enable_testing()
  # tests/unit/test_LAYER[_topic].c is a cmocka suite, and tests/tools/LAYER_name.c a program that
  # the end-to-end tests drive. Each links to the layer that it is named after.
  find_library(LIB_cmocka cmocka REQUIRED)
  file(GLOB programs CONFIGURE_DEPENDS tests/unit/test_*.c tests/tools/*.c)
  foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    string(REGEX REPLACE "^(test_)?([a-z]+).*" "\\2" layer ${name})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${layer})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
    if(name MATCHES "^test_")
      target_link_libraries(${name} PRIVATE ${LIB_cmocka})
      add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    endif()
  endforeach()
endif()
