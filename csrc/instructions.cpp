#include "instructions.hpp"

#ifdef PSS_HAS_AVX2_VARIANT
#include <cpuid.h>
#endif

namespace pss {

std::vector<std::string> vector_instructions() {
    std::vector<std::string> names;
#ifdef PSS_HAS_AVX2_VARIANT
    if (__builtin_cpu_supports("sse4.2")) names.push_back("SSE4.2");
    if (has_avx2()) names.push_back("AVX2");
    unsigned a = 0, b = 0, c = 0, d = 0;  // Older compilers have no name for this one.
    if (has_avx2() && __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a & 16))
        names.push_back("AVX-VNNI");
    if (__builtin_cpu_supports("avx512f")) names.push_back("AVX-512");
    if (__builtin_cpu_supports("avx512vnni")) names.push_back("AVX-512 VNNI");
    if (has_avx512_popcount()) names.push_back("AVX-512 popcount");
#elif defined(__aarch64__) || defined(_M_ARM64)
    names.push_back("NEON");
#endif
    return names;
}

}  // namespace pss
