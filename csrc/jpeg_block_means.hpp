#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pss {

struct GreyImage {
    size_t width = 0, height = 0;
    std::vector<uint8_t> pixels;
};

// The mean brightness of each 8 x 8 block: the picture at an eighth of its size. Empty unless the
// data is a sound, sequential, 8-bit JPEG in grey or YCbCr with one scan.
GreyImage jpeg_block_means(const uint8_t* data, size_t size);

}  // namespace pss
