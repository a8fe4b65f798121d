#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace pss {

struct ToneImage {
    const uint8_t* pixels;  // row by row, with the channels of each pixel together
    size_t width, height, channels;
};

// Stretches a box (left, top, right, bottom) of the image to this size, with a Hamming filter.
void resample_tones(const ToneImage& image, std::array<double, 4> box, uint8_t* out, size_t width,
                    size_t height);

}  // namespace pss
