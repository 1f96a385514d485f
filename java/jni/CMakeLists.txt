# liblite_jni.so. arm_kernels/ builds it when LITE_JNI names this folder.
set(LITE_JNI_INCLUDES "" CACHE STRING "The folders of jni.h and jni_md.h; the NDK has its own")

set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
file(GENERATE OUTPUT ${exports} CONTENT "{ global: JNI_OnLoad; Java_*; local: *; };\n")

add_library(lite_jni SHARED lite_jni.c)
target_include_directories(lite_jni SYSTEM PRIVATE ${LITE_JNI_INCLUDES})
target_link_libraries(lite_jni PRIVATE lite)
target_link_options(lite_jni PRIVATE -Wl,--version-script=${exports})
install(TARGETS lite_jni DESTINATION jni)
