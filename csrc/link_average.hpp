#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pss {

struct Merge {
    int64_t kept, absorbed;  // rows
    float likeness;
};

// The clusters so far, a row each. Merging changes `means` and `sizes` of the kept row.
struct Clusters {
    float* means;
    int64_t* sizes;
    size_t count, width;
};

// Each row's `count` most alike rows, the most alike first. An index of -1 is no neighbour.
struct NeighbourGraph {
    const int64_t* indexes;
    const float* likenesses;
    size_t count;
};

// Average linkage, as far as the graph shows it to be right. The likeness of two clusters, their
// mean inner product over all pairs, is the product of their means. A merge waits for the next
// graph if a cluster outside this one could be more alike by over `slack`, unless it is at least
// `sure`. None is under `floor`.
std::vector<Merge> link_average(Clusters clusters, NeighbourGraph graph, float floor, float sure,
                                float slack);

}  // namespace pss
