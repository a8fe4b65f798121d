// The brightness of a JPEG, as the mean and the place in the file of each 8 x 8 block.
#pragma once

#include "jpeg_file.hpp"

namespace pss::jpeg {

class Blocks {
  public:
    // Throws Unsupported unless the data is a sound, sequential, 8-bit JPEG in grey or YCbCr with
    // one scan.
    explicit Blocks(Bytes file);
    Blocks(const Blocks&) = delete;

    using Band = std::pair<double, double>;  // its top and bottom, as shares of the height

    // Writes the picture with `side` pixels (1, 2, 4 or 8) along each block. With `only_print`,
    // blocks of plain paper are not decoded, and get their mean all over. So do those outside the
    // band.
    void decode(size_t side, bool only_print, Band band, uint8_t* out) const;

    Header header;
    const Scan scan;
    const size_t across, down;
    std::vector<uint8_t> means;  // the picture at an eighth of its size
    struct Place {
        uint32_t begin, end;  // the bits of the coefficients after the first
        int32_t level;        // the first coefficient
    };
    std::vector<Place> places;
};

}  // namespace pss::jpeg
