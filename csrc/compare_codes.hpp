// Compares the line codes of strips, each with each. A code has one bit for each text line.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pss {

// `count` codes, each of `planes` rows of `words` words. A line's type is its bit in each plane.
struct Codes {
    const uint64_t* bits;
    size_t count, planes, words;
};

enum class Comparison {
    uncovered,  // lines that are set in the first code and not in the second
    different,  // lines whose type differs
    same,       // of `lines` lines, those whose type is the same
};

// `out` gets a row for each of `first`. At most 65,535 lines.
void compare_codes(Codes first, Codes second, Comparison comparison, size_t lines, uint16_t* out);

}  // namespace pss
