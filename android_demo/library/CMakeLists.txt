# The engine, for Gradle and the NDK. `ondevice bundle` puts ondevice.c beside this file.
cmake_minimum_required(VERSION 3.22)
project(ondevice_android C)

add_library(ondevice SHARED jni.c ondevice.c)
target_compile_options(ondevice PRIVATE -std=c99 -O2 -fno-unroll-loops -fvisibility=hidden -DOD_PORTABLE)
target_link_libraries(ondevice PRIVATE m)
target_link_options(ondevice PRIVATE -Wl,--no-undefined,-z,max-page-size=16384,-z,common-page-size=16384)
