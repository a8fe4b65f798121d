// The marks on a page: its connected components, freed from rules and frames, with their skew.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "runs.hpp"

namespace pss {

// Lengths are in rows of pixels, across the page too. A levelled y is y - slope * x.
struct Rect {
    float left, top, right, bottom;

    float width() const { return right - left; }
    float height() const { return bottom - top; }
    float centre() const { return (left + right) / 2; }
    float middle() const { return (top + bottom) / 2; }
    void include(const Rect& other) {
        left = std::min(left, other.left), top = std::min(top, other.top);
        right = std::max(right, other.right), bottom = std::max(bottom, other.bottom);
    }
};

struct Mark {
    Rect box;  // levelled
    float ink;
    bool is_print = true;  // False for frames, rules and pictures, which are never painted.
};

class PageMarks {
  public:
    // `pixel_width` is a column's width in rows: about 0.5 in a standard fax.
    PageMarks(Runs image, float pixel_width);

    // Calls `use(mark, y, left, right)` for each run that may lie in this levelled area.
    template <typename Use>
    void for_runs_in(const Rect& area, Use use) const {
        const float rise = slope * area.left, fall = slope * area.right;
        const auto first = static_cast<int32_t>(std::max(area.top + std::min(rise, fall), 0.f));
        const auto last =
            static_cast<int32_t>(std::min(area.bottom + std::max(rise, fall), height - 1));
        for (const Layer& layer : layers_) {
            for (int32_t y = first; y <= last; ++y) {
                float left = area.left, right = area.right;
                if (std::abs(slope) > 1e-4f) {  // Only a stretch of this row is inside the area.
                    const float a = (y + 1 - area.top) / slope, b = (y - area.bottom) / slope;
                    left = std::max(left, std::min(a, b)), right = std::min(right, std::max(a, b));
                }
                const Run *end = layer.image.end(y), *run = layer.image.begin(y);
                const float from = left / pixel_width_, to = right / pixel_width_;
                run = std::partition_point(run, end, [&](Run r) { return r.end <= from; });
                for (; run < end && run->begin < to; ++run)
                    use(layer.marks[run - layer.image.runs.data()], y, run->begin * pixel_width_,
                        run->end * pixel_width_);
            }
        }
    }

    std::vector<Mark> marks;
    float width, height;
    float letter_height = 0;  // of the page's usual letter
    float slope = 0;

  private:
    // The page itself, or print that was recovered from its large components.
    struct Layer {
        Runs image;
        std::vector<uint32_t> marks;  // for each run
    };

    void add_layer(Runs image);
    void join_fragments();
    void level(size_t layer, size_t first_mark);
    void recover_print();

    float pixel_width_;
    std::vector<Layer> layers_;
};

}  // namespace pss
