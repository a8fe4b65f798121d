#include "compare_codes.hpp"

#include <algorithm>
#include <vector>

#include "bits.hpp"
#include "instructions.hpp"

namespace pss {
namespace {

constexpr size_t TILE = 256;  // codes of `second` at a time
constexpr int64_t NONE = -1, SEVERAL = -2;

enum class Bits { first_alone, second_alone, different };

template <Bits bits>
PSS_INLINE uint16_t count(uint64_t first, uint64_t second) {
    if (bits == Bits::different) return static_cast<uint16_t>(popcount(first ^ second));
    return static_cast<uint16_t>(
        popcount(bits == Bits::first_alone ? first & ~second : second & ~first));
}

// Calls take(row of `first`, first row of `second`, counts, how many) for each tile.
template <Bits bits, typename Take>
PSS_INLINE void by_tiles(Codes first, Codes second, Take take) {
    // A tile holds one word of many codes in a row, so that each loop over it is a vector loop.
    const size_t words = first.words, tiles = (second.count + TILE - 1) / TILE;
    std::vector<uint64_t> tiled(tiles * words * TILE);
    for (size_t j = 0; j < second.count; ++j)
        for (size_t word = 0; word < words; ++word)
            tiled[(j / TILE * words + word) * TILE + j % TILE] = second.bits[j * words + word];

    for (size_t i = 0; i < first.count; ++i) {
        const uint64_t *own = first.bits + i * words, *others = tiled.data();
        for (size_t start = 0; start < second.count; start += TILE, others += words * TILE) {
            uint16_t counts[TILE];
            for (size_t j = 0; j < TILE; ++j) counts[j] = count<bits>(own[0], others[j]);
            for (size_t word = 1; word < words; ++word)
                for (size_t j = 0; j < TILE; ++j)
                    counts[j] += count<bits>(own[word], others[word * TILE + j]);
            take(i, start, counts, std::min(TILE, second.count - start));
        }
    }
}

#ifdef PSS_HAS_AVX2_VARIANT
template <Bits bits, typename Take>
PSS_AVX2 void by_tiles_avx2(Codes first, Codes second, Take take) {
    by_tiles<bits>(first, second, take);
}

template <Bits bits, typename Take>
PSS_AVX512_POPCOUNT void by_tiles_avx512(Codes first, Codes second, Take take) {
    by_tiles<bits>(first, second, take);
}
#endif

template <Bits bits, typename Take>
void compare(Codes first, Codes second, Take take) {
#ifdef PSS_HAS_AVX2_VARIANT
    if (has_avx512_popcount()) return by_tiles_avx512<bits>(first, second, take);
    if (has_avx2()) return by_tiles_avx2<bits>(first, second, take);
#endif
    by_tiles<bits>(first, second, take);
}

template <Bits bits>
void count_all(Codes first, Codes second, uint16_t* out) {
    compare<bits>(first, second,
                  [=](size_t i, size_t start, const uint16_t* counts, size_t n) PSS_INLINE_LAMBDA {
                      std::copy_n(counts, n, out + i * second.count + start);
                  });
}

PSS_INLINE uint16_t least(const uint16_t* counts, size_t n) {
    uint16_t value = UINT16_MAX;
    for (size_t j = 0; j < n; ++j) value = std::min(value, counts[j]);
    return value;
}

PSS_INLINE uint16_t greatest(const uint16_t* counts, size_t n) {
    uint16_t value = 0;
    for (size_t j = 0; j < n; ++j) value = counts[j] > value ? counts[j] : value;
    return value;
}

void keep_single(int64_t* answers, size_t count) {
    std::replace(answers, answers + count, SEVERAL, NONE);
}

}  // namespace

void count_uncovered(Codes first, Codes second, uint16_t* counts) {
    count_all<Bits::first_alone>(first, second, counts);
}

void count_different(Codes first, Codes second, uint16_t* counts) {
    count_all<Bits::different>(first, second, counts);
}

void sole_contained(Codes first, Codes second, int64_t* indexes) {
    std::fill_n(indexes, first.count, NONE);
    compare<Bits::second_alone>(
        first, second,
        [=](size_t i, size_t start, const uint16_t* counts, size_t n) PSS_INLINE_LAMBDA {
            if (indexes[i] == SEVERAL || least(counts, n) > 0) return;
            for (size_t j = 0; j < n && indexes[i] != SEVERAL; ++j)
                if (counts[j] == 0)
                    indexes[i] = indexes[i] == NONE ? static_cast<int64_t>(start + j) : SEVERAL;
        });
    keep_single(indexes, first.count);
}

void most_different(Codes first, Codes second, int64_t* indexes) {
    std::fill_n(indexes, first.count, NONE);
    std::vector<int> highest(first.count, -1);
    compare<Bits::different>(first, second,
                             [&](size_t i, size_t start, const uint16_t* counts, size_t n)
                                 PSS_INLINE_LAMBDA {
                                     const uint16_t most = greatest(counts, n);
                                     if (most <= highest[i]) return;
                                     highest[i] = most;
                                     indexes[i] = static_cast<int64_t>(start) +
                                                  (std::find(counts, counts + n, most) - counts);
                                 });
}

void most_alike_page(Codes first, Codes second, const int64_t* pages, int64_t* found,
                     int64_t* differences) {
    std::fill_n(found, first.count, NONE);
    std::fill_n(differences, first.count, UINT16_MAX);
    compare<Bits::different>(
        first, second,
        [=](size_t i, size_t start, const uint16_t* counts, size_t n) PSS_INLINE_LAMBDA {
            const uint16_t fewest = least(counts, n);
            if (fewest > differences[i] || (fewest == differences[i] && found[i] == SEVERAL))
                return;
            // The pages are one if they have the same bits, which needs no branch.
            int64_t any = 0, all = -1;
            for (size_t j = 0; j < n; ++j) {
                const int64_t is_nearest = -static_cast<int64_t>(counts[j] == fewest);
                any |= pages[start + j] & is_nearest, all &= pages[start + j] | ~is_nearest;
            }
            const bool is_single = any == all && (fewest < differences[i] || found[i] == any);
            const int64_t page = is_single ? any : SEVERAL;
            found[i] = page, differences[i] = fewest;
        });
    keep_single(found, first.count);
}

}  // namespace pss
