// The reader's part of pss_fast._core.
#include "bindings.hpp"
#include "likeliest_classes.hpp"
#include "text_lines.hpp"

namespace pss::bindings {
namespace {

std::unique_ptr<TextLines> find_lines(const Runs& image, float pixel_width) {
    if (!(pixel_width >= 1 / 64.f && pixel_width <= 64))
        throw py::value_error("pixel_width must be between 1/64 and 64");
    return without_gil([&] { return std::make_unique<TextLines>(image, pixel_width); });
}

Floats geometry(const TextLines& found) {
    const std::array<size_t, 2> shape{found.lines.size(), sizeof(TextLine) / sizeof(float)};
    return Floats(shape, reinterpret_cast<const float*>(found.lines.data()));
}

const TextLine& checked_line(const TextLines& found, size_t number) {
    if (number >= found.lines.size()) throw py::value_error("there is no such line");
    return found.lines[number];
}

float word_start_near(const TextLines& found, size_t number, float x, float reach) {
    return checked_line(found, number), found.word_start_near(number, x, reach);
}

py::tuple paint(const TextLines& found, const std::vector<std::tuple<size_t, float, float>>& wanted,
                size_t gap, size_t multiple) {
    if (multiple == 0 || multiple > MAX_SIDE || gap > MAX_SIDE)
        throw py::value_error("gap must be at most 2**20, and multiple between 1 and that");
    std::vector<int64_t> starts{static_cast<int64_t>(gap / 2)};
    std::vector<Stretch> stretches;
    for (const auto& [number, left, right] : wanted) {
        const TextLine& line = checked_line(found, number);
        if (!(left <= right)) throw py::value_error("a stretch must not end before it begins");
        stretches.push_back({number, std::clamp(left, line.left, line.right),
                             std::clamp(right, line.left, line.right)});
        const size_t columns =
            (found.painted_width(stretches.back()) + gap + multiple - 1) / multiple * multiple;
        starts.push_back(starts.back() + static_cast<int64_t>(columns));
    }
    const size_t width = static_cast<size_t>(starts.back()) - gap / 2;
    Bytes strip({size_t{LINE_ROWS}, width});
    uint8_t* target = strip.mutable_data();
    without_gil([&] {
        std::fill_n(target, LINE_ROWS * width, 0);
        for (size_t at = 0; at < stretches.size(); ++at)
            found.paint(stretches[at], target + starts[at], width);
    });
    return py::make_tuple(strip, Integers(static_cast<py::ssize_t>(starts.size()), starts.data()));
}

py::tuple likeliest(const Bytes& logits, float step) {
    const std::array<size_t, 2> shape = checked_shape(logits);
    Integers classes(logits.shape(0));
    Floats chances(logits.shape(0));
    without_gil([&, indexes = classes.mutable_data(), shares = chances.mutable_data()] {
        likeliest_classes(logits.data(), shape[0], shape[1], step, indexes, shares);
    });
    return py::make_tuple(classes, chances);
}

}  // namespace

void bind_lines(py::module_& module) {
    module.def("likeliest_classes", &likeliest, "logits"_a, "step"_a);
    py::class_<TextLines>(module, "TextLines")
        .def(py::init(&find_lines), "image"_a, "pixel_width"_a)
        .def_property_readonly("slope", [](const TextLines& found) { return found.page.slope; })
        .def("geometry", &geometry)
        .def("word_start_near", &word_start_near, "number"_a, "x"_a, "reach"_a)
        .def("paint", &paint, "stretches"_a, "gap"_a, "multiple"_a);
    module.attr("LINE_ROWS") = LINE_ROWS;
    module.attr("LETTER_ROWS") = LETTER_ROWS;
}

}  // namespace pss::bindings
