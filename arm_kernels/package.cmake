# The shared library, and the package that gives lite::static and lite::shared to find_package(lite).

add_library(lite_shared SHARED $<TARGET_OBJECTS:lite>)
add_library(lite::shared ALIAS lite_shared)
target_sources(lite_shared PRIVATE ${lite_kernel_objects})
target_include_directories(lite_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(lite_shared PRIVATE -pthread m)
set_target_properties(lite_shared PROPERTIES OUTPUT_NAME lite EXPORT_NAME shared)
set_target_properties(lite PROPERTIES EXPORT_NAME static)

install(FILES include/lite.h DESTINATION include)
install(TARGETS lite lite_shared EXPORT lite DESTINATION lib INCLUDES DESTINATION include)
install(EXPORT lite NAMESPACE lite:: FILE lite-config.cmake DESTINATION lib/cmake/lite)
