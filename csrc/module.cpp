// pss_fast._core: checks arguments, releases the GIL and calls the kernels.
#include <algorithm>
#include <array>
#include <cmath>

#include "bindings.hpp"
#include "compare_codes.hpp"
#include "cut_chain.hpp"
#include "find_components.hpp"
#include "instructions.hpp"
#include "link_average.hpp"
#include "merge_neighbours.hpp"
#include "select_operators.hpp"
#include "start_margins.hpp"
#include "switch_gaps.hpp"

using namespace pss::bindings;

namespace {

using Doubles = py::array_t<double, py::array::c_style>;
using Words = py::array_t<uint64_t, py::array::c_style>;
using Counts = py::array_t<uint16_t>;

std::optional<py::bytes> select_operators(const py::bytes& data,
                                          const std::vector<std::string>& wanted) {
    const std::string_view content = data;
    const auto selected = without_gil([&] { return pss::select_operators(content, wanted); });
    return selected ? std::optional<py::bytes>(*selected) : std::nullopt;
}

Integers find_components(const Bytes& pixels) {
    if (pixels.ndim() != 2) throw py::value_error("pixels must have two dimensions");
    const auto height = static_cast<size_t>(pixels.shape(0));
    const auto width = static_cast<size_t>(pixels.shape(1));
    std::vector<pss::Component> found;
    {
        py::gil_scoped_release release;
        found = pss::find_components(pixels.data(), width, height);
    }
    const std::array<size_t, 2> shape{found.size(), sizeof(pss::Component) / sizeof(int64_t)};
    return Integers(shape, reinterpret_cast<const int64_t*>(found.data()));
}

// Sorting with a NaN among the values is undefined behaviour.
template <typename Array>
size_t checked_length(const Array& values, py::ssize_t dimensions) {
    if (values.ndim() != dimensions) throw py::value_error("wrong number of dimensions");
    const auto is_finite = [](auto value) { return std::isfinite(value); };
    if (!std::all_of(values.data(), values.data() + values.size(), is_finite))
        throw py::value_error("all values must be finite");
    return static_cast<size_t>(values.shape(0));
}

void check_count(size_t count, size_t pages) {
    if (count == 0 || count > pages)
        throw py::value_error("count must be between 1 and the number of pages");
}

Flags cut_chain(const Doubles& gaps, size_t count) {
    const size_t pages = checked_length(gaps, 1) + 1;
    check_count(count, pages);
    Flags starts(static_cast<py::ssize_t>(pages));
    bool* target = starts.mutable_data();
    {
        py::gil_scoped_release release;
        pss::cut_chain(gaps.data(), pages, count, target);
    }
    return starts;
}

Doubles switch_gaps(const Doubles& gaps, size_t count) {
    const size_t size = checked_length(gaps, 1);
    check_count(count, size + 1);
    Doubles switched(gaps.size(), gaps.data());
    double* target = switched.mutable_data();
    {
        py::gil_scoped_release release;
        pss::switch_gaps(target, size, count);
    }
    return switched;
}

py::tuple merge_neighbours(const Floats& units, size_t reach, size_t count) {
    const size_t pages = checked_length(units, 2);
    const auto width = static_cast<size_t>(units.shape(1));
    check_count(count, pages);
    if (reach == 0 || width == 0) throw py::value_error("reach and width must be at least 1");
    Flags starts(units.shape(0));
    Doubles distances(units.shape(0) - 1);
    bool* flags = starts.mutable_data();
    double* target = distances.mutable_data();
    {
        py::gil_scoped_release release;
        pss::merge_neighbours(units.data(), pages, width, reach, count, flags, target);
    }
    return py::make_tuple(starts, distances);
}

py::tuple link_average(Floats& means, Integers& sizes, const Integers& indexes,
                       const Floats& likenesses, float floor, float sure, float slack) {
    const size_t count = checked_length(means, 2);
    if (checked_length(sizes, 1) != count || checked_length(indexes, 2) != count ||
        checked_length(likenesses, 2) != count || indexes.size() != likenesses.size())
        throw py::value_error("sizes, indexes and likenesses must have a row for each mean");
    const auto is_beyond = [count](int64_t index) { return index >= static_cast<int64_t>(count); };
    if (std::any_of(indexes.data(), indexes.data() + indexes.size(), is_beyond) ||
        std::any_of(sizes.data(), sizes.data() + count, [](int64_t size) { return size < 1; }))
        throw py::value_error("an index is beyond the last row, or a size is under 1");
    const pss::Clusters clusters{means.mutable_data(), sizes.mutable_data(), count,
                                 static_cast<size_t>(means.shape(1))};
    const pss::NeighbourGraph graph{indexes.data(), likenesses.data(),
                                    static_cast<size_t>(indexes.shape(1))};
    std::vector<pss::Merge> merges;
    {
        py::gil_scoped_release release;
        merges = pss::link_average(clusters, graph, floor, sure, slack);
    }
    const auto length = static_cast<py::ssize_t>(merges.size());
    Integers rows({length, py::ssize_t{2}});
    Floats heights(length);
    for (py::ssize_t i = 0; i < length; ++i) {
        rows.mutable_at(i, 0) = merges[i].kept, rows.mutable_at(i, 1) = merges[i].absorbed;
        heights.mutable_at(i) = merges[i].likeness;
    }
    return py::make_tuple(rows, heights);
}

Doubles start_margins(const Doubles& start, const Doubles& change) {
    const size_t pages = checked_length(start, 1);
    if (checked_length(change, 1) + 1 != pages)
        throw py::value_error("change must be one shorter than start");
    Doubles margins(start.size());
    double* target = margins.mutable_data();
    {
        py::gil_scoped_release release;
        pss::start_margins(start.data(), change.data(), pages, target);
    }
    return margins;
}

std::array<pss::Codes, 2> checked_codes(const Words& first, const Words& second) {
    if (first.ndim() != 2 || second.ndim() != 2 || first.shape(1) != second.shape(1) ||
        first.shape(1) < 1 || first.shape(1) > 1023)
        throw py::value_error("the codes must be rows of the same 1 to 1,023 words");
    const auto words = static_cast<size_t>(first.shape(1));
    return {{{first.data(), static_cast<size_t>(first.shape(0)), words},
             {second.data(), static_cast<size_t>(second.shape(0)), words}}};
}

template <void (*kernel)(pss::Codes, pss::Codes, uint16_t*)>
Counts count_for_pairs(const Words& first, const Words& second) {
    const auto codes = checked_codes(first, second);
    Counts counts({first.shape(0), second.shape(0)});
    uint16_t* target = counts.mutable_data();
    {
        py::gil_scoped_release release;
        kernel(codes[0], codes[1], target);
    }
    return counts;
}

template <void (*kernel)(pss::Codes, pss::Codes, int64_t*)>
Integers index_for_each(const Words& first, const Words& second) {
    const auto codes = checked_codes(first, second);
    Integers indexes(first.shape(0));
    int64_t* target = indexes.mutable_data();
    {
        py::gil_scoped_release release;
        kernel(codes[0], codes[1], target);
    }
    return indexes;
}

py::tuple most_alike_page(const Words& first, const Words& second, const Integers& pages) {
    const auto codes = checked_codes(first, second);
    if (pages.ndim() != 1 || pages.size() != second.shape(0) ||
        std::any_of(pages.data(), pages.data() + pages.size(), [](int64_t p) { return p < 0; }))
        throw py::value_error("each code of second needs a page, from 0");
    Integers found(first.shape(0)), differences(first.shape(0));
    int64_t *found_target = found.mutable_data(), *differences_target = differences.mutable_data();
    {
        py::gil_scoped_release release;
        pss::most_alike_page(codes[0], codes[1], pages.data(), found_target, differences_target);
    }
    return py::make_tuple(found, differences);
}

}  // namespace

