# The engine as the library `ondevice`, which is static unless BUILD_SHARED_LIBS is on.
cmake_minimum_required(VERSION 3.18)
project(ondevice C)
if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The projection's tables are derived from its specification, by Python's standard library alone.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
set(ROOT ${PROJECT_SOURCE_DIR}/../..)
set(OPS ${ROOT}/ondevice/ops)
file(GLOB SPECIFICATION ${ROOT}/ondevice/projection/*.py ${ROOT}/ondevice/projection/*.txt
     ${ROOT}/ondevice/text/*.py)
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/tables.h
  COMMAND Python3::Interpreter -B -m ondevice.ops.tables ${PROJECT_BINARY_DIR}/tables.h
  WORKING_DIRECTORY ${ROOT}
  DEPENDS ${OPS}/tables.py ${ROOT}/pyproject.toml ${SPECIFICATION})

file(STRINGS sources.txt SOURCES)
add_library(ondevice ${SOURCES} ${PROJECT_BINARY_DIR}/tables.h)
set_target_properties(ondevice PROPERTIES
  C_STANDARD 99 C_EXTENSIONS OFF C_VISIBILITY_PRESET hidden DEFINE_SYMBOL ONDEVICE_BUILD_DLL)
target_include_directories(ondevice
  PRIVATE ${PROJECT_BINARY_DIR} PUBLIC ${PROJECT_SOURCE_DIR}/include)
if(NOT MSVC)
  # The kernels are tuned by hand, and more optimization would only make them larger.
  target_compile_options(ondevice PRIVATE
    $<$<CONFIG:Release>:-O2 -fno-unroll-loops -fno-asynchronous-unwind-tables>)
  target_link_libraries(ondevice PRIVATE m)
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  add_executable(example example.c)
  target_link_libraries(example ondevice)
endif()
