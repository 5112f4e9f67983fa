cmake_minimum_required(VERSION 3.20)
project(polysim LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

option(POLYSIM_WERROR "Treat warnings as errors" OFF)
set(POLYSIM_SANITIZE "" CACHE STRING "Sanitizers for the C++ tests, such as address,undefined")

if(MSVC)
  add_compile_options(/fp:precise /permissive- /utf-8)
else()
  # Fused multiply-add would make one seed give different graphs on different processors.
  add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow)
  if(POLYSIM_WERROR)
    add_compile_options(-Werror)
  endif()
endif()
if(POLYSIM_SANITIZE)
  add_compile_options(-fsanitize=${POLYSIM_SANITIZE} -fno-sanitize-recover=all -g1 -Og)
  add_compile_definitions(POLYSIM_SANITIZED _GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${POLYSIM_SANITIZE})
endif()

file(GLOB engine_sources CONFIGURE_DEPENDS
  cpp/support/*.cpp cpp/model/*.cpp cpp/kinetics/*.cpp cpp/topology/*.cpp cpp/live/*.cpp
  cpp/run/*.cpp cpp/bulk/*.cpp cpp/graphs/*.cpp cpp/atoms/*.cpp
  cpp/ensemble/*.cpp cpp/features/*.cpp cpp/vectors/choice.cpp)
add_library(engine STATIC ${engine_sources})
target_include_directories(engine PUBLIC cpp)
# Most files take longer to read these than to compile.
target_precompile_headers(engine PRIVATE
  <algorithm> <array> <cmath> <functional> <map> <memory> <numeric> <optional> <span> <string>
  <vector>)

# One build of the vector loops for each instruction set. The widest that runs is chosen at start.
function(add_kernels name doubles)
  add_library(${name} OBJECT cpp/vectors/kernels.cpp)
  target_include_directories(${name} PRIVATE cpp)
  target_compile_definitions(${name} PRIVATE POLYSIM_KERNELS=${name} POLYSIM_WIDTH=${doubles})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_sources(engine PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()
add_kernels(portable 2)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ cstddef POLYSIM_IS_X86)
if(POLYSIM_IS_X86 AND NOT MSVC)
  add_kernels(avx2 4 -mavx2)
  add_kernels(avx512 8 -mavx512f)
  target_compile_definitions(engine PRIVATE POLYSIM_X86_KERNELS)
endif()

if(SKBUILD)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE engine)
  install(TARGETS _core DESTINATION polysim)
else()
  find_package(Threads REQUIRED)
  find_package(doctest REQUIRED)
  file(GLOB test_sources CONFIGURE_DEPENDS cpp/tests/*.cpp)
  add_executable(engine_tests ${test_sources})
  target_link_libraries(engine_tests PRIVATE engine doctest::doctest Threads::Threads)
  target_compile_definitions(engine_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
  if(POLYSIM_SANITIZE)
    # Optimizing doctest's own code would take longer than all the tests run.
    set_source_files_properties(cpp/tests/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
  endif()
endif()
