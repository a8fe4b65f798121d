#include "runs.hpp"

#include <numeric>
#include <stdexcept>

#include "g4_rows.hpp"

namespace pss {
namespace {

// Calls `use(x)` for each column that has ink in one of two rows, but not in both.
template <typename Use>
void for_each_difference(const Run* a, const Run* a_end, const Run* b, const Run* b_end,
                         std::vector<int32_t>& edges, Use use) {
    edges.clear();
    for (; a < a_end; ++a) edges.insert(edges.end(), {a->begin, a->end});
    const auto middle = static_cast<std::ptrdiff_t>(edges.size());
    for (; b < b_end; ++b) edges.insert(edges.end(), {b->begin, b->end});
    std::inplace_merge(edges.begin(), edges.begin() + middle, edges.end());
    for (size_t at = 0; at < edges.size(); at += 2)
        for (int32_t x = edges[at]; x < edges[at + 1]; ++x) use(x);
}

}  // namespace

void Runs::end_row() {
    if (runs.size() > MAX_RUNS) throw std::length_error("too many runs");
    row_starts.push_back(static_cast<uint32_t>(runs.size()));
}

Runs runs_of_g4(const G4Image& image, size_t& sound_rows) {
    Runs result(static_cast<int32_t>(image.width));
    const auto fill_to = [&](size_t y) {
        while (static_cast<size_t>(result.height()) < y) result.end_row();
    };
    g4::Rows reader(image.width, image.byte_aligned);
    size_t top = sound_rows = 0;
    for (const std::string_view strip : image.strips) {
        if (top >= image.height) break;
        const size_t rows = std::min(image.strip_rows, image.height - top);
        const auto add = [&](size_t y, const int* changes, int count) {
            fill_to(top + y);
            for (int at = 0; at < count; at += 2) result.add(changes[at], changes[at + 1]);
        };
        sound_rows +=
            reader.read(reinterpret_cast<const uint8_t*>(strip.data()), strip.size(), rows, add);
        top += rows;
    }
    fill_to(image.height);
    return result;
}

Runs runs_of_bits(const uint8_t* packed, size_t stride, size_t width, size_t height) {
    Runs result(static_cast<int32_t>(width));
    for (size_t y = 0; y < height; ++y, result.end_row()) {
        uint64_t in_ink = 0;
        int32_t begin = 0;
        for (size_t x = 0; x < width; x += 64) {
            uint64_t word = 0;
            std::memcpy(&word, packed + y * stride + x / 8, std::min<size_t>(8, stride - x / 8));
            word = big_endian(word);
            uint64_t changes = word ^ (word >> 1 | in_ink << 63);
            for (; changes; in_ink ^= 1) {
                const int bit = leading_zeros(changes);
                changes ^= uint64_t{1} << (63 - bit);
                const auto column = static_cast<int32_t>(std::min(x + bit, width));
                if (in_ink) result.add(begin, column);
                begin = column;
            }
        }
        if (in_ink) result.add(begin, result.width);
    }
    return result;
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
