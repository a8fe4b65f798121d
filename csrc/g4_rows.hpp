// Decodes CCITT Group 4 (ITU-T T.6) into the columns at which each row changes its colour.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "bits.hpp"

namespace pss::g4 {

// The code words of ITU-T T.4, for runs of 0 to 63 and then of 64, 128, 192 and so on.
inline constexpr char WHITE_CODES[] =
    "00110101 000111 0111 1000 1011 1100 1110 1111 10011 10100 00111 01000 001000 000011 110100 "
    "110101 101010 101011 0100111 0001100 0001000 0010111 0000011 0000100 0101000 0101011 0010011 "
    "0100100 0011000 00000010 00000011 00011010 00011011 00010010 00010011 00010100 00010101 "
    "00010110 00010111 00101000 00101001 00101010 00101011 00101100 00101101 00000100 00000101 "
    "00001010 00001011 01010010 01010011 01010100 01010101 00100100 00100101 01011000 01011001 "
    "01011010 01011011 01001010 01001011 00110010 00110011 00110100 "
    "11011 10010 010111 0110111 00110110 00110111 01100100 01100101 01101000 01100111 011001100 "
    "011001101 011010010 011010011 011010100 011010101 011010110 011010111 011011000 011011001 "
    "011011010 011011011 010011000 010011001 010011010 011000 010011011 ";
inline constexpr char BLACK_CODES[] =
    "0000110111 010 11 10 011 0011 0010 00011 000101 000100 0000100 0000101 0000111 00000100 "
    "00000111 000011000 0000010111 0000011000 0000001000 00001100111 00001101000 00001101100 "
    "00000110111 00000101000 00000010111 00000011000 000011001010 000011001011 000011001100 "
    "000011001101 000001101000 000001101001 000001101010 000001101011 000011010010 000011010011 "
    "000011010100 000011010101 000011010110 000011010111 000001101100 000001101101 000011011010 "
    "000011011011 000001010100 000001010101 000001010110 000001010111 000001100100 000001100101 "
    "000001010010 000001010011 000000100100 000000110111 000000111000 000000100111 000000101000 "
    "000001011000 000001011001 000000101011 000000101100 000001011010 000001100110 000001100111 "
    "0000001111 000011001000 000011001001 000001011011 000000110011 000000110100 000000110101 "
    "0000001101100 0000001101101 0000001001010 0000001001011 0000001001100 0000001001101 "
    "0000001110010 0000001110011 0000001110100 0000001110101 0000001110110 0000001110111 "
    "0000001010010 0000001010011 0000001010100 0000001010101 0000001011010 0000001011011 "
    "0000001100100 0000001100101 ";
// Runs of 1792 to 2560, in either colour.
inline constexpr char LONG_CODES[] =
    "00000001000 00000001100 00000001101 000000010010 000000010011 000000010100 000000010101 "
    "000000010110 000000010111 000000011100 000000011101 000000011110 000000011111 ";
// Vertical modes from -3 to +3, then horizontal and pass.
inline constexpr char MODE_CODES[] = "0000010 000010 010 1 011 000011 0000011 001 0001 ";
constexpr int VERTICAL_ZERO = 3, HORIZONTAL = 7, PASS = 8;
constexpr uint32_t END_OF_BLOCK = 0x001001;

// Maps the next BITS bits to the place of the code that they begin with. Length 0: no such code.
template <int BITS>
struct CodeTable {
    struct Entry {
        uint8_t index = 255, length = 0;
    };
    std::array<Entry, size_t{1} << BITS> entries{};

    CodeTable(std::initializer_list<const char*> lists) {
        uint8_t index = 0, length = 0;
        size_t code = 0;
        for (const char* digit : lists) {
            for (; *digit; ++digit) {
                if (*digit != ' ') {
                    code = code * 2 + (*digit == '1');
                    ++length;
                    continue;
                }
                std::fill_n(&entries[code << (BITS - length)], size_t{1} << (BITS - length),
                            Entry{index++, length});
                code = length = 0;
            }
        }
    }
};

inline const CodeTable<13> RUNS[2] = {{WHITE_CODES, LONG_CODES}, {BLACK_CODES, LONG_CODES}};
inline const CodeTable<7> MODES = {MODE_CODES};

// Past the end of the data it reads zeros, which begin no code word.
class BitReader {
  public:
    BitReader(const uint8_t* data, size_t size) : data_(data), size_(size) {}

