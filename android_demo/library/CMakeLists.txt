# The engine for the Gradle build, with the NDK. The Makefile builds the same sources without it.
cmake_minimum_required(VERSION 3.22)
project(ondevice_android C)

set(ENGINE ${CMAKE_CURRENT_SOURCE_DIR}/../../ondevice/engine)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ENGINE}/sources.txt)
file(STRINGS ${ENGINE}/sources.txt SOURCES)
list(TRANSFORM SOURCES PREPEND ${ENGINE}/)

add_library(ondevice SHARED jni.c ${SOURCES})
target_include_directories(ondevice PRIVATE ${ENGINE}/include ../build/tables)
target_compile_options(ondevice PRIVATE -std=c99 -O2 -fno-unroll-loops -fvisibility=hidden -DOD_PORTABLE)
target_link_libraries(ondevice PRIVATE m)
target_link_options(ondevice PRIVATE -Wl,--no-undefined,-z,max-page-size=16384,-z,common-page-size=16384)
