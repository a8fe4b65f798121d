#include "likeliest_classes.hpp"

#include <algorithm>
#include <cmath>

#include "bits.hpp"
#include "instructions.hpp"

namespace pss {

void likeliest_classes(const uint8_t* logits, size_t rows, size_t columns, float step,
                       int64_t* classes, float* chances) {
    constexpr size_t GROUP = 32;
    constexpr float NEGLIGIBLE = 1e-5f;
    float weights[256];  // of a logit that is so many steps under the greatest
    int reach = 0;
    for (int below = 0; below < 256; ++below)
        reach += (weights[below] = std::exp(-step * below)) > NEGLIGIBLE;
    with_best_instructions([&]() PSS_INLINE_LAMBDA {
        const auto greatest = [](const uint8_t* values, size_t count) PSS_INLINE_LAMBDA {
            uint8_t most = 0;
            for (size_t at = 0; at < count; ++at) most = std::max(most, values[at]);
            return int{most};
        };
        for (size_t row = 0; row < rows; ++row, logits += columns) {
            const int most = greatest(logits, columns);
            classes[row] = static_cast<const uint8_t*>(std::memchr(logits, most, columns)) - logits;
            float sum = 0;
            for (size_t first = 0; first < columns; first += GROUP) {
                const size_t count = std::min(GROUP, columns - first);
                if (count == GROUP && most - greatest(logits + first, GROUP) >= reach) continue;
                for (size_t at = first; at < first + count; ++at) sum += weights[most - logits[at]];
            }
            chances[row] = 1 / sum;
        }
    });
}

}  // namespace pss