PYBIND11_MODULE(_core, module) {
    module.def("select_operators", &select_operators, "content"_a, "wanted"_a);
    module.def("find_components", &find_components, "pixels"_a);
    module.def("cut_chain", &cut_chain, "gaps"_a, "count"_a);
    module.def("switch_gaps", &switch_gaps, "gaps"_a, "count"_a);
    module.def("merge_neighbours", &merge_neighbours, "units"_a, "reach"_a, "count"_a);
    module.def("link_average", &link_average, "means"_a.noconvert(), "sizes"_a.noconvert(),
               "indexes"_a, "likenesses"_a, "floor"_a, "sure"_a, "slack"_a);
    module.def("start_margins", &start_margins, "start"_a, "change"_a);
    module.def("count_uncovered", &count_for_pairs<pss::count_uncovered>, "first"_a, "second"_a);
    module.def("count_different", &count_for_pairs<pss::count_different>, "first"_a, "second"_a);
    module.def("sole_contained", &index_for_each<pss::sole_contained>, "first"_a, "second"_a);
    module.def("most_different", &index_for_each<pss::most_different>, "first"_a, "second"_a);
    module.def("most_alike_page", &most_alike_page, "first"_a, "second"_a, "pages"_a);
    module.def("vector_instructions", &pss::vector_instructions);
    bind_decoders(module);
    bind_lines(module);
}
