file(GLOB step_families CONFIGURE_DEPENDS steps/*.c)
foreach(source ${step_families})
  get_filename_component(family ${source} NAME_WE)
  string(APPEND step_declarations "extern const step_maker ${family}_steps[];\n")
  string(APPEND step_tables "${family}_steps, ")
endforeach()
file(CONFIGURE OUTPUT step_families.c CONTENT "#include \"device/step_cases.h\"
${step_declarations}const step_maker *const step_families[] = {${step_tables}NULL};\n")

add_executable(lite_test
  buffer.c compare.c flags.c frame_cases.c lite_test.c random_cases.c reference.c report.c
  step_cases.c step_runs.c timed_cases.c timing.c window_cases.c
  ${step_families} ${CMAKE_CURRENT_BINARY_DIR}/step_families.c)
add_executable(lite_run flags.c lite_run.c npy_elements.c npy_header.c run_files.c run_report.c)

foreach(binary lite_test lite_run)
  target_link_libraries(${binary} PRIVATE lite)
  set_target_properties(${binary} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
  if(NOT APPLE AND NOT LITE_SANITIZE)
    target_link_options(${binary} PRIVATE -static) # Android has no Linux dynamic loader
  endif()
  install(TARGETS ${binary} DESTINATION bin)
endforeach()
