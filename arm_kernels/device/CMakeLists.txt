add_executable(lite_test
  buffer.c compare.c flags.c lite_test.c random_cases.c reference.c report.c
  step_cases.c step_reference.c step_runs.c timed_cases.c timing.c)
target_link_libraries(lite_test PRIVATE lite)
set_target_properties(lite_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

if(NOT APPLE AND NOT LITE_SANITIZE)
  # Android has no Linux dynamic loader, and its newer kernels use 16 KiB pages.
  target_link_options(lite_test PRIVATE -static -Wl,-z,max-page-size=65536
                      $<$<BOOL:${LITE_STRIP}>:-s>)
endif()
