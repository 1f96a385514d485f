file(GLOB step_families CONFIGURE_DEPENDS lite_test/twins/*.c)
foreach(source ${step_families})
  get_filename_component(family ${source} NAME_WE)
  string(APPEND step_declarations "extern const step_maker ${family}_steps[];\n")
  string(APPEND step_tables "${family}_steps, ")
endforeach()
file(GENERATE OUTPUT step_families.c CONTENT "#include \"tools/lite_test/step_cases.h\"
${step_declarations}const step_maker *const step_families[] = {${step_tables}NULL};\n")

# Each binary takes what it needs from these. The fuzzer draws on both of the others.
file(GLOB parts CONFIGURE_DEPENDS common/*.c lite_run/*.c lite_test/*.c)
list(FILTER parts EXCLUDE REGEX "/lite_[a-z]+\\.c$")
add_library(lite_tools STATIC ${parts} ${step_families} ${CMAKE_CURRENT_BINARY_DIR}/step_families.c)
target_link_libraries(lite_tools PUBLIC lite)

add_executable(lite_run lite_run/lite_run.c)
set(binaries lite_run)
if(NOT LITE_OMITTED_KINDS) # as it tests them all
  add_executable(lite_test lite_test/lite_test.c)
  list(APPEND binaries lite_test)
endif()
if(LITE_SANITIZE)
  file(GLOB fuzzer CONFIGURE_DEPENDS fuzz/*.c)
  add_executable(lite_fuzz ${fuzzer})
  list(APPEND binaries lite_fuzz)
endif()

foreach(binary ${binaries})
  target_link_libraries(${binary} PRIVATE lite_tools)
  set_target_properties(${binary} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
  # The NDK links statically only for its newest API level: for older ones, bionic rejects the TLS
  # segment. Other toolchains must, as Android lacks their dynamic loader.
  if(NOT APPLE AND NOT ANDROID AND NOT LITE_SANITIZE)
    target_link_options(${binary} PRIVATE -static)
  endif()
  install(TARGETS ${binary} DESTINATION bin)
endforeach()
