// The line finder's part of pss_fast._core.
#include "bindings.hpp"
#include "text_lines.hpp"

namespace pss::bindings {
namespace {

py::tuple of_g4(const std::vector<py::bytes>& strips, size_t columns, size_t rows,
                size_t strip_rows, bool byte_aligned) {
    const G4Image image = checked_g4(strips, columns, rows, strip_rows, byte_aligned);
    size_t sound_rows;
    Runs runs = without_gil([&] { return runs_of_g4(image, sound_rows); });
    return py::make_tuple(std::move(runs), sound_rows);
}

Span checked_shape(const Bytes& pixels) {
    if (pixels.ndim() != 2) throw py::value_error("the picture must have two dimensions");
    check_size(static_cast<size_t>(pixels.shape(1)), static_cast<size_t>(pixels.shape(0)));
    return {static_cast<size_t>(pixels.shape(0)), static_cast<size_t>(pixels.shape(1))};
}

Runs of_bits(const Bytes& packed, size_t width) {
    const auto [height, stride] = checked_shape(packed);
    check_size(width, height);
    if (width > 8 * stride) throw py::value_error("the rows are shorter than the width");
    return without_gil(
        [&, h = height, s = stride] { return runs_of_bits(packed.data(), s, width, h); });
}

Runs of_grey(const Bytes& pixels) {
    const auto [height, width] = checked_shape(pixels);
    return without_gil([&, h = height, w = width] { return runs_of_grey(pixels.data(), w, h); });
}

Runs crop(const Runs& image, std::array<size_t, 4> box) {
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

std::unique_ptr<TextLines> find_lines(const Runs& image, float pixel_width) {
    if (!(pixel_width >= 1 / 64.f && pixel_width <= 64))
        throw py::value_error("pixel_width must be between 1/64 and 64");
    return without_gil([&] { return std::make_unique<TextLines>(image, pixel_width); });
}

Floats geometry(const TextLines& found) {
    const std::array<size_t, 2> shape{found.lines.size(), sizeof(TextLine) / sizeof(float)};
    return Floats(shape, reinterpret_cast<const float*>(found.lines.data()));
}

py::tuple paint(const TextLines& found, const std::vector<size_t>& numbers, size_t gap,
                size_t multiple) {
    if (multiple == 0 || multiple > MAX_SIDE || gap > MAX_SIDE)
        throw py::value_error("gap must be at most 2**20, and multiple between 1 and that");
    std::vector<int64_t> starts{static_cast<int64_t>(gap / 2)};
    for (const size_t number : numbers) {
        if (number >= found.lines.size()) throw py::value_error("there is no such line");
        const size_t columns =
            (found.painted_width(number) + gap + multiple - 1) / multiple * multiple;
        starts.push_back(starts.back() + static_cast<int64_t>(columns));
    }
    const size_t width = static_cast<size_t>(starts.back()) - gap / 2;
    Bytes strip({size_t{LINE_ROWS}, width});
    uint8_t* target = strip.mutable_data();
    without_gil([&] {
        std::fill_n(target, LINE_ROWS * width, 0);
        for (size_t at = 0; at < numbers.size(); ++at)
            found.paint(numbers[at], target + starts[at], width);
    });
    return py::make_tuple(strip, Integers(static_cast<py::ssize_t>(starts.size()), starts.data()));
}

}  // namespace

void bind_lines(py::module_& module) {
    const py::call_guard<py::gil_scoped_release> no_gil;
    py::class_<Runs>(module, "Runs")
        .def_static("of_g4", &of_g4, "strips"_a, "columns"_a, "rows"_a, "strip_rows"_a,
                    "byte_aligned"_a)
        .def_static("of_bits", &of_bits, "packed"_a, "width"_a)
        .def_static("of_grey", &of_grey, "pixels"_a)
        .def_readonly("width", &Runs::width)
        .def_property_readonly("height", &Runs::height)
        .def("inverted", &inverted, no_gil)
        .def("cropped", &crop, "box"_a, no_gil)
        .def("flipped", &flipped, "across"_a, "down"_a, no_gil)
        .def("transposed", &transposed, no_gil)
        .def("pixels", &pixels_of);
    py::class_<TextLines>(module, "TextLines")
        .def(py::init(&find_lines), "image"_a, "pixel_width"_a)
        .def_property_readonly("slope", [](const TextLines& found) { return found.page.slope; })
        .def("geometry", &geometry)
        .def("paint", &paint, "numbers"_a, "gap"_a, "multiple"_a);
    module.attr("LINE_ROWS") = LINE_ROWS;
    module.attr("LETTER_ROWS") = LETTER_ROWS;
}

}  // namespace pss::bindings
