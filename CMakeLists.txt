cmake_minimum_required(VERSION 3.20)
project(boltzcore LANGUAGES CXX)

include(cmake/compilers.cmake)

option(BOLTZCORE_PYTHON "Build the extension modules" ON)
option(BOLTZCORE_NATIVE_TOOLS "Build the programs that link the core alone" OFF)
option(BOLTZCORE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Most of a file's time goes on its headers, so each target is compiled as one file. Names in
# unnamed namespaces must therefore differ between files.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each target as one file")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_package(OpenMP)  # optional: it says how many threads may run, and where
find_package(Threads REQUIRED)
if(BOLTZCORE_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
endif()
include(third_party/eigen.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM core_sources ${binding_sources})
# Eigen is slow to compile and seldom changes, so the one file that includes it stays apart.
set_source_files_properties(cpp/core/dense.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Each instruction set gets a library and a module of its own. Mixed in one shared object, they
# would share inline symbols, and either could end up running the other's code.
function(add_instruction_set name)
  add_library(core_${name} STATIC ${core_sources})
  target_include_directories(core_${name} PUBLIC cpp)
  target_link_libraries(core_${name} PRIVATE eigen
    PUBLIC Threads::Threads $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
  target_compile_options(core_${name} PUBLIC ${ARGN} -ffp-contract=fast -fno-math-errno
    -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${BOLTZCORE_WERROR}>:-Werror>)
  if(BOLTZCORE_PYTHON)
    pybind11_add_module(_${name} NO_EXTRAS ${binding_sources})
    target_compile_definitions(_${name} PRIVATE BOLTZCORE_MODULE=_${name})
    target_compile_options(_${name} PRIVATE -O1)
    target_link_libraries(_${name} PRIVATE core_${name})
    install(TARGETS _${name} DESTINATION boltzcore/_core)
  endif()
  set(instruction_sets ${instruction_sets} ${name} PARENT_SCOPE)
endfunction()

add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt -mtune=haswell)
  add_instruction_set(avx2 ${avx2})
  add_instruction_set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
endif()

if(BOLTZCORE_NATIVE_TOOLS)
  file(GLOB tools CONFIGURE_DEPENDS bench/native/*.cpp tests/native/*.cpp)
  foreach(source IN LISTS tools)
    cmake_path(GET source STEM tool)
    foreach(name IN LISTS instruction_sets)
      add_executable(${tool}_${name} ${source})
      target_link_libraries(${tool}_${name} PRIVATE core_${name})
    endforeach()
  endforeach()
endif()
