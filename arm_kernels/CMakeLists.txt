cmake_minimum_required(VERSION 3.19)
project(arm_kernels LANGUAGES C)

option(LITE_DEVICE_BINARIES "Build lite_test and lite_run" ON)
option(LITE_PACKAGE "Build the shared library too, and install both as a CMake package" ON)
option(LITE_STRIP "Strip the device binaries and the shared library" ON)
option(LITE_EMULATE_AVX512 "For tests: run the AVX-512 tiles with AVX2 instructions" OFF)
option(LITE_WERROR "For tests: warnings are errors, assertions are live" "$ENV{LITE_WERROR}")
option(LITE_NEON_AS_PORTABLE "On AArch64, which always has NEON, omit what it replaces" OFF)
set(LITE_JNI "" CACHE STRING "The folder java/jni, to build liblite_jni.so too")
# `lite device build --for_model` works out these four.
option(LITE_HALVES "Build the kernels for fp16" ON)
option(LITE_FORMAT_1 "Read files of format 1" ON)
set(LITE_OMITTED_KINDS "" CACHE STRING "Kinds of step that the loader then refuses")
set(LITE_OMITTED_KERNELS "" CACHE STRING "Sources of kernels that no other kind looks up")
set(LITE_ISAS "" CACHE STRING "Build only portable and these instruction sets, such as neon,dotprod")
set(LITE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined; links dynamically")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The kernels say what to unroll and vectorise; -O3 would only add bulk.
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
if(LITE_WERROR OR LITE_SANITIZE)
  add_compile_options(-UNDEBUG)
endif()

add_compile_definitions(_GNU_SOURCE _DARWIN_C_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers
                    -ffp-contract=off -fno-math-errno -ffunction-sections -fdata-sections -pthread
                    $<$<BOOL:${LITE_WERROR}>:-Werror>)
include_directories(. include)
if(LITE_SANITIZE)
  # Instrumented code compiles much sooner with -Og than with -O1, and runs about as fast.
  add_compile_options(-fsanitize=${LITE_SANITIZE} -fno-sanitize-recover=all -Og -g1
                      -DLITE_PLAIN_LOOPS -Wno-maybe-uninitialized)
  add_link_options(-fsanitize=${LITE_SANITIZE})
elseif(NOT APPLE)
  # Android's newer kernels use 16 KiB pages.
  add_link_options(-Wl,--gc-sections -Wl,-z,max-page-size=65536 $<$<BOOL:${LITE_STRIP}>:-s>)
endif()

if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT LITE_SANITIZE)
  set(lite_small_code -Os)
endif()

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c program/*.c model/*.c)
add_library(lite STATIC ${runtime_sources})
add_library(lite::static ALIAS lite)
target_include_directories(lite PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(lite PUBLIC -pthread m)

# These run only as a model is loaded or a device is looked at.
set_source_files_properties(
  model/file.c model/model.c model/part.c model/stages.c model/table.c model/version_1.c
  runtime/core_choice.c runtime/core_types.c runtime/quota.c runtime/sysfs.c runtime/tiers.c
  runtime/topology.c PROPERTIES COMPILE_OPTIONS "${lite_small_code}")

if(NOT LITE_FORMAT_1)
  set_source_files_properties(model/file.c PROPERTIES COMPILE_DEFINITIONS LITE_READS_FORMAT_1=0)
endif()
# Without its row, nothing refers to a kind's code, and the linker drops it.
if(LITE_OMITTED_KINDS)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS program/kinds.inc)
  file(READ program/kinds.inc rows)
  foreach(kind ${LITE_OMITTED_KINDS})
    string(REPLACE "\nKIND(${kind}," "\nOMITTED(${kind}," rows "${rows}")
  endforeach()
  file(CONFIGURE OUTPUT chosen_kinds.inc CONTENT "#define OMITTED(...)\n@rows@" @ONLY)
  set_source_files_properties(program/kinds.c PROPERTIES
    COMPILE_DEFINITIONS LITE_KIND_ROWS="${CMAKE_CURRENT_BINARY_DIR}/chosen_kinds.inc"
    COMPILE_OPTIONS -Wno-unused-const-variable)
endif()

include(simd/isas.cmake)
# An app counts its bytes. What is compiled once plans and drives, and clang's small code is quick.
if((LITE_FOR_AARCH64 OR LITE_FOR_ARMV7) AND CMAKE_C_COMPILER_ID MATCHES Clang)
  target_compile_options(lite PRIVATE ${lite_small_code})
endif()
# AArch64 keeps frame pointers, which serve for backtraces, and no exception passes through lite.
if(LITE_FOR_AARCH64 AND LITE_STRIP AND NOT LITE_SANITIZE AND NOT APPLE)
  set(no_tables -fno-asynchronous-unwind-tables -fno-unwind-tables)
  add_compile_options(${no_tables})
  target_compile_options(lite PRIVATE ${no_tables})
endif()
include(kernels/families.cmake)

if(LITE_PACKAGE)
  include(package.cmake)
endif()
if(LITE_JNI)
  add_subdirectory(${LITE_JNI} jni)
endif()
if(LITE_DEVICE_BINARIES)
  add_subdirectory(tools)
endif()
