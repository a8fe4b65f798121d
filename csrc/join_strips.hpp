// Joins the strips of a TIFF page into the one stream that a PDF can hold, without decoding them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pss {

struct Strips {
    std::vector<std::string_view> data;
    size_t bytes_of_strip, bytes_of_image;  // when they are decoded
};

// Both give nothing unless each strip decodes to exactly its share of the image.
std::optional<std::string> join_lzw(const Strips& strips);
// The result is in PDF's run-length code, which differs from PackBits in one value.
std::optional<std::string> join_packbits(const Strips& strips);

}  // namespace pss
