// The array types and the argument checks that the parts of pss_fast._core share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>

#include "cells.hpp"

namespace pss::bindings {

namespace py = pybind11;
using namespace py::literals;

using Bytes = py::array_t<uint8_t, py::array::c_style>;
using Flags = py::array_t<bool>;
using Floats = py::array_t<float, py::array::c_style>;
using Integers = py::array_t<int64_t, py::array::c_style>;
constexpr size_t MAX_SIDE = size_t{1} << 20;

inline void check_size(size_t width, size_t height) {
    if (width == 0 || height == 0 || width > MAX_SIDE || height > MAX_SIDE)
        throw py::value_error("width and height must be between 1 and 2**20");
}

inline Box checked_box(std::array<size_t, 4> box, size_t width, size_t height) {
    const auto [left, top, right, bottom] = box;
    if (left >= right || top >= bottom || right > width || bottom > height)
        throw py::value_error("box must be a non-empty part of the bitmap");
    return {left, top, right, bottom};
}

// The rows and the columns.
inline std::array<size_t, 2> checked_shape(const Bytes& pixels) {
    if (pixels.ndim() != 2) throw py::value_error("the picture must have two dimensions");
    check_size(static_cast<size_t>(pixels.shape(1)), static_cast<size_t>(pixels.shape(0)));
    return {static_cast<size_t>(pixels.shape(0)), static_cast<size_t>(pixels.shape(1))};
}

template <typename Work>
auto without_gil(Work work) {
    py::gil_scoped_release release;
    return work();
}

void bind_decoders(py::module_& module);
void bind_lines(py::module_& module);

}  // namespace pss::bindings
