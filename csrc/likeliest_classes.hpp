#pragma once

#include <cstddef>
#include <cstdint>

namespace pss {

// For each row of quantised logits, which lie `step` apart: the first of its greatest, and the
// chance that a softmax gives it.
void likeliest_classes(const uint8_t* logits, size_t rows, size_t columns, float step,
                       int64_t* classes, float* chances);

}  // namespace pss
