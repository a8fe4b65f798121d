// The part of pss_fast._core that decodes, shrinks and recodes stored pixels.
#include "bindings.hpp"
#include "downscale_bits.hpp"
#include "encode_g4.hpp"
#include "join_strips.hpp"
#include "jpeg_blocks.hpp"
#include "resample_tones.hpp"
#include "shrink_rows.hpp"

namespace pss::bindings {
namespace {

// The strips, the columns, the rows, those of a strip, PDF's K, and whether rows begin a byte.
using Fax = std::tuple<std::vector<py::bytes>, size_t, size_t, size_t, int, bool>;
using Sides = std::array<size_t, 4>;

FaxImage checked_fax(const Fax& fax) {
    const auto& [strips, columns, rows, strip_rows, k, byte_aligned] = fax;
    check_size(columns, rows);
    if (strip_rows == 0) throw py::value_error("a strip must have a row");
    const FaxCoding coding = k < 0    ? FaxCoding::GROUP_4
                             : k == 0 ? FaxCoding::GROUP_3
                                      : FaxCoding::GROUP_3_MIXED;
    return {{strips.begin(), strips.end()}, columns, rows, strip_rows, coding, byte_aligned};
}

PackedImage checked_bits(const Bytes& packed, size_t width) {
    const auto [height, stride] = checked_shape(packed);
    check_size(width, height);
    if (width > 8 * stride) throw py::value_error("the rows are shorter than the width");
    return {packed.data(), stride, width, height};
}

// Returns a new picture, which `work` fills without the GIL.
template <typename Work>
Bytes filled(size_t width, size_t height, Work work) {
    check_size(width, height);
    Bytes out({height, width});
    without_gil([&, target = out.mutable_data()] { work(target); });
    return out;
}

Bytes shrink_bits(const Bytes& packed, Sides box, size_t width, size_t height) {
    const std::array<size_t, 2> shape = checked_shape(packed);
    const Box part = checked_box(box, 8 * shape[1], shape[0]);
    return filled(width, height, [&](uint8_t* out) {
        downscale_bits(packed.data(), shape[1], part, out, width, height);
    });
}

py::tuple shrink_fax(const Fax& fax, Sides box, size_t width, size_t height) {
    const FaxImage image = checked_fax(fax);
    const Box part = checked_box(box, image.width, image.height);
    size_t sound_rows = 0;
    const Bytes pixels = filled(width, height, [&](uint8_t* out) {
        sound_rows = shrink_rows(image, part, out, width, height);
    });
    return py::make_tuple(pixels, sound_rows);
}

Bytes shrink_runs(const Runs& image, Sides box, size_t width, size_t height) {
    const Box part = checked_box(box, image.width, image.height());
    if (static_cast<size_t>(std::max(image.width, image.height())) > MAX_SIDE)
        throw py::value_error("the image is too large");
    return filled(width, height,
                  [&](uint8_t* out) { shrink_rows(image, part, out, width, height); });
}

Bytes resample(const Bytes& pixels, std::array<double, 4> box, size_t width, size_t height) {
    std::vector<size_t> shape(pixels.shape(), pixels.shape() + pixels.ndim());
    if (shape.size() != 2 && (shape.size() != 3 || shape[2] != 3))
        throw py::value_error("the picture must be grey or RGB");
    const ToneImage image{pixels.data(), shape[1], shape[0], shape.size() == 2 ? 1 : shape[2]};
    check_size(image.width, image.height), check_size(width, height);
    const auto [left, top, right, bottom] = box;
    if (!(0 <= left && left <= right && right <= image.width && 0 <= top && top <= bottom &&
          bottom <= image.height))
        throw py::value_error("box must be a part of the picture");
    shape[0] = height, shape[1] = width;
    Bytes out(shape);
    without_gil(
        [&, target = out.mutable_data()] { resample_tones(image, box, target, width, height); });
    return out;
}

py::bytes bits_to_g4(const Bytes& packed, size_t width) {
    const PackedImage image = checked_bits(packed, width);
    return without_gil([&] { return encode_g4(image); });
}

py::tuple fax_to_g4(const Fax& fax) {
    const FaxImage image = checked_fax(fax);
    size_t sound_rows;
    const py::bytes data = without_gil([&] { return encode_g4(image, sound_rows); });
    return py::make_tuple(data, sound_rows);
}

template <std::optional<std::string> (*kernel)(const Strips&)>
std::optional<py::bytes> joined(const std::vector<py::bytes>& data, size_t strip_bytes,
                                size_t image_bytes) {
    const Strips strips{{data.begin(), data.end()}, strip_bytes, image_bytes};
    const std::optional<std::string> whole = without_gil([&] { return kernel(strips); });
    return whole ? std::optional<py::bytes>(*whole) : std::nullopt;
}

py::tuple of_fax(const Fax& fax) {
    const FaxImage image = checked_fax(fax);
    size_t sound_rows;
    Runs runs = without_gil([&] { return runs_of(image, sound_rows); });
    return py::make_tuple(std::move(runs), sound_rows);
}

Runs of_bits(const Bytes& packed, size_t width) {
    const PackedImage image = checked_bits(packed, width);
    return without_gil([&] { return runs_of(image); });
}

Runs of_grey(const Bytes& pixels) {
    const std::array<size_t, 2> shape = checked_shape(pixels);
    return without_gil([&] { return runs_of_grey(pixels.data(), shape[1], shape[0]); });
}

Runs of_patches(const std::vector<std::tuple<const Runs*, int32_t, int32_t>>& placed, size_t width,
                size_t height) {
    check_size(width, height);
    std::vector<Patch> patches;
    for (const auto& [image, left, top] : placed) {
        if (!image || std::max(std::abs(int64_t{left}), std::abs(int64_t{top})) > int64_t{MAX_SIDE})
            throw py::value_error("a patch must have runs, and lie within 2**20 of the corner");
        patches.push_back({image, left, top});
    }
    return without_gil(
        [&] { return united(patches, static_cast<int32_t>(width), static_cast<int32_t>(height)); });
}

Runs thin(const Runs& image, size_t step) { return check_size(step, 1), thinned(image, step); }

Runs crop(const Runs& image, Sides box) {
    return cropped(image, checked_box(box, static_cast<size_t>(image.width),
                                      static_cast<size_t>(image.height())));
}

Flags pixels_of(const Runs& image) {
    Flags pixels({image.height(), image.width});
    std::fill_n(pixels.mutable_data(), pixels.size(), false);
    for (int32_t y = 0; y < image.height(); ++y)
        for (const Run* run = image.begin(y); run < image.end(y); ++run)
            std::fill_n(pixels.mutable_data(y, run->begin), run->end - run->begin, true);
    return pixels;
}

std::unique_ptr<jpeg::Blocks> find_blocks(const py::bytes& data) {
    const std::string_view file = data;
    const jpeg::Bytes bytes{reinterpret_cast<const uint8_t*>(file.data()), file.size()};
    try {
        return without_gil([&] { return std::make_unique<jpeg::Blocks>(bytes); });
    } catch (const jpeg::Unsupported&) {
        return nullptr;
    }
}

Bytes decode_blocks(const jpeg::Blocks& blocks, size_t factor, bool only_print,
                    jpeg::Blocks::Band band) {
    if (factor == 0 || 8 % factor) throw py::value_error("factor must be 1, 2, 4 or 8");
    const size_t side = 8 / factor;
    return filled(blocks.across * side, blocks.down * side,
                  [&](uint8_t* out) { blocks.decode(side, only_print, band, out); });
}

}  // namespace

void bind_decoders(py::module_& module) {
    const py::call_guard<py::gil_scoped_release> no_gil;
    module.def("downscale_bits", &shrink_bits, "packed"_a, "box"_a, "width"_a, "height"_a);
    module.def("shrink_fax", &shrink_fax, "fax"_a, "box"_a, "width"_a, "height"_a);
    module.def("resample_tones", &resample, "pixels"_a, "box"_a, "width"_a, "height"_a);
    module.def("bits_to_g4", &bits_to_g4, "packed"_a, "width"_a);
    module.def("fax_to_g4", &fax_to_g4, "fax"_a);
    module.def("join_lzw", &joined<join_lzw>, "strips"_a, "strip_bytes"_a, "image_bytes"_a);
    module.def("join_packbits", &joined<join_packbits>, "strips"_a, "strip_bytes"_a,
               "image_bytes"_a);
    py::class_<Runs>(module, "Runs")
        .def_static("of_fax", &of_fax, "fax"_a)
        .def_static("of_bits", &of_bits, "packed"_a, "width"_a)
        .def_static("of_grey", &of_grey, "pixels"_a)
        .def_static("of_patches", &of_patches, "patches"_a, "width"_a, "height"_a)
        .def_readonly("width", &Runs::width)
        .def_property_readonly("height", &Runs::height)
        .def("__len__", [](const Runs& image) { return image.runs.size(); })
        .def("shrunk", &shrink_runs, "box"_a, "width"_a, "height"_a)
        .def("inverted", &inverted, no_gil)
        .def("cropped", &crop, "box"_a, no_gil)
        .def("thinned", &thin, "step"_a, no_gil)
        .def("flipped", &flipped, "across"_a, "down"_a, no_gil)
        .def("transposed", &transposed, no_gil)
        .def("pixels", &pixels_of);
    py::class_<jpeg::Blocks>(module, "JpegBlocks")
        .def_static("find", &find_blocks, "data"_a)
        .def("decode", &decode_blocks, "factor"_a, "only_print"_a = false,
             "band"_a = jpeg::Blocks::Band{0, 1});
}

}  // namespace pss::bindings
