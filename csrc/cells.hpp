// How a part of a bitmap is divided into the pixels of a grey picture.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace pss {

struct Box {
    size_t left, top, right, bottom;
};

struct Span {
    size_t begin, end;
};

// A cell is at least one pixel. So neighbours adjoin or, in an enlargement, may be the same pixel.
inline Span cell(size_t begin, size_t end, size_t index, size_t cells) {
    const size_t length = end - begin;
    const size_t first = std::min((2 * index * length + cells) / (2 * cells), length - 1);
    const size_t last = (2 * (index + 1) * length + cells) / (2 * cells);
    return {begin + first, begin + std::max(last, first + 1)};
}

// The share of a cell that is not ink, from 0 to 255.
inline uint8_t shade(uint64_t ink, uint64_t area) {
    return static_cast<uint8_t>(ink ? 255 - (255 * ink + area / 2) / area : 255);
}

}  // namespace pss
