cmake_minimum_required(VERSION 3.18)
project(arm_kernels LANGUAGES C)

option(LITE_DEVICE_BINARIES "Build lite_test" ON)
option(LITE_STRIP "Strip the device binaries" ON)
option(LITE_EMULATE_AVX512 "For tests: run the AVX-512 tiles with AVX2 instructions" OFF)
option(LITE_WERROR "Treat warnings as errors" OFF)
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

add_compile_definitions(_GNU_SOURCE _DARWIN_C_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno -pthread
                    $<$<BOOL:${LITE_WERROR}>:-Werror>)
include_directories(. include)
if(LITE_SANITIZE)
  add_compile_options(-fsanitize=${LITE_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                      -DLITE_SANITIZED -Wno-maybe-uninitialized)
  add_link_options(-fsanitize=${LITE_SANITIZE})
endif()

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c program/*.c model/*.c)
add_library(lite STATIC ${runtime_sources})
target_include_directories(lite PUBLIC include)
target_link_libraries(lite PUBLIC -pthread m)

include(simd/isas.cmake)
include(kernels/families.cmake)

if(LITE_DEVICE_BINARIES)
  add_subdirectory(device)
endif()
