// Which vector instructions this processor has. Kernels choose by it at run time.
#pragma once

#include <string>
#include <vector>

#if defined(__GNUC__) && defined(__x86_64__)
#define PSS_HAS_AVX2_VARIANT
#define PSS_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define PSS_AVX512_POPCOUNT __attribute__((target("avx512f,avx512bw,avx512vl,avx512vpopcntdq")))
#endif

namespace pss {

#ifdef PSS_HAS_AVX2_VARIANT
inline bool has_avx2() {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
}

inline bool has_avx512_popcount() {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vpopcntdq");
}

template <typename Kernel>
PSS_AVX2 auto with_avx2(Kernel kernel) {
    return kernel();
}
#endif

// Runs a lambda that is marked PSS_INLINE_LAMBDA, compiled for AVX2 if the processor has that.
template <typename Kernel>
auto with_best_instructions(Kernel kernel) {
#ifdef PSS_HAS_AVX2_VARIANT
    if (has_avx2()) return with_avx2(kernel);
#endif
    return kernel();
}

// Those that matter to the kernels here, or to ONNX Runtime's int8 convolutions.
std::vector<std::string> vector_instructions();

}  // namespace pss
