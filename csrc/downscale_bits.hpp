#pragma once

#include <cstddef>
#include <cstdint>

namespace pss {

struct Box {
    size_t left, top, right, bottom;
};

// Shrinks `box` of a packed bitmap to width x height. Each output pixel is the share of clear
// bits in its cell, from 0 to 255, so set bits are ink. A cell is at least one pixel.
void downscale_bits(const uint8_t* packed, size_t stride, Box box, uint8_t* out, size_t width,
                    size_t height);

}  // namespace pss
