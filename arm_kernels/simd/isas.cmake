# The instruction sets of the target, each with the flags that only its own objects get.
# runtime/isa.c says which CPU features each needs. A set that only adds int8 instructions takes
# the vectors of the one that it extends.

macro(lite_isa isa)
  list(APPEND lite_isas ${isa})
  set(lite_${isa}_flags ${ARGN})
endmacro()

# The compiler is asked, because a 32-bit system may run on a 64-bit kernel (Raspberry Pi OS).
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" LITE_FOR_X86_64)
check_symbol_exists(__aarch64__ "" LITE_FOR_AARCH64)
check_symbol_exists(__arm__ "" LITE_FOR_ARMV7)
set(LITE_ARMV7_NEON_FLAGS "-march=armv7-a;-mfpu=neon" CACHE STRING "How to enable NEON on ARMv7")
set(LITE_AARCH64_BASE_FLAG "-march=armv8.2-a" CACHE STRING "What +dotprod and +i8mm are added to")

lite_isa(portable)
if(LITE_FOR_X86_64)
  lite_isa(avx2 -mavx2 -mfma -mtune=haswell)
  if(LITE_EMULATE_AVX512)
    add_compile_definitions(LITE_EMULATE_AVX512)
    lite_isa(avx512 -mavx2 -mfma -Wno-psabi)
    lite_isa(avx512vnni ${lite_avx512_flags} -DLITE_ISA_AVX512)
    lite_isa(avxvnni ${lite_avx2_flags} -DLITE_ISA_AVX2)
  else()
    lite_isa(avx512 -mavx512f -mfma)
    if(CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
      lite_isa(avx512vnni ${lite_avx512_flags} -mavx512bw -mavx512vl -mavx512vnni
             -DLITE_ISA_AVX512)
      lite_isa(avxvnni ${lite_avx2_flags} -mavxvnni -DLITE_ISA_AVX2)
    endif()
  endif()
elseif(LITE_FOR_AARCH64)
  lite_isa(neon)
  if(CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 11)
    lite_isa(dotprod ${LITE_AARCH64_BASE_FLAG}+dotprod -DLITE_ISA_NEON)
    lite_isa(i8mm ${LITE_AARCH64_BASE_FLAG}+i8mm -DLITE_ISA_NEON)
  endif()
elseif(LITE_FOR_ARMV7)
  lite_isa(neon ${LITE_ARMV7_NEON_FLAGS})
endif()
