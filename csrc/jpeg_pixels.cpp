// Decodes the blocks of a JPEG whose places are known. libjpeg must go through all of them, and
// most of a scan's data is colour, and the grain of its paper.
#include <cmath>

#include "instructions.hpp"
#include "jpeg_blocks.hpp"
#include "jpeg_walk.hpp"

namespace pss::jpeg {
namespace {

// A block is plain paper unless it is so much darker than one beside it, or has far more data.
constexpr int LEAST_DARKER = 4;
constexpr uint32_t TIMES_THE_BITS = 2, MORE_BITS = 8;

// For each coefficient, in the order of the file, what it adds to a block of SIDE x SIDE pixels.
template <size_t SIDE>
std::vector<float> patterns(const std::array<int, 64>& quantisers) {
    float waves[8][SIDE] = {};
    for (size_t u = 0; u < 8; ++u)
        for (size_t x = 0; x < 8; ++x)
            waves[u][x * SIDE / 8] += std::cos((2 * x + 1) * u * 3.14159265f / 16) * SIDE / 16 *
                                      (u ? 1 : std::sqrt(0.5f));
    std::vector<float> values;
    for (size_t diagonal = 0, index = 0; diagonal < 15; ++diagonal) {
        for (size_t step = 0; step <= diagonal; ++step) {
            const size_t u = diagonal % 2 ? diagonal - step : step, v = diagonal - u;
            if (u >= 8 || v >= 8) continue;
            for (size_t at = 0; at < SIDE * SIDE; ++at)
                values.push_back(quantisers[index] * waves[v][at / SIDE] * waves[u][at % SIDE]);
            ++index;
        }
    }
    return values;
}

// The bits that a block of plain paper has. A page may be mostly print, so it is not the median.
uint32_t usual_bits(const Blocks& blocks) {
    std::vector<uint32_t> sample;
    for (size_t at = 0; at < blocks.places.size(); at += 61)
        sample.push_back(blocks.places[at].end - blocks.places[at].begin);
    const auto low = sample.begin() + static_cast<std::ptrdiff_t>(sample.size() / 3);
    return std::nth_element(sample.begin(), low, sample.end()), *low;
}

template <size_t SIDE>
PSS_INLINE void decode_block(const Blocks& blocks, Blocks::Place place, const float* patterns,
                             uint8_t* out, size_t stride) {
    constexpr size_t AREA = SIDE * SIDE;
    const HuffmanTable& table = *blocks.header.components[0].ac;
    const uint8_t* bytes = blocks.scan.bytes.data();
    float pixels[AREA];
    std::fill_n(pixels, AREA, place.level / 8.f + 128.5f);
    size_t index = 0;
    for (uint32_t position = place.begin; position < place.end;) {
        const uint64_t bits = bits_at(bytes, position);
        const HuffmanTable::Code code = table.find(bits >> 48);
        const int size = code.symbol & 15;
        if ((index += 1 + (code.symbol >> 4)) > 63) break;
        const auto value = static_cast<float>(value_of(bits << code.length, size));
        const float* pattern = patterns + index * AREA;
        PSS_VECTOR_LOOP
        for (size_t at = 0; at < AREA; ++at) pixels[at] += value * pattern[at];
        position += code.length + size;
    }
    PSS_VECTOR_LOOP
    for (float& pixel : pixels) pixel = pixel < 255.f ? pixel : 255.f;
    PSS_VECTOR_LOOP
    for (float& pixel : pixels) pixel = pixel > 0.f ? pixel : 0.f;
    uint8_t levels[AREA];
    PSS_VECTOR_LOOP
    for (size_t at = 0; at < AREA; ++at)
        levels[at] = static_cast<uint8_t>(static_cast<int>(pixels[at]));
    for (size_t y = 0; y < SIDE; ++y) std::memcpy(out + y * stride, levels + y * SIDE, SIDE);
}

template <size_t SIDE>
PSS_INLINE void decode_all(const Blocks& blocks, bool only_print, Blocks::Band band, uint8_t* out) {
    const std::vector<float> waves =
        patterns<SIDE>(blocks.header.quantisers[blocks.header.components[0].quantiser]);
    const size_t across = blocks.across, stride = across * SIDE;
    const uint32_t plain_bits = only_print ? TIMES_THE_BITS * usual_bits(blocks) + MORE_BITS : 0;
    std::vector<uint32_t> wanted(across);
    std::vector<uint8_t> lightest(across);
    for (size_t y = 0; y < blocks.down; ++y, out += SIDE * stride) {
        const uint8_t* means = &blocks.means[y * across];
        const uint8_t *above = y ? means - across : means,
                      *below = y + 1 < blocks.down ? means + across : means;
        const Blocks::Place* places = &blocks.places[y * across];
        // Loops of their own, which the compiler makes vector instructions of.
        uint8_t* __restrict light = lightest.data(), * __restrict flat = out;
        for (size_t x = 0; x < across; ++x) light[x] = std::max(above[x], below[x]);
        for (size_t x = 1; x < across; ++x) light[x] = std::max(light[x], means[x - 1]);
        for (size_t x = 1; x < across; ++x) light[x - 1] = std::max(light[x - 1], means[x]);
        for (size_t x = 0; x < across; ++x)
            for (size_t at = 0; at < SIDE; ++at) flat[x * SIDE + at] = means[x];
        // With room for the resampling filter, and for the rows that pad the last block.
        const bool in_band = y + 3 > band.first * blocks.down && y < band.second * blocks.down + 1;
        size_t count = 0;
        for (size_t x = 0; in_band && x < across; ++x) {
            wanted[count] = static_cast<uint32_t>(x);
            count += (light[x] - means[x] >= LEAST_DARKER) |
                     (places[x].end - places[x].begin > plain_bits);
        }
        for (size_t row = 1; row < SIDE; ++row) std::memcpy(out + row * stride, out, stride);
        for (size_t at = 0; at < count; ++at)
            decode_block<SIDE>(blocks, places[wanted[at]], waves.data(), out + wanted[at] * SIDE,
                               stride);
    }
}

}  // namespace

void Blocks::decode(size_t side, bool only_print, Band band, uint8_t* out) const {
    with_best_instructions([&]() PSS_INLINE_LAMBDA {
        if (side == 8) return decode_all<8>(*this, only_print, band, out);
        if (side == 4) return decode_all<4>(*this, only_print, band, out);
        if (side == 2) return decode_all<2>(*this, only_print, band, out);
        std::memcpy(out, means.data(), means.size());
    });
}

}  // namespace pss::jpeg
