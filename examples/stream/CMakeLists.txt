cmake_minimum_required(VERSION 3.19)
project(hear_speech LANGUAGES C)

find_package(lite REQUIRED)
add_executable(hear_speech hear_speech.c)
target_link_libraries(hear_speech PRIVATE lite::static)
