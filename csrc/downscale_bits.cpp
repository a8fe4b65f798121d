// The rows of one output row are first added up as binary numbers, 64 columns to a word and one
// word array per binary digit. That leaves log2(rows) popcounts per cell instead of one per row.
#include "downscale_bits.hpp"

#include <algorithm>
#include <vector>

#include "bits.hpp"

namespace pss {
namespace {

struct Span {
    size_t begin, end;
};

Span cell(size_t begin, size_t end, size_t index, size_t cells) {
    const size_t length = end - begin;
    const size_t first = std::min((2 * index * length + cells) / (2 * cells), length - 1);
    const size_t last = (2 * (index + 1) * length + cells) / (2 * cells);
    return {begin + first, begin + std::max(last, first + 1)};
}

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
            const uint64_t dark = ink[x] ? (255 * ink[x] + area / 2) / area : 0;
            out[y * width + x] = static_cast<uint8_t>(255 - dark);
        }
    }
}

#if defined(__GNUC__) && defined(__x86_64__)
#define PSS_HAS_AVX2_VARIANT
__attribute__((target("avx2,popcnt"))) void downscale_avx2(const uint8_t* packed, size_t stride,
                                                           Box box, uint8_t* out, size_t width,
                                                           size_t height) {
    downscale(packed, stride, box, out, width, height);
}
#endif

}  // namespace

void downscale_bits(const uint8_t* packed, size_t stride, Box box, uint8_t* out, size_t width,
                    size_t height) {
#ifdef PSS_HAS_AVX2_VARIANT
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("popcnt"))
        return downscale_avx2(packed, stride, box, out, width, height);
#endif
    downscale(packed, stride, box, out, width, height);
}

}  // namespace pss
