# Builds the Python extension. arm_kernels/ builds by itself, without Python.
cmake_minimum_required(VERSION 3.26)
project(lite_python LANGUAGES C)

set(LITE_DEVICE_BINARIES OFF)
set(LITE_PACKAGE OFF)
add_subdirectory(arm_kernels)

find_package(Python REQUIRED COMPONENTS Interpreter Development.SABIModule NumPy)
file(GLOB headers CONFIGURE_DEPENDS arm_kernels/include/*.h)
set(generator ${PROJECT_SOURCE_DIR}/binding/generate.py)
add_custom_command(
  OUTPUT _native.c
  COMMAND Python::Interpreter ${generator} _native.c ${headers}
  DEPENDS ${headers} ${generator})
Python_add_library(_native MODULE USE_SABI 3.10 WITH_SOABI _native.c)
target_link_libraries(_native PRIVATE lite)
Python_add_library(_arrays MODULE USE_SABI 3.10 WITH_SOABI binding/arrays.c binding/runs.c)
target_include_directories(_arrays PRIVATE arm_kernels/include)
target_include_directories(_arrays SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_compile_options(_arrays PRIVATE -Wall -Wextra $<$<BOOL:${LITE_WERROR}>:-Werror>)
install(TARGETS _native _arrays DESTINATION lite/core)

# For `lite device build` and --flagfile outside a checkout.
install(DIRECTORY arm_kernels flags java DESTINATION lite FILES_MATCHING
        PATTERN *.c PATTERN *.h PATTERN *.inc PATTERN *.cmake PATTERN CMakeLists.txt PATTERN *.flags
        PATTERN *.java PATTERN proguard.txt PATTERN CMakeFiles EXCLUDE PATTERN tests EXCLUDE)
