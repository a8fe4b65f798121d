#pragma once

#include <string_view>
#include <vector>

#include "cells.hpp"

namespace pss {

struct G4Image {
    std::vector<std::string_view> strips;  // those that are missing count as damaged
    size_t width, height, strip_rows;
    bool byte_aligned;
};

// Gives what decode_g4 and then downscale_bits give. Returns the number of sound rows.
size_t shrink_g4(const G4Image& image, Box box, uint8_t* out, size_t width, size_t height);

}  // namespace pss
