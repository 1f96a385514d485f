# The instruction sets of the target, each with the flags that only its own objects get.
# runtime/isa.c says which CPU features each needs.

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

lite_isa(portable)
if(LITE_FOR_X86_64)
  lite_isa(avx2 -mavx2 -mfma -mtune=haswell)
  if(LITE_EMULATE_AVX512)
    add_compile_definitions(LITE_EMULATE_AVX512)
    lite_isa(avx512 -mavx2 -mfma -Wno-psabi)
  else()
    lite_isa(avx512 -mavx512f -mfma)
  endif()
elseif(LITE_FOR_AARCH64)
  lite_isa(neon)
elseif(LITE_FOR_ARMV7)
  lite_isa(neon ${LITE_ARMV7_NEON_FLAGS})
endif()
