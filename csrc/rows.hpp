// The stored forms of a bitonal image. Each yields its rows as the columns where the colour
// changes.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "bits.hpp"

namespace pss {

enum class FaxCoding {
    GROUP_4,
    GROUP_3,        // each row is a list of runs
    GROUP_3_MIXED,  // a bit before each row says whether it refers to the row above
};

struct FaxImage {
    std::vector<std::string_view> strips;  // those that are missing count as damaged
    size_t width, height, strip_rows;
    FaxCoding coding;
    bool byte_aligned;  // each row begins a byte
};

// The first pixel is the top bit of a row's first byte, and ink is set.
struct PackedImage {
    const uint8_t* bytes;
    size_t stride, width, height;
};

// A row begins in white. Its changes rise, and their count is even, so it also ends in white.
struct Row {
    size_t y;
    const int* changes;
    int count;
    size_t end_bit = 0;   // of its code in its strip, in a fax
    bool is_odd = false;  // Its code is not as an encoder writes it, and so must not be copied.
};

// Room for the changes of one row. It has -1 before them, and must be closed behind them.
class Changes {
  public:
    explicit Changes(size_t width) : width_(static_cast<int>(width)), list_(width + 8, -1) {
        close(0);
    }
    int* data() { return &list_[1]; }
    // Adds sentinels, and returns the even count without an empty last run.
    PSS_INLINE int close(int count) {
        std::fill_n(data() + count, 4, width_);
        count -= count > 0 && data()[count - 1] == width_;
        return count + (count & 1);
    }

  private:
    int width_;
    std::vector<int> list_;
};

template <typename Use>
PSS_INLINE size_t for_each_row(const PackedImage& image, Use use) {
    Changes changes(image.width);
    const size_t whole_words = image.width / 64, rest = image.width % 64;
    for (size_t y = 0; y < image.height; ++y) {
        const uint8_t* bytes = image.bytes + y * image.stride;
        int* end = changes.data();
        uint64_t before = 0;
        const auto add = [&](uint64_t word, size_t x) PSS_INLINE_LAMBDA {
            uint64_t edges = word ^ (word >> 1 | before << 63);
            before = word;
            // From the right, since clearing the lowest bit is quickest.
            for (int* change = end += popcount(edges); edges; edges &= edges - 1)
                *--change = static_cast<int>(x) + 63 - trailing_zeros(edges);
        };
        uint64_t word;
        for (size_t at = 0; at < whole_words; ++at)
            std::memcpy(&word, bytes + 8 * at, 8), add(big_endian(word), 64 * at);
        word = 0, std::memcpy(&word, bytes + 8 * whole_words, (rest + 7) / 8);
        add(big_endian(word) & ~(~uint64_t{0} >> rest), 64 * whole_words);
        use(Row{y, changes.data(), changes.close(static_cast<int>(end - changes.data()))});
    }
    return image.height;
}

}  // namespace pss
