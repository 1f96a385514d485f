cmake_minimum_required(VERSION 3.19)
project(decode LANGUAGES C)

find_package(lite REQUIRED)
add_executable(decode decode.c)
target_link_libraries(decode PRIVATE lite::static)
