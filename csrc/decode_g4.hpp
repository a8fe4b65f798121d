#pragma once

#include <cstddef>
#include <cstdint>

namespace pss {

// Decodes CCITT Group 4 (ITU-T T.6) into `height` packed rows of (width + 7) / 8 bytes, with
// black as set bits. Returns the number of sound rows: less than `height` where the data is
// damaged or runs out. The rows after those, and after an early end-of-block code, are white.
size_t decode_g4(const uint8_t* data, size_t size, size_t width, size_t height, bool byte_aligned,
                 uint8_t* out);

}  // namespace pss
