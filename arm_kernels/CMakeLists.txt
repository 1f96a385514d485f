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

add_compile_definitions(_GNU_SOURCE _DARWIN_C_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno -pthread
                    $<$<BOOL:${LITE_WERROR}>:-Werror>)
include_directories(. include)
if(LITE_SANITIZE)
  add_compile_options(-fsanitize=${LITE_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                      -DLITE_SANITIZED -Wno-maybe-uninitialized)
  add_link_options(-fsanitize=${LITE_SANITIZE})
endif()

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c program/*.c kernels/*/*_step.c)
add_library(lite STATIC ${runtime_sources}
  kernels/layout/chunking.c kernels/layout/chunks.c kernels/layout/copy.c kernels/layout/plan.c
  kernels/image/image_to_tensor.c kernels/gemm/gemm.c)
target_include_directories(lite PUBLIC include)
target_link_libraries(lite PUBLIC -pthread m)

set(every_isa_sources kernels/layout/runs.c kernels/image/normalize.c kernels/elementwise/strips.c
  kernels/reduce/folds.c kernels/window/taps.c kernels/rows/rows.c)
set(vector_isa_sources ${every_isa_sources} kernels/layout/interleave.c kernels/layout/transpose.c)

# Only these objects get a set's compiler flags, so the rest runs on any CPU of the architecture.
function(lite_add_isa isa)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS")
  string(TOUPPER ${isa} upper)
  add_library(lite_${isa} OBJECT kernels/tables.c kernels/gemm/tiles.c ${arg_SOURCES})
  target_compile_definitions(lite_${isa} PRIVATE LITE_ISA=${isa} LITE_ISA_${upper})
  target_compile_options(lite_${isa} PRIVATE ${arg_FLAGS})
  target_sources(lite PRIVATE $<TARGET_OBJECTS:lite_${isa}>)
  target_compile_definitions(lite PRIVATE LITE_HAS_${upper})
endfunction()

# The compiler is asked, because a 32-bit system may run on a 64-bit kernel (Raspberry Pi OS).
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" LITE_FOR_X86_64)
check_symbol_exists(__aarch64__ "" LITE_FOR_AARCH64)
check_symbol_exists(__arm__ "" LITE_FOR_ARMV7)
set(LITE_ARMV7_NEON_FLAGS "-march=armv7-a;-mfpu=neon" CACHE STRING "How to enable NEON on ARMv7")

# gcc's early scheduling hoists loads until a GEMM tile no longer fits the registers.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(kernels/gemm/tiles.c PROPERTIES COMPILE_OPTIONS -fno-schedule-insns)
endif()

lite_add_isa(portable SOURCES ${every_isa_sources} kernels/layout/strided.c)
if(LITE_FOR_X86_64)
  lite_add_isa(avx2 SOURCES ${vector_isa_sources} FLAGS -mavx2 -mfma -mtune=haswell)
  if(LITE_EMULATE_AVX512)
    add_compile_definitions(LITE_EMULATE_AVX512)
    lite_add_isa(avx512 FLAGS -mavx2 -mfma -Wno-psabi)
  else()
    lite_add_isa(avx512 FLAGS -mavx512f -mfma)
  endif()
elseif(LITE_FOR_AARCH64)
  lite_add_isa(neon SOURCES ${vector_isa_sources})
elseif(LITE_FOR_ARMV7)
  lite_add_isa(neon SOURCES ${vector_isa_sources} FLAGS ${LITE_ARMV7_NEON_FLAGS})
endif()

if(LITE_DEVICE_BINARIES)
  add_subdirectory(device)
endif()
