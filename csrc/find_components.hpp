#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pss {

// Its box ends before `right` and `bottom`. `sum` and `peak` are of its pixels' values.
struct Component {
    int64_t left, top, right, bottom, sum, peak;
};

// The 8-connected components of the pixels that are not zero, in the order of their first pixels.
std::vector<Component> find_components(const uint8_t* pixels, size_t width, size_t height);

}  // namespace pss
