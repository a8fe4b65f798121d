// No pixel is ever painted. The ink to the left of column x is the sum of x - c over the changes c
// to black before it, less that over the changes to white. So each change is added to one counter,
// that of the stretch between two cell edges in which it lies.
#include "shrink_rows.hpp"

#include "fax_rows.hpp"
#include "instructions.hpp"

namespace pss {
namespace {

// The sums of a stretch's signs and of its signed columns share a word. A side has at most 2**20
// pixels, so the second is under 2**41 in size.
constexpr int64_t SIGN = int64_t{1} << 42;

class Band {
  public:
    Band(size_t image_width, Box box, size_t width) : stretch_of_(image_width + 1), cells_(width) {
        for (size_t x = 0; x < width; ++x) {
            const Span columns = cell(box.left, box.right, x, width);
            cells_[x] = {edge_at(columns.begin), edge_at(columns.end)};
        }
        for (size_t column = 0, stretch = 0; column <= image_width; ++column) {
            stretch += stretch < edges_.size() && edges_[stretch] == column;
            stretch_of_[column] = static_cast<uint32_t>(stretch);
        }
        sums_.resize(edges_.size() + 1);
        ink_before_.resize(edges_.size());
    }

    PSS_INLINE void add(const int* changes, int count) {
        int64_t* sums = sums_.data();
        const uint32_t* stretch_of = stretch_of_.data();
        for (const int* end = changes + count; changes < end; changes += 2) {
            sums[stretch_of[changes[0]]] += SIGN + changes[0];
            sums[stretch_of[changes[1]]] -= SIGN + changes[1];
        }
        has_ink_ = true;
    }

    // Writes the rows that were added as one row of cells, and starts afresh.
    PSS_INLINE void write(size_t rows, uint8_t* out) {
        if (!has_ink_) return void(std::memset(out, 255, cells_.size()));
        int64_t sum = 0;
        for (size_t edge = 0; edge < edges_.size(); ++edge) {
            sum += sums_[edge];
            const int64_t black_rows = (sum + SIGN / 2) / SIGN, columns = sum - black_rows * SIGN;
            ink_before_[edge] = static_cast<uint64_t>(black_rows * int64_t(edges_[edge]) - columns);
        }
        for (const auto [left, right] : cells_) {
            const uint64_t area = rows * (edges_[right] - edges_[left]);
            *out++ = shade(ink_before_[right] - ink_before_[left], area);
        }
        std::fill(sums_.begin(), sums_.end(), 0);
        has_ink_ = false;
    }

  private:
    size_t edge_at(size_t column) {
        if (edges_.empty() || edges_.back() < column) edges_.push_back(column);
        return edges_.size() - (edges_.back() == column ? 1 : 2);
    }

    std::vector<size_t> edges_;
    std::vector<uint32_t> stretch_of_;  // for each column, the number of edges up to it
    std::vector<Span> cells_;           // by their edges' places
    std::vector<int64_t> sums_;
    std::vector<uint64_t> ink_before_;
    bool has_ink_ = false;
};

template <typename Image>
PSS_INLINE size_t shrink(const Image& image, Box box, uint8_t* out, size_t width, size_t height) {
    Band band(image.width, box, width);
    size_t done = 0;
    Span rows = cell(box.top, box.bottom, 0, height);
    const auto write_bands_above = [&](size_t y) PSS_INLINE_LAMBDA {
        while (done < height && rows.end <= y) {
            const size_t written = rows.begin;
            band.write(rows.end - rows.begin, out + done * width);
            while (++done < height &&
                   (rows = cell(box.top, box.bottom, done, height)).begin == written)
                std::memcpy(out + done * width, out + (done - 1) * width, width);
        }
    };

    const size_t sound_rows = for_each_row(image, [&](const Row& row) PSS_INLINE_LAMBDA {
        if (row.count == 0) return;
        write_bands_above(row.y);
        if (done < height && row.y >= rows.begin) band.add(row.changes, row.count);
    });
    write_bands_above(box.bottom);
    return sound_rows;
}

}  // namespace

size_t shrink_rows(const FaxImage& image, Box box, uint8_t* out, size_t width, size_t height) {
    return with_best_instructions(
        [&]() PSS_INLINE_LAMBDA { return shrink(image, box, out, width, height); });
}

size_t shrink_rows(const Runs& image, Box box, uint8_t* out, size_t width, size_t height) {
    return with_best_instructions(
        [&]() PSS_INLINE_LAMBDA { return shrink(image, box, out, width, height); });
}

}  // namespace pss
