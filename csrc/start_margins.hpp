#pragma once

#include <cstddef>

namespace pss {

// Viterbi decoding of "starts a document" or "does not" for a whole stream. A labelling scores
// `start[i]` for each start i, and `change[i]` wherever pages i and i + 1 differ. Sets `margins`:
// the best score with the page as a start, less the best without.
void start_margins(const double* start, const double* change, size_t pages, double* margins);

}  // namespace pss
