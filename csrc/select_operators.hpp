#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pss {

// Returns a PDF content stream with only the instructions whose operator is wanted, each once.
// Gives nothing for one that is malformed or has an inline image, which readers take differently.
std::optional<std::string> select_operators(std::string_view content,
                                            const std::vector<std::string>& wanted);

}  // namespace pss
