#include "compare_codes.hpp"

#include <algorithm>
#include <vector>

#include "bits.hpp"
#include "instructions.hpp"

namespace pss {
namespace {

constexpr size_t TILE = 256;  // codes of `second` at a time, which stay in the cache

struct Job {
    Codes first, second;
    Comparison comparison;
    size_t lines;
    uint16_t* out;
};

// The tile holds one word of many codes in a row, so that each loop over it is a vector loop.
PSS_INLINE void count_word(const Job& job, const uint64_t* own, const uint64_t* tile,
                           uint16_t* counts) {
    const size_t words = job.first.words;
    if (job.comparison == Comparison::uncovered) {
        for (size_t j = 0; j < TILE; ++j) counts[j] += popcount(*own & ~tile[j]);
    } else if (job.first.planes == 1) {
        for (size_t j = 0; j < TILE; ++j) counts[j] += popcount(*own ^ tile[j]);
    } else {
        uint64_t differs[TILE];
        for (size_t j = 0; j < TILE; ++j) differs[j] = *own ^ tile[j];
        for (size_t plane = 1; plane < job.first.planes; ++plane) {
            const uint64_t word = own[plane * words], *others = tile + plane * words * TILE;
            for (size_t j = 0; j < TILE; ++j) differs[j] |= word ^ others[j];
        }
        for (size_t j = 0; j < TILE; ++j) counts[j] += popcount(differs[j]);
    }
}

PSS_INLINE void compare(const Job& job) {
    const size_t size = job.first.planes * job.first.words, tiles = (job.second.count - 1) / TILE + 1;
    std::vector<uint64_t> tiled(tiles * size * TILE);
    for (size_t j = 0; j < job.second.count; ++j)
        for (size_t word = 0; word < size; ++word)
            tiled[(j / TILE * size + word) * TILE + j % TILE] = job.second.bits[j * size + word];

    for (size_t i = 0; i < job.first.count; ++i) {
        for (size_t tile = 0; tile < tiles; ++tile) {
            uint16_t counts[TILE] = {};
            for (size_t word = 0; word < job.first.words; ++word)
                count_word(job, job.first.bits + i * size + word,
                           &tiled[(tile * size + word) * TILE], counts);
            if (job.comparison == Comparison::same)
                for (uint16_t& count : counts) count = static_cast<uint16_t>(job.lines) - count;
            std::copy_n(counts, std::min(TILE, job.second.count - tile * TILE),
                        job.out + i * job.second.count + tile * TILE);
        }
    }
}

#ifdef PSS_HAS_AVX2_VARIANT
PSS_AVX2 void compare_avx2(const Job& job) { compare(job); }
PSS_AVX512_POPCOUNT void compare_avx512(const Job& job) { compare(job); }
#endif

}  // namespace

void compare_codes(Codes first, Codes second, Comparison comparison, size_t lines, uint16_t* out) {
    if (second.count == 0) return;
    const Job job{first, second, comparison, lines, out};
#ifdef PSS_HAS_AVX2_VARIANT
    if (has_avx512_popcount()) return compare_avx512(job);
    if (has_avx2()) return compare_avx2(job);
#endif
    compare(job);
}

}  // namespace pss
