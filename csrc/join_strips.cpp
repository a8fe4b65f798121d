#include "join_strips.hpp"

#include <array>

#include "bit_stream.hpp"

namespace pss {
namespace {

constexpr size_t CLEAR = 256, END_OF_DATA = 257, ENTRIES = 4096;
constexpr unsigned LEAST_WIDTH = 9, MOST_WIDTH = 12;

// Calls `copy(strip, its decoded size)` for each strip, until that returns false.
template <typename Copy>
bool copy_each(const Strips& strips, Copy copy) {
    size_t left = strips.bytes_of_image;
    for (auto strip = strips.data.begin(); left > 0; ++strip) {
        const size_t size = std::min(left, strips.bytes_of_strip);
        if (strip == strips.data.end() || !copy(*strip, size)) return false;
        left -= size;
    }
    return true;
}

// Follows the codes until they have given `size` bytes, and keeps only their strings' lengths.
// Returns the width that the next code would have, or 0 for damaged data.
unsigned walk_lzw(std::string_view strip, size_t size, size_t& end_bit) {
    BitReader bits(strip);
    std::array<uint16_t, ENTRIES + 1> lengths;
    std::fill_n(lengths.begin(), CLEAR, 1);
    size_t open_entry = END_OF_DATA;  // the one that the next code completes; none after a clear
    unsigned width = LEAST_WIDTH;
    size_t widens_at = 511;
    while (size > 0) {
        bits.refill();
        const size_t code = bits.peek(width);
        bits.skip(width);
        if (code == CLEAR) {
            open_entry = END_OF_DATA, width = LEAST_WIDTH, widens_at = 511;
            continue;
        }
        if (code == END_OF_DATA || code > open_entry || open_entry == ENTRIES) return 0;
        if (lengths[code] > size) return 0;
        size -= lengths[code];
        lengths[++open_entry] = lengths[code] + 1;
        if (!PSS_LIKELY(open_entry != widens_at))
            ++width, widens_at = width < MOST_WIDTH ? 2 * widens_at + 1 : 0;
    }
    end_bit = bits.position();
    return bits.is_past_end() ? 0 : width;
}

}  // namespace

// A strip's end code becomes the clear code that the next strip begins with.
std::optional<std::string> join_lzw(const Strips& strips) {
    BitWriter out;
    size_t bytes = 16;
    for (const std::string_view strip : strips.data) bytes += strip.size() + 1;
    out.reserve(bytes);
    unsigned width = LEAST_WIDTH;
    const auto copy = [&](std::string_view strip, size_t size) {
        BitReader bits(strip);
        bits.refill();
        if (bits.peek(LEAST_WIDTH) != CLEAR) return false;
        out.write(CLEAR, width);
        size_t end_bit = 0;
        if ((width = walk_lzw(strip, size, end_bit)) == 0) return false;
        return out.copy(strip, LEAST_WIDTH, end_bit), true;
    };
    if (!copy_each(strips, copy)) return std::nullopt;
    out.write(END_OF_DATA, width);
    return std::move(out).finish();
}

std::optional<std::string> join_packbits(const Strips& strips) {
    constexpr size_t END = 128;  // In PackBits it does nothing.
    std::string out;
    const auto copy = [&](std::string_view strip, size_t size) {
        size_t end = 0, decoded = 0;
        while (decoded < size && end < strip.size()) {
            const size_t header = static_cast<uint8_t>(strip[end]);
            if (header == END) return false;
            decoded += header < END ? header + 1 : 257 - header;
            end += header < END ? header + 2 : 2;
        }
        out += strip.substr(0, end);
        return decoded == size && end <= strip.size();
    };
    if (!copy_each(strips, copy)) return std::nullopt;
    return out + static_cast<char>(END);
}

}  // namespace pss
