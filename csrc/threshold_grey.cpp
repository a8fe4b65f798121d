// Thresholds a grey page tile by tile, between the paper and the darkest ink near each tile. So
// shadows, tinted boxes and faint print each get a threshold of their own.
#include <algorithm>
#include <cstring>

#include "runs.hpp"

namespace pss {
namespace {

constexpr size_t TILES_ALONG_PAGE = 140, LEAST_TILE = 8;
// Less than this below the paper is grain or show-through.
constexpr int LEAST_CONTRAST = 44;
// Of the way from ink to paper. Blur makes thin strokes paler than thick ones.
constexpr int THRESHOLD_PERCENT = 62;

struct Tiles {
    size_t side, across, down;
    std::vector<uint8_t> darkest, lightest;
};

Tiles measure_tiles(const uint8_t* pixels, size_t width, size_t height) {
    const size_t side = std::max(std::max(width, height) / TILES_ALONG_PAGE, LEAST_TILE);
    Tiles tiles{side, (width + side - 1) / side, (height + side - 1) / side, {}, {}};
    std::vector<uint8_t> lows(width), highs(width);
    for (size_t top = 0; top < height; top += side) {
        uint8_t* __restrict low = lows.data(), * __restrict high = highs.data();
        std::memset(low, 255, width), std::memset(high, 0, width);
        for (size_t y = top; y < std::min(top + side, height); ++y) {
            const uint8_t* __restrict row = pixels + y * width;
            for (size_t x = 0; x < width; ++x) low[x] = row[x] < low[x] ? row[x] : low[x];
            for (size_t x = 0; x < width; ++x) high[x] = row[x] > high[x] ? row[x] : high[x];
        }
        for (size_t left = 0; left < width; left += side) {
            const size_t right = std::min(left + side, width);
            uint8_t darkest = 255, lightest = 0;
            for (size_t x = left; x < right; ++x)
                darkest = std::min(darkest, low[x]), lightest = std::max(lightest, high[x]);
            tiles.darkest.push_back(darkest), tiles.lightest.push_back(lightest);
        }
    }
    return tiles;
}

// A pixel below its tile's threshold is ink.
uint8_t threshold_of(const Tiles& tiles, size_t column, size_t row, int page_paper) {
    int ink = 255, paper = 0;
    for (size_t y = row - (row > 0); y < std::min(row + 2, tiles.down); ++y) {
        for (size_t x = column - (column > 0); x < std::min(column + 2, tiles.across); ++x) {
            ink = std::min<int>(ink, tiles.darkest[y * tiles.across + x]);
            paper = std::max<int>(paper, tiles.lightest[y * tiles.across + x]);
        }
    }
    // An even area is ink only if it is dark, as a bar behind white letters is.
    if (paper - ink < LEAST_CONTRAST) return static_cast<uint8_t>(page_paper * 2 / 5);
    // At the edge of a tinted box, the tint is the paper.
    const int own_paper = tiles.lightest[row * tiles.across + column];
    if (2 * own_paper > ink + paper && own_paper - ink >= LEAST_CONTRAST) paper = own_paper;
    const int between = ink + (paper - ink) * THRESHOLD_PERCENT / 100;
    return static_cast<uint8_t>(std::min(between, paper - LEAST_CONTRAST * 2 / 3));
}

// Where the grey level crosses the threshold between the pixels x - 1 and x, in subpixels.
int32_t crossing(const uint8_t* row, const uint8_t* thresholds, size_t x, size_t width) {
    const auto edge = static_cast<int32_t>(x) * GREY_SUBPIXELS;
    if (x == 0 || x == width) return edge;
    const float before = row[x - 1] - thresholds[x - 1] + 0.5f,
                after = row[x] - thresholds[x] + 0.5f;
    const float share = before / (before - after);
    return edge - GREY_SUBPIXELS / 2 + static_cast<int32_t>(share * GREY_SUBPIXELS + 0.5f);
}

// Packs 64 bytes of 0 or 1, the first as the lowest bit.
uint64_t as_bits(const uint8_t* flags) {
    uint64_t bits = 0;
    for (size_t at = 0; at < 64; at += 8) {
        uint64_t eight;
        std::memcpy(&eight, flags + at, 8);
        bits |= big_endian(eight) * 0x8040201008040201 >> 56 << at;
    }
    return bits;
}

}  // namespace

Runs runs_of_grey(const uint8_t* pixels, size_t width, size_t height) {
    const Tiles tiles = measure_tiles(pixels, width, height);
    std::vector<uint8_t> sorted = tiles.lightest;
    const auto light = sorted.begin() + static_cast<std::ptrdiff_t>(sorted.size() * 3 / 4);
    std::nth_element(sorted.begin(), light, sorted.end());

    Runs result(static_cast<int32_t>(width) * GREY_SUBPIXELS);
    std::vector<uint8_t> thresholds(tiles.across * tiles.side), flags(width / 64 * 64 + 64);
    std::vector<int32_t> edges(width + 1);
    for (size_t y = 0; y < height; ++y, result.end_row()) {
        if (y % tiles.side == 0)
            for (size_t column = 0; column < tiles.across; ++column)
                std::memset(&thresholds[column * tiles.side],
                            threshold_of(tiles, column, y / tiles.side, *light), tiles.side);
        const uint8_t* __restrict row = pixels + y * width, * __restrict limit = thresholds.data();
        uint8_t* __restrict is_ink = flags.data();
        for (size_t x = 0; x < width; ++x) is_ink[x] = row[x] < limit[x];
        // 64 pixels at a time, since a search for each edge would be mispredicted twice a run.
        size_t count = 0;
        uint64_t before = 0;
        for (size_t left = 0; left < flags.size(); left += 64) {
            const uint64_t word = as_bits(is_ink + left);
            for (uint64_t changes = word ^ (word << 1 | before); changes; changes &= changes - 1)
                edges[count++] = static_cast<int32_t>(left) + trailing_zeros(changes);
            before = word >> 63;
        }
        for (size_t at = 0; at < count; at += 2)
            result.add(crossing(row, limit, edges[at], width),
                       crossing(row, limit, edges[at + 1], width));
    }
    return result;
}

}  // namespace pss
