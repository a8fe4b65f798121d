#include "start_margins.hpp"

#include <algorithm>

namespace pss {
namespace {

// With two labels only their difference counts. This is what a page's lead gives its neighbour.
double pass_on(double lead, double change) {
    return std::max(lead, change) - std::max(lead + change, 0.0);
}

}  // namespace

void start_margins(const double* start, const double* change, size_t pages, double* margins) {
    margins[0] = start[0];
    for (size_t i = 1; i < pages; ++i)
        margins[i] = start[i] + pass_on(margins[i - 1], change[i - 1]);

    double from_later_pages = 0;
    for (size_t i = pages - 1; i > 0; --i) {
        from_later_pages = pass_on(start[i] + from_later_pages, change[i - 1]);
        margins[i - 1] += from_later_pages;
    }
}

}  // namespace pss
