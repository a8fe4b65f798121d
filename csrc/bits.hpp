// Rows of packed pixels hold their first pixel in the top bit of the first byte. Read as
// big-endian words, they can be handled 64 pixels at a time.
#pragma once

#include <cstdint>
#include <cstring>

#if defined(_MSC_VER)
#include <intrin.h>

#include <bitset>
#include <cstdlib>
#define PSS_INLINE __forceinline
#define PSS_INLINE_LAMBDA
#define PSS_RARE __declspec(noinline)
#define PSS_LIKELY(condition) (condition)
#define PSS_VECTOR_LOOP
#else
#define PSS_INLINE inline __attribute__((always_inline))
#define PSS_INLINE_LAMBDA __attribute__((always_inline))
#define PSS_RARE __attribute__((noinline))
#define PSS_LIKELY(condition) __builtin_expect(!!(condition), 1)
// GCC would unroll a short loop first, and then find no loop to make vector instructions of.
#define PSS_VECTOR_LOOP _Pragma("GCC unroll 2")
#endif

namespace pss {

PSS_INLINE uint64_t big_endian(uint64_t word) {
#if defined(_MSC_VER)
    return _byteswap_uint64(word);
#elif __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    return word;
#else
    return __builtin_bswap64(word);
#endif
}

PSS_INLINE uint64_t popcount(uint64_t word) {
#if defined(_MSC_VER)
    return std::bitset<64>(word).count();
#else
    return static_cast<uint64_t>(__builtin_popcountll(word));
#endif
}

// The word must not be 0.
PSS_INLINE int trailing_zeros(uint64_t word) {
#if defined(_MSC_VER)
    unsigned long lowest;
    _BitScanForward64(&lowest, word);
    return static_cast<int>(lowest);
#else
    return __builtin_ctzll(word);
#endif
}

}  // namespace pss
