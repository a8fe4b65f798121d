// Pillow and PDFium unpack G4 to a byte per pixel, which costs more than all the rest of a page,
// and neither tells its caller that the data was damaged.
#include "decode_g4.hpp"

#include "g4_rows.hpp"

namespace pss {
namespace {

PSS_INLINE void paint_row(const int* changes, int count, std::vector<uint64_t>& words) {
    std::fill(words.begin(), words.end(), 0);
    for (int i = 0; i < count; ++i) {
        const auto column = static_cast<size_t>(changes[i]);
        words[column / 64] ^= ~uint64_t{0} >> (column % 64);
    }
    uint64_t colour = 0;
    for (uint64_t& word : words) {
        const uint64_t pixels = word ^ colour;
        colour = 0 - (pixels & 1);
        word = big_endian(pixels);
    }
}

}  // namespace

size_t decode_g4(const uint8_t* data, size_t size, size_t width, size_t height, bool byte_aligned,
                 uint8_t* out) {
    const size_t stride = (width + 7) / 8;
    std::vector<uint64_t> words(width / 64 + 1);
    std::memset(out, 0, stride * height);
    const auto paint = [&](size_t y, const int* changes, int count) {
        paint_row(changes, count, words);
        std::memcpy(out + y * stride, words.data(), stride);
    };
    return g4::Rows(width, byte_aligned).read(data, size, height, paint);
}

}  // namespace pss
