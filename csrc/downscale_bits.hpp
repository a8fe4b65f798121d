#pragma once

#include "cells.hpp"

namespace pss {

// Shrinks `box` of a packed bitmap to width x height. Each output pixel is the share of clear
// bits in its cell, from 0 to 255, so set bits are ink.
void downscale_bits(const uint8_t* packed, size_t stride, Box box, uint8_t* out, size_t width,
                    size_t height);

}  // namespace pss
