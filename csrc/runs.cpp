#include "runs.hpp"

#include <numeric>
#include <stdexcept>

#include "fax_rows.hpp"
#include "instructions.hpp"

namespace pss {
namespace {

// Calls `use(x)` for each column that has ink in one of two rows, but not in both.
template <typename Use>
void for_each_difference(const Run* a, const Run* a_end, const Run* b, const Run* b_end,
                         std::vector<int32_t>& edges, Use use) {
    const auto edge = [](const Run* run) { return reinterpret_cast<const int32_t*>(run); };
    edges.resize(2 * static_cast<size_t>((a_end - a) + (b_end - b)));
    std::merge(edge(a), edge(a_end), edge(b), edge(b_end), edges.begin());
    for (size_t at = 0; at < edges.size(); at += 2)
        for (int32_t x = edges[at]; x < edges[at + 1]; ++x) use(x);
}

template <typename Image>
PSS_INLINE Runs collect(const Image& image, size_t usual_runs, size_t& sound_rows) {
    Runs result(static_cast<int32_t>(image.width));
    result.runs.reserve(std::min(usual_runs, MAX_RUNS)),
        result.row_starts.reserve(image.height + 1);
    const auto fill_to = [&](size_t y) {
        while (static_cast<size_t>(result.height()) < y) result.end_row();
    };
    sound_rows = for_each_row(image, [&](const Row& row) PSS_INLINE_LAMBDA {
        fill_to(row.y);
        const auto* first = reinterpret_cast<const Run*>(row.changes);
        result.runs.insert(result.runs.end(), first, first + row.count / 2);
    });
    fill_to(image.height);
    return result;
}

}  // namespace

void Runs::end_row() {
    if (runs.size() > MAX_RUNS) throw std::length_error("too many runs");
    row_starts.push_back(static_cast<uint32_t>(runs.size()));
}

Runs runs_of(const FaxImage& image, size_t& sound_rows) {
    size_t bytes = 0;
    for (const std::string_view strip : image.strips) bytes += strip.size();
    return with_best_instructions(
        [&]() PSS_INLINE_LAMBDA { return collect(image, 2 * bytes, sound_rows); });
}

Runs runs_of(const PackedImage& image) {
    size_t rows;
    return with_best_instructions(
        [&]() PSS_INLINE_LAMBDA { return collect(image, image.width * image.height / 64, rows); });
}

Runs inverted(const Runs& image) {
    Runs result(image.width);
    for (int32_t y = 0; y < image.height(); ++y, result.end_row()) {
        int32_t from = 0;
        for (const Run* run = image.begin(y); run < image.end(y); from = run++->end)
            result.add(from, run->begin);
        result.add(from, image.width);
    }
    return result;
}

Runs cropped(const Runs& image, Box box) {
    const auto left = static_cast<int32_t>(box.left);
    Runs result(static_cast<int32_t>(box.right) - left);
    for (auto y = static_cast<int32_t>(box.top); y < static_cast<int32_t>(box.bottom); ++y) {
        for (const Run* run = image.begin(y); run < image.end(y); ++run)
            result.add(std::max(run->begin - left, 0), std::min(run->end - left, result.width));
        result.end_row();
    }
    return result;
}

Runs thinned(const Runs& image, size_t step) {
    Runs result(image.width);
    result.runs.reserve(image.runs.size() / step + 1024);
    for (size_t row = 0; row < static_cast<size_t>(image.height()); row += step, result.end_row()) {
        const auto y = static_cast<int32_t>(row);
        result.runs.insert(result.runs.end(), image.begin(y), image.end(y));
    }
    return result;
}

Runs flipped(const Runs& image, bool across, bool down) {
    Runs result(image.width);
    result.runs.reserve(image.runs.size());
    for (int32_t row = 0; row < image.height(); ++row, result.end_row()) {
        const int32_t y = down ? image.height() - 1 - row : row;
        if (across)
            for (const Run* run = image.end(y); run > image.begin(y); --run)
                result.add(image.width - run[-1].end, image.width - run[-1].begin);
        else
            result.runs.insert(result.runs.end(), image.begin(y), image.end(y));
    }
    return result;
}

Runs united(const std::vector<Patch>& patches, int32_t width, int32_t height) {
    Runs result(width);
    std::vector<Run> row;
    for (int32_t y = 0; y < height; ++y, result.end_row(), row.clear()) {
        for (const auto& [image, left, top] : patches) {
            if (y < top || y - top >= image->height()) continue;
            const auto middle = static_cast<std::ptrdiff_t>(row.size());
            for (const Run* run = image->begin(y - top); run < image->end(y - top); ++run)
                row.push_back({std::max(run->begin + left, 0), std::min(run->end + left, width)});
            std::inplace_merge(row.begin(), row.begin() + middle, row.end(),
                               [](Run a, Run b) { return a.begin < b.begin; });
        }
        for (const Run run : row) result.add(run.begin, run.end);
    }
    return result;
}

// A column's run begins or ends wherever a row differs from the one above.
Runs transposed(const Runs& image) {
    struct Found {
        int32_t column;
        Run run;
    };
    std::vector<Found> found;
    std::vector<int32_t> open_since(image.width, -1), edges;
    Runs result(image.height());
    result.row_starts.assign(static_cast<size_t>(image.width) + 1, 0);
    for (int32_t y = 0; y <= image.height(); ++y) {
        const Run *above = image.begin(std::max(y - 1, 0)), *here = image.begin(y);
        const Run* end = y < image.height() ? image.end(y) : here;
        for_each_difference(above, here, here, end, edges, [&](int32_t x) {
            if (open_since[x] < 0) return void(open_since[x] = y);
            found.push_back({x, {open_since[x], y}});
            ++result.row_starts[x + 1];
            open_since[x] = -1;
        });
        if (found.size() > MAX_RUNS) throw std::length_error("too many runs");
    }
    std::partial_sum(result.row_starts.begin(), result.row_starts.end(), result.row_starts.begin());
    std::vector<uint32_t> next = result.row_starts;
    result.runs.resize(found.size());
    for (const auto& [column, run] : found) result.runs[next[column]++] = run;
    return result;
}

}  // namespace pss
