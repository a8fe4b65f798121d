#pragma once

#include <string>

#include "rows.hpp"

namespace pss {

// Both give one strip of CCITT Group 4, which is all that a PDF can hold.
std::string encode_g4(const PackedImage& image);
// The rows of G4 strips are copied as they are coded, but for each strip's first, which must now
// refer to the row above it, and for any that is coded oddly. Damaged rows become white, and are
// not counted in `sound_rows`.
std::string encode_g4(const FaxImage& image, size_t& sound_rows);

}  // namespace pss
