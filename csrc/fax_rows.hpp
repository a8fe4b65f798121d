// Decodes CCITT Groups 3 and 4 into the columns at which each row changes its colour.
//
// Pillow and PDFium unpack to a byte for each pixel, which costs more than all the rest of a page,
// and neither tells its caller that the data was damaged.
#pragma once

#include <array>

#include "bit_stream.hpp"
#include "fax_codes.hpp"
#include "rows.hpp"

namespace pss::fax {

// Maps the next BITS bits to the place of the code that they begin with. Length 0: no such code.
template <int BITS>
struct CodeTable {
    struct Entry {
        uint8_t index = 255, length = 0;
    };
    std::array<Entry, size_t{1} << BITS> entries{};

    CodeTable(std::initializer_list<const char*> lists) {
        uint8_t index = 0;
        for (const auto [bits, length] : parsed(lists))
            std::fill_n(&entries[size_t{bits} << (BITS - length)], size_t{1} << (BITS - length),
                        Entry{index++, length});
    }
};

inline const CodeTable<13> RUNS[2] = {{WHITE_CODES, LONG_CODES}, {BLACK_CODES, LONG_CODES}};
inline const CodeTable<7> MODES = {MODE_CODES};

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
// for a damaged row. At least 7 bits must be ready, and then are afterwards too. `is_odd` is set
// if the code overshoots the row or has an empty run, which other decoders may take differently.
PSS_INLINE int read_row(BitReader& bits, const int* above, int* row, int width, bool& is_odd) {
    int position = -1;
    int* end = row;
    const int* reference = above;  // Has the parity of `end`, so is a change to the other colour.
    const auto change_at = [&](int column) {
        is_odd |= column <= position;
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
            is_odd |= *reference + mode.index - VERTICAL_ZERO > width;
            if (PSS_LIKELY(column > position && reference[-1] <= column)) {
                *end++ = position = column;
                ++reference;
                continue;
            }
            if (column < std::max(position, 0)) return -1;
            change_at(column);
            reference += reference[-1] > column ? -1 : 1;
        } else if (mode.index == PASS) {
            is_odd |= (position = reference[1]) == width;
        } else if (mode.index == HORIZONTAL) {
            for (int half = 0; half < 2; ++half) {
                const int start = std::max(position, 0);
                const int run = read_run(bits, (end - row) & 1, width - start + 1);
                if (run < 0) return -1;
                is_odd |= start + run > width;
                change_at(std::min(start + run, width));
            }
        } else {
            return -1;
        }
    }
    return static_cast<int>(end - row);
}

// The same for a row of Group 3 that is a list of runs.
PSS_INLINE int read_runs(BitReader& bits, int* row, int width) {
    int* end = row;
    for (int position = 0, runs = 0; position < width; ++runs) {
        bits.refill();
        const int run = read_run(bits, runs & 1, width - position + 1);
        if (run < 0 || (position += run) > width) return -1;
        if (PSS_LIKELY(end[-1] != position))
            *end++ = position;
        else
            --end;
    }
    return static_cast<int>(end - row);
}

// Steps over the code that may begin a row of Group 3: eleven zeros or more, and a one.
PSS_INLINE void skip_end_of_line(BitReader& bits) {
    if (bits.peek(11)) return;
    while (!bits.peek(1) && !bits.is_past_end()) bits.skip(1), bits.refill();
    bits.skip(1), bits.refill();
}

}  // namespace pss::fax

namespace pss {

// Calls `use` for each row that can be decoded, and returns the number of sound rows. Those after
// an early end of G4 data are white: they are sound, and are left out.
template <typename Use>
PSS_INLINE size_t for_each_row(const FaxImage& image, Use use) {
    const int width = static_cast<int>(image.width);
    const FaxCoding coding = image.coding;
    Changes first(image.width), second(image.width);
    size_t sound_rows = 0, top = 0;
    for (const std::string_view strip : image.strips) {
        if (top >= image.height) break;
        const size_t bottom = top + std::min(image.strip_rows, image.height - top);
        Changes *above = &first, *row = &second;
        above->close(0);
        BitReader bits(strip);
        for (size_t y = top; y < bottom; ++y, ++sound_rows, std::swap(above, row)) {
            if (image.byte_aligned) bits.align();
            bits.refill();
            bool is_runs = coding == FaxCoding::GROUP_3, is_odd = false;
            if (coding != FaxCoding::GROUP_4) {
                fax::skip_end_of_line(bits);
                if (coding == FaxCoding::GROUP_3_MIXED) is_runs = bits.peek(1), bits.skip(1);
            } else if (bits.peek(24) == fax::END_OF_BLOCK) {
                sound_rows += bottom - y;
                break;
            }
            const int count = is_runs
                                  ? fax::read_runs(bits, row->data(), width)
                                  : fax::read_row(bits, above->data(), row->data(), width, is_odd);
            if (count < 0) break;
            use(Row{y, row->data(), row->close(count), bits.position(),
                    is_odd || bits.is_past_end()});
        }
        top = bottom;
    }
    return sound_rows;
}

}  // namespace pss
