#pragma once

#include "cells.hpp"
#include "runs.hpp"

namespace pss {

// Both give what downscale_bits gives for the same pixels, and return the number of sound rows.
size_t shrink_rows(const FaxImage& image, Box box, uint8_t* out, size_t width, size_t height);
size_t shrink_rows(const Runs& image, Box box, uint8_t* out, size_t width, size_t height);

}  // namespace pss
