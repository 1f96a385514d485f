# Each folder's family.cmake declares its sources and kernels. The tables that the registry reads
# are written from those.

# Sources that are compiled once.
macro(lite_sources)
  foreach(source ${ARGN})
    target_sources(lite PRIVATE ${CMAKE_CURRENT_LIST_DIR}/${source})
  endforeach()
endmacro()

# A source that is compiled for each of ISAS that the target has, and defines the table
# LITE_FOR_ISA(lite_<table>_kernels). Earlier tables are preferred. For each of HALF_ISAS it is
# compiled with LITE_HALF, as simd/reals.h describes.
macro(lite_kernels table source)
  cmake_parse_arguments(arg "" "" "ISAS;HALF_ISAS;GCC_FLAGS;CLANG_FLAGS" ${ARGN})
  list(TRANSFORM arg_HALF_ISAS APPEND _half)
  set(forms ${arg_ISAS})
  if(LITE_HALVES)
    list(APPEND forms ${arg_HALF_ISAS})
  endif()
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_LIST_DIR}/${source})
  if(path IN_LIST LITE_OMITTED_KERNELS)
    set(forms "")
  endif()
  foreach(form ${forms})
    set(compiled ${form})
    set(objects ${form})
    string(REPLACE portable neon faster ${form})
    if(form MATCHES portable AND neon IN_LIST lite_isas AND faster IN_LIST forms)
      if(LITE_NEON_AS_PORTABLE AND LITE_FOR_AARCH64)
        set(compiled ${faster})
        set(objects ${faster})
      else()
        string(REPLACE portable spare objects ${form})
      endif()
    endif()
    list(APPEND lite_${objects}_sources ${CMAKE_CURRENT_LIST_DIR}/${source})
    list(APPEND lite_${form}_tables lite_${table}_kernels_${compiled})
  endforeach()
  set(flags ${arg_CLANG_FLAGS})
  if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    set(flags ${arg_GCC_FLAGS})
  endif()
  set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/${source}
                              PROPERTIES COMPILE_OPTIONS "${flags}")
endmacro()

file(GLOB families CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*/family.cmake)
foreach(family ${families})
  include(${family})
endforeach()

# The objects of one set, if it has any in this form. Further arguments are definitions.
macro(lite_objects form isa)
  if(lite_${form}_sources)
    add_library(lite_${form} OBJECT ${lite_${form}_sources})
    target_compile_definitions(lite_${form} PRIVATE LITE_ISA=${isa} ${ARGN})
    target_compile_options(lite_${form} PRIVATE ${lite_${isa}_flags})
    list(APPEND lite_kernel_objects $<TARGET_OBJECTS:lite_${form}>)
  endif()
endmacro()

# The portable kernels that NEON's replace serve only a second opinion, and the rare ARMv7 without
# NEON. Unrolled, they would take more room than all the others.
foreach(half "" _half)
  string(REPLACE _half LITE_HALF definition "${half}")
  lite_objects(spare${half} portable LITE_ISA_PORTABLE LITE_PLAIN_LOOPS ${definition})
  if(TARGET lite_spare${half})
    target_compile_options(lite_spare${half} PRIVATE ${lite_small_code})
  endif()
endforeach()

set(declarations "")
set(tables "const bool lite_has_half_kernels = $<BOOL:${LITE_HALVES}>;\n")
foreach(isa ${lite_isas})
  string(TOUPPER ${isa} upper)
  lite_objects(${isa} ${isa} LITE_ISA_${upper})
  lite_objects(${isa}_half ${isa} LITE_ISA_${upper} LITE_HALF)
  target_compile_definitions(lite PRIVATE LITE_HAS_${upper})
  string(APPEND tables "const lite_kernel *const lite_tables_${isa}[] = {\n")
  foreach(table ${lite_${isa}_tables} ${lite_${isa}_half_tables})
    string(APPEND declarations "extern const lite_kernel ${table}[];\n")
    string(APPEND tables "${table},\n")
  endforeach()
  string(APPEND tables "NULL};\n")
endforeach()

file(GENERATE OUTPUT tables.c CONTENT "#include \"runtime/registry.h\"\n${declarations}${tables}")
target_sources(lite PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/tables.c ${lite_kernel_objects})
