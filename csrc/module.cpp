// pss_fast._core: checks arguments, releases the GIL and calls the kernels.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <optional>
#include <string_view>

#include "decode_g4.hpp"
#include "downscale_bits.hpp"
#include "jpeg_block_means.hpp"

namespace py = pybind11;
using namespace py::literals;

namespace {

using Bytes = py::array_t<uint8_t, py::array::c_style>;
constexpr size_t MAX_SIDE = size_t{1} << 20;

void check_size(size_t width, size_t height) {
    if (width == 0 || height == 0 || width > MAX_SIDE || height > MAX_SIDE)
        throw py::value_error("width and height must be between 1 and 2**20");
}

Bytes downscale_bits(const Bytes& packed, std::array<size_t, 4> box, size_t width, size_t height) {
    check_size(width, height);
    if (packed.ndim() != 2) throw py::value_error("packed must have two dimensions");
    const auto rows = static_cast<size_t>(packed.shape(0));
    const auto stride = static_cast<size_t>(packed.shape(1));
    const auto [left, top, right, bottom] = box;
    if (left >= right || top >= bottom || right > stride * 8 || bottom > rows)
        throw py::value_error("box must be a non-empty part of the bitmap");

    Bytes out({height, width});
    const uint8_t* source = packed.data();
    uint8_t* target = out.mutable_data();
    {
        py::gil_scoped_release release;
        pss::downscale_bits(source, stride, {left, top, right, bottom}, target, width, height);
    }
    return out;
}

py::tuple decode_g4(const py::bytes& data, size_t width, size_t height, bool byte_aligned) {
    check_size(width, height);
    const std::string_view code = data;
    Bytes packed({height, (width + 7) / 8});
    uint8_t* target = packed.mutable_data();
    size_t sound_rows;
    {
        py::gil_scoped_release release;
        sound_rows = pss::decode_g4(reinterpret_cast<const uint8_t*>(code.data()), code.size(),
                                    width, height, byte_aligned, target);
    }
    return py::make_tuple(packed, sound_rows);
}

std::optional<Bytes> jpeg_block_means(const py::bytes& data) {
    const std::string_view file = data;
    pss::GreyImage image;
    {
        py::gil_scoped_release release;
        image = pss::jpeg_block_means(reinterpret_cast<const uint8_t*>(file.data()), file.size());
    }
    if (image.pixels.empty()) return std::nullopt;
    return Bytes({image.height, image.width}, image.pixels.data());
}

}  // namespace

PYBIND11_MODULE(_core, module) {
    module.def("downscale_bits", &downscale_bits, "packed"_a, "box"_a, "width"_a, "height"_a);
    module.def("decode_g4", &decode_g4, "data"_a, "width"_a, "height"_a, "byte_aligned"_a = false);
    module.def("jpeg_block_means", &jpeg_block_means, "data"_a);
}
