#pragma once

#include <cstddef>

namespace pss {

// Agglomerative clustering in which only neighbours merge, until `count` clusters are left. The
// distance of two clusters is the mean cosine distance over all pairs of the left one's last
// `reach` pages and the right one's first `reach`. Of two equal distances the later merges first.
// `units` has a row of unit length, or of zeros, for each page. Sets `starts`, and for each page
// but the first `distances`: that of the merge that removed its start, or of the one not made.
void merge_neighbours(const float* units, size_t pages, size_t width, size_t reach, size_t count,
                      bool* starts, double* distances);

}  // namespace pss
