// A black-and-white page as the runs of ink in each row, which is all that the line finder reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cells.hpp"
#include "rows.hpp"

namespace pss {

// Ink from column `begin` to before `end`.
struct Run {
    int32_t begin, end;
};

struct Runs {
    explicit Runs(int32_t columns) : width(columns) {}

    int32_t height() const { return static_cast<int32_t>(row_starts.size()) - 1; }
    const Run* begin(int32_t y) const { return runs.data() + row_starts[y]; }
    const Run* end(int32_t y) const { return runs.data() + row_starts[y + 1]; }

    // Adds a run to the right of the open row's others, and joins it to one that it touches.
    void add(int32_t from, int32_t to) {
        if (from >= to) return;
        if (runs.size() > row_starts.back() && runs.back().end >= from)
            runs.back().end = std::max(runs.back().end, to);
        else
            runs.push_back({from, to});
    }
    // Closes the open row. Throws std::length_error once there are more than MAX_RUNS.
    void end_row();

    int32_t width;
    std::vector<Run> runs;                // row by row, from the left
    std::vector<uint32_t> row_starts{0};  // for each row its first run, and then their number
};

// A page of dense print has 200,000 runs, and a dithered photograph of A4 at 600 dpi 9 million.
constexpr size_t MAX_RUNS = size_t{1} << 24;
// A grey page's runs are this many times as fine as its pixels, which keeps small print legible.
constexpr int32_t GREY_SUBPIXELS = 4;

template <typename Use>
PSS_INLINE size_t for_each_row(const Runs& image, Use use) {
    static_assert(sizeof(Run) == 2 * sizeof(int));
    for (int32_t y = 0; y < image.height(); ++y)
        use(Row{static_cast<size_t>(y), reinterpret_cast<const int*>(image.begin(y)),
                2 * static_cast<int>(image.end(y) - image.begin(y))});
    return static_cast<size_t>(image.height());
}

// Damaged rows have no ink, and are not counted in `sound_rows`.
Runs runs_of(const FaxImage& image, size_t& sound_rows);
Runs runs_of(const PackedImage& image);
// Ink is what is clearly darker than the paper around it.
Runs runs_of_grey(const uint8_t* pixels, size_t width, size_t height);

Runs inverted(const Runs& image);
Runs cropped(const Runs& image, Box box);
// Keeps one row of every `step`.
Runs thinned(const Runs& image, size_t step);
Runs flipped(const Runs& image, bool across, bool down);
Runs transposed(const Runs& image);

// A part of a page, whose top left corner lies at these pixels of it.
struct Patch {
    const Runs* image;
    int32_t left, top;
};
// The ink of all the patches on one page. What lies outside it is cut off.
Runs united(const std::vector<Patch>& patches, int32_t width, int32_t height);

}  // namespace pss