    // Makes at least 56 bits ready.
    PSS_INLINE void refill() {
        uint64_t word = 0;
        if (PSS_LIKELY(next_ + 8 <= size_))
            std::memcpy(&word, data_ + next_, 8);
        else
            for (size_t at = next_; at < size_; ++at)
                word |= big_endian(uint64_t{data_[at]} << (56 - 8 * (at - next_)));
        window_ |= big_endian(word) >> held_;
        next_ += (63 - held_) / 8;
        held_ |= 56;
    }
    PSS_INLINE size_t peek(int bits) const { return static_cast<size_t>(window_ >> (64 - bits)); }
    PSS_INLINE void skip(unsigned bits) { window_ <<= bits, held_ -= bits; }
    PSS_INLINE void align() { skip(held_ % 8); }

  private:
    const uint8_t* data_;
    size_t size_, next_ = 0;
    uint64_t window_ = 0;
    unsigned held_ = 0;
};

// The length of a run, cut to `room`, or -1 for a bad code word.
PSS_INLINE int read_run(BitReader& bits, size_t colour, int room) {
    for (int run = 0;;) {
        const auto code = RUNS[colour].entries[bits.peek(13)];
        if (code.length == 0) return -1;
        bits.skip(code.length);
        if (PSS_LIKELY(code.index < 64)) return std::min(run + code.index, room);
        bits.refill();
        run = std::min(run + 64 * (code.index - 63), room);
    }
}

// A row is the list of columns where its colour changes, beginning in white. `above` ends in
// sentinels at `width`, and both lists have -1 before them. Returns the number of changes, or -1
// for a damaged row. At least 7 bits must be ready, and then are afterwards too.
PSS_INLINE int read_row(BitReader& bits, const int* above, int* row, int width) {
    int position = -1;
    int* end = row;
    const int* reference = above;  // Has the parity of `end`, so is a change to the other colour.
    const auto change_at = [&](int column) {
        // Two changes at one column cancel. That also bounds a row to width + 1 changes.
        if (PSS_LIKELY(end[-1] != column))
            *end++ = column;
        else
            --end;
        position = column;
    };
    while (position < width) {
        while (*reference <= position) reference += 2;
        // The look-up comes first, so that it need not wait for the refill.
        const auto mode = MODES.entries[bits.peek(7)];
        bits.refill();
        bits.skip(mode.length);
        if (PSS_LIKELY(mode.index < HORIZONTAL)) {
            const int column = std::min(*reference + mode.index - VERTICAL_ZERO, width);
            if (PSS_LIKELY(column > position && reference[-1] <= column)) {
                *end++ = position = column;
                ++reference;
                continue;
            }
            if (column < std::max(position, 0)) return -1;
            change_at(column);
            reference += reference[-1] > column ? -1 : 1;
        } else if (mode.index == PASS) {
            position = reference[1];
        } else if (mode.index == HORIZONTAL) {
            position = std::max(position, 0);
            for (int half = 0; half < 2; ++half) {
                const int run = read_run(bits, (end - row) & 1, width - position);
                if (run < 0) return -1;
                change_at(position + run);
            }
        } else {
            return -1;
        }
    }
    return static_cast<int>(end - row);
}

class Rows {
  public:
    Rows(size_t width, bool byte_aligned)
        : width_(static_cast<int>(width)),
          byte_aligned_(byte_aligned),
          lists_(2 * (1 + width + 1 + SENTINELS), -1) {}

    // Calls `use(y, changes, count)` for each row that has ink. Its count is even, so it ends in
    // white. Returns the number of sound rows: less than `height` where the data is damaged or
    // runs out.
    template <typename Use>
    PSS_INLINE size_t read(const uint8_t* data, size_t size, size_t height, Use use) {
        int *above = &lists_[1], *row = &lists_[lists_.size() / 2 + 1];
        std::fill_n(above, SENTINELS, width_);
        BitReader bits(data, size);
        for (size_t y = 0; y < height; ++y) {
            if (byte_aligned_) bits.align();
            bits.refill();
            if (bits.peek(24) == END_OF_BLOCK) break;
            const int count = read_row(bits, above, row, width_);
            if (count < 0) return y;
            std::fill_n(row + count, SENTINELS, width_);
            if (row[0] < width_) use(y, row, count + (count & 1));
            std::swap(above, row);
        }
        return height;
    }

  private:
    static constexpr size_t SENTINELS = 4;
    int width_;
    bool byte_aligned_;
    std::vector<int> lists_;
};

}  // namespace pss::g4
