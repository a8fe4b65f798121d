// The rows of one output row are first added up as binary numbers, 64 columns to a word and one
// word array per binary digit. That leaves log2(rows) popcounts per cell instead of one per row.
#include "downscale_bits.hpp"

#include <algorithm>
#include <vector>

#include "bits.hpp"
#include "instructions.hpp"

namespace pss {
namespace {

size_t binary_digits(size_t value) {
    size_t digits = 0;
    for (; value; value >>= 1) ++digits;
    return digits;
}

PSS_INLINE void downscale(const uint8_t* packed, size_t stride, Box box, uint8_t* out, size_t width,
                          size_t height) {
    const size_t words = stride / 8 + 1;
    std::vector<Span> columns(width);
    for (size_t x = 0; x < width; ++x) columns[x] = cell(box.left, box.right, x, width);

    const size_t most_digits = binary_digits((box.bottom - box.top) / height + 1);
    std::vector<uint64_t> planes(most_digits * words), carry(words), before(words), ink(width);

    for (size_t y = 0; y < height; ++y) {
        const Span rows = cell(box.top, box.bottom, y, height);
        std::fill(planes.begin(), planes.end(), 0);
        size_t digits = 0;
        for (size_t row = rows.begin; row < rows.end; ++row) {
            digits = binary_digits(row - rows.begin + 1);
            carry[words - 1] = 0;
            std::memcpy(carry.data(), packed + row * stride, stride);
            for (size_t digit = 0; digit < digits; ++digit) {
                uint64_t* plane = &planes[digit * words];
                for (size_t w = 0; w < words; ++w) {
                    const uint64_t overflow = plane[w] & carry[w];
                    plane[w] ^= carry[w];
                    carry[w] = overflow;
                }
            }
        }

        std::fill(ink.begin(), ink.end(), 0);
        for (size_t digit = 0; digit < digits; ++digit) {
            uint64_t* plane = &planes[digit * words];
            uint64_t total = 0;
            for (size_t w = 0; w < words; ++w) {
                plane[w] = big_endian(plane[w]);
                before[w] = total;
                total += popcount(plane[w]);
            }
            if (total == 0) continue;
            const auto left_of = [&](size_t x) {
                return before[x / 64] + popcount(plane[x / 64] & ~(~uint64_t{0} >> (x % 64)));
            };
            for (size_t x = 0; x < width; ++x)
                ink[x] += (left_of(columns[x].end) - left_of(columns[x].begin)) << digit;
        }

        for (size_t x = 0; x < width; ++x) {
            const uint64_t area = (rows.end - rows.begin) * (columns[x].end - columns[x].begin);
            out[y * width + x] = shade(ink[x], area);
        }
    }
}

}  // namespace

void downscale_bits(const uint8_t* packed, size_t stride, Box box, uint8_t* out, size_t width,
                    size_t height) {
    with_best_instructions(
        [&]() PSS_INLINE_LAMBDA { downscale(packed, stride, box, out, width, height); });
}

}  // namespace pss
