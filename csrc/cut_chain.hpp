#pragma once

#include <cstddef>

namespace pss {

// Agglomerative clustering of a chain into `count` clusters. `gaps[i]` lies between pages i and
// i + 1. No merge changes another gap, so the result is the count - 1 largest gaps; of two equal
// gaps the earlier is cut. Sets `starts` for all `pages`.
void cut_chain(const double* gaps, size_t pages, size_t count, bool* starts);

}  // namespace pss
