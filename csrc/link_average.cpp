#include "link_average.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <queue>

namespace pss {
namespace {

struct Edge {
    float likeness;  // never too low by more than the two rows' bounds allow
    int64_t a, b;
    int64_t size;  // of both clusters when it was measured, to tell whether that still holds

    bool operator<(const Edge& other) const { return likeness < other.likeness; }
};

// In lanes, so that the compiler may use vector instructions without reordering a sum.
float product(const float* a, const float* b, size_t width) {
    constexpr size_t kLanes = 16;
    float lanes[kLanes] = {};
    size_t i = 0;
    for (; i + kLanes <= width; i += kLanes)
        for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] += a[i + lane] * b[i + lane];
    for (; i < width; ++i) lanes[0] += a[i] * b[i];
    return std::accumulate(lanes, lanes + kLanes, 0.0f);
}

}  // namespace

std::vector<Merge> link_average(Clusters clusters, NeighbourGraph graph, float floor, float sure,
                                float slack) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    const auto [means, sizes, count, width] = clusters;
    // How alike a cluster can be to one that the graph does not link it with. One that must wait
    // has an infinite bound, and whatever is most alike to it must wait too.
    std::vector<float> bounds(count, -kInfinity);
    std::vector<Edge> edges;
    for (size_t row = 0; row < count; ++row) {
        const auto a = static_cast<int64_t>(row);
        for (size_t at = row * graph.count; at < (row + 1) * graph.count; ++at) {
            const int64_t b = graph.indexes[at];
            if (b < 0) continue;
            if (graph.count < count) bounds[row] = graph.likenesses[at];
            if (a != b && graph.likenesses[at] >= floor)
                edges.push_back({graph.likenesses[at], a, b, sizes[a] + sizes[b]});
        }
    }
    std::vector<int64_t> parents(count);
    std::iota(parents.begin(), parents.end(), 0);
    const auto root = [&parents](int64_t row) {
        while (parents[row] != row) row = parents[row] = parents[parents[row]];
        return row;
    };

    std::vector<Merge> merges;
    std::priority_queue<Edge> queue(std::less<Edge>(), std::move(edges));
    while (!queue.empty()) {
        const Edge edge = queue.top();
        queue.pop();
        const int64_t a = root(edge.a), b = root(edge.b), size = sizes[a] + sizes[b];
        if (a == b || std::min(bounds[a], bounds[b]) == kInfinity) continue;
        float *kept = means + a * width, *absorbed = means + b * width;
        const float likeness = size == edge.size ? edge.likeness : product(kept, absorbed, width);
        if (likeness < floor) continue;
        if (likeness < edge.likeness - slack) {
            queue.push({likeness, a, b, size});
        } else if (const float bound = std::max(bounds[a], bounds[b]);
                   likeness < std::min(bound - slack, sure)) {
            bounds[a] = bounds[b] = kInfinity;
        } else {
            const float share = static_cast<float>(sizes[b]) / static_cast<float>(size);
            for (size_t i = 0; i < width; ++i) kept[i] += share * (absorbed[i] - kept[i]);
            parents[b] = a, sizes[a] = size, bounds[a] = bound;
            merges.push_back({a, b, likeness});
        }
    }
    return merges;
}

}  // namespace pss
