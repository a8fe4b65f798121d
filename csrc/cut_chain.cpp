#include "cut_chain.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace pss {

void cut_chain(const double* gaps, size_t pages, size_t count, bool* starts) {
    std::fill(starts, starts + pages, false);
    starts[0] = true;
    if (count == 1) return;

    std::vector<double> sorted(gaps, gaps + pages - 1);
    const auto last_cut = sorted.begin() + static_cast<std::ptrdiff_t>(count - 2);
    std::nth_element(sorted.begin(), last_cut, sorted.end(), std::greater<>());
    const double least = *last_cut;
    auto ties_to_cut = std::count(sorted.begin(), last_cut + 1, least);
    for (size_t i = 0; i + 1 < pages; ++i)
        starts[i + 1] = gaps[i] > least || (gaps[i] == least && ties_to_cut-- > 0);
}

}  // namespace pss
