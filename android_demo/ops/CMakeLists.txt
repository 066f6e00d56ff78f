# The ops for the Gradle build, with the NDK. The Makefile builds the same sources without it.
cmake_minimum_required(VERSION 3.22)
project(ondevice_ops C)

set(OPS ${CMAKE_CURRENT_SOURCE_DIR}/../../ondevice/ops)
file(GLOB SOURCES CONFIGURE_DEPENDS ${OPS}/*.c)
list(FILTER SOURCES EXCLUDE REGEX "tensorflow_adapter.c$")

add_library(ondevice_ops SHARED jni.c ${SOURCES})
target_include_directories(ondevice_ops PRIVATE ${OPS} ../build/tables)
target_compile_options(ondevice_ops PRIVATE -std=c11 -O3 -fvisibility=hidden -DOD_PORTABLE)
target_link_options(ondevice_ops PRIVATE -Wl,--no-undefined,-z,max-page-size=16384,-z,common-page-size=16384)
