#include "switch_gaps.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

namespace pss {

void switch_gaps(double* gaps, size_t size, size_t count) {
    if (size == 0) return;
    const double mean = std::accumulate(gaps, gaps + size, 0.0) / static_cast<double>(size);
    std::vector<double> sorted(gaps, gaps + size);
    // With a document for each page there is one gap too few, and the lowest stands in.
    const auto kth = sorted.begin() + static_cast<std::ptrdiff_t>(std::min(count, size) - 1);
    std::nth_element(sorted.begin(), kth, sorted.end(), std::greater<>());

    for (size_t i = 0; i < size; ++i)
        if (i == 0 || gaps[i - 1] > *kth) gaps[i] = std::max(2 * mean - gaps[i], 0.0);
}

}  // namespace pss
