cmake_minimum_required(VERSION 3.18...3.31)
project(pss_fast LANGUAGES CXX)

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core csrc/module.cpp csrc/downscale_bits.cpp csrc/decode_g4.cpp
                    csrc/jpeg_block_means.cpp csrc/cut_chain.cpp csrc/switch_gaps.cpp
                    csrc/merge_neighbours.cpp csrc/start_margins.cpp csrc/instructions.cpp
                    csrc/shrink_g4.cpp csrc/link_average.cpp csrc/compare_codes.cpp
                    csrc/find_components.cpp csrc/bind_lines.cpp csrc/runs.cpp
                    csrc/threshold_grey.cpp csrc/page_marks.cpp csrc/text_lines.cpp)
target_compile_features(_core PRIVATE cxx_std_17)
if(NOT MSVC)
  target_compile_options(_core PRIVATE -Wall -Wextra)
endif()

install(TARGETS _core DESTINATION pss_fast)
