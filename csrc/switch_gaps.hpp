#pragma once

#include <cstddef>

namespace pss {

// The switch of page stream clustering, in place. A gap that follows a start is mirrored about
// the mean gap, and not below 0. The first gap follows a start, and so does each gap after one
// that, as switched, is above the `count`-th highest of the gaps as they came.
void switch_gaps(double* gaps, size_t size, size_t count);

}  // namespace pss
