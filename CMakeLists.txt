cmake_minimum_required(VERSION 3.18...3.31)
project(pss_fast LANGUAGES CXX)

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS csrc/*.cpp)
pybind11_add_module(_core ${sources})
target_compile_features(_core PRIVATE cxx_std_17)
if(NOT MSVC)
  target_compile_options(_core PRIVATE -Wall -Wextra)
endif()

install(TARGETS _core DESTINATION pss_fast)
