// Compares the codes of strips, each with each. A code has a bit for each text line or pixel row.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pss {

// `count` rows of `words` words, and under 65,535 bits.
struct Codes {
    const uint64_t* bits;
    size_t count, words;
};

// For each pair, the bits that are set in `first` alone, and the bits that differ.
void count_uncovered(Codes first, Codes second, uint16_t* counts);
void count_different(Codes first, Codes second, uint16_t* counts);

// The next three give one answer for each of `first`, and -1 where there is none or no single one.

// Containment: the one code of `second` whose set bits are all set in it.
void sole_contained(Codes first, Codes second, int64_t* indexes);

// XOR: the first code of `second` that differs from it most.
void most_different(Codes first, Codes second, int64_t* indexes);

// TS: the one page that holds all the codes with most bits the same, and how many bits differ.
void most_alike_page(Codes first, Codes second, const int64_t* pages, int64_t* found,
                     int64_t* differences);

}  // namespace pss
