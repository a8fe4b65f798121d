#include "merge_neighbours.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

namespace pss {
namespace {

// The mean cosine over all pairs of two runs is the product of their sums, over the pair count.
class RunSums {
  public:
    RunSums(const float* units, size_t pages, size_t width)
        : width_(width), before_((pages + 1) * width) {
        for (size_t i = 0; i < pages * width; ++i) before_[i + width] = before_[i] + units[i];
    }

    double distance(size_t begin, size_t middle, size_t end) const {
        const double *a = row(begin), *b = row(middle), *c = row(end);
        double product = 0;
        for (size_t i = 0; i < width_; ++i) product += (b[i] - a[i]) * (c[i] - b[i]);
        const auto pairs = static_cast<double>(middle - begin) * static_cast<double>(end - middle);
        // Single precision, so that the sums' rounding does not tell equal distances apart.
        return 1.0f - static_cast<float>(product / pairs);
    }

  private:
    const double* row(size_t page) const { return &before_[page * width_]; }

    size_t width_;
    std::vector<double> before_;
};

}  // namespace

void merge_neighbours(const float* units, size_t pages, size_t width, size_t reach, size_t count,
                      bool* starts, double* distances) {
    const RunSums sums(units, pages, width);
    // A linked list of the starts that are left, which ends at `pages`.
    std::vector<size_t> previous(pages + 1), next(pages + 1);
    std::iota(previous.begin() + 1, previous.end(), 0);
    std::iota(next.begin(), next.end(), 1);
    std::fill(starts, starts + pages, true);

    std::set<std::pair<double, size_t>> nearest_first;
    const auto entry = [&](size_t start) { return std::pair(distances[start - 1], pages - start); };
    const auto measure = [&](size_t start) {
        const size_t begin = start - std::min(reach, start - previous[start]);
        const size_t end = start + std::min(reach, next[start] - start);
        distances[start - 1] = sums.distance(begin, start, end);
        nearest_first.insert(entry(start));
    };
    for (size_t start = 1; start < pages; ++start) measure(start);

    for (size_t clusters = pages; clusters > count; --clusters) {
        const size_t start = pages - nearest_first.extract(nearest_first.begin()).value().second;
        starts[start] = false;
        next[previous[start]] = next[start];
        previous[next[start]] = previous[start];
        for (const size_t neighbour : {previous[start], next[start]}) {
            if (neighbour == 0 || neighbour == pages) continue;
            nearest_first.erase(entry(neighbour));
            measure(neighbour);
        }
    }
}

}  // namespace pss
