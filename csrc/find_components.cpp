#include "find_components.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace pss {
namespace {

// Most of a page is empty, so this steps over eight pixels at a time.
size_t next_set(const std::vector<uint8_t>& pixels, size_t at) {
    for (uint64_t word; at + 8 <= pixels.size(); at += 8) {
        std::memcpy(&word, &pixels[at], 8);
        if (word) break;
    }
    while (at < pixels.size() && !pixels[at]) ++at;
    return at;
}

}  // namespace

std::vector<Component> find_components(const uint8_t* pixels, size_t width, size_t height) {
    const auto columns = static_cast<int64_t>(width), rows = static_cast<int64_t>(height);
    std::vector<uint8_t> unseen(pixels, pixels + width * height);
    std::vector<std::pair<int64_t, int64_t>> pending;
    std::vector<Component> components;
    for (size_t first = 0; (first = next_set(unseen, first)) < unseen.size();) {
        Component found{columns, rows, 0, 0, 0, 0};
        const auto visit = [&](int64_t x, int64_t y) {
            if (x < 0 || y < 0 || x >= columns || y >= rows) return;
            const int64_t value = std::exchange(unseen[y * columns + x], uint8_t{0});
            if (!value) return;
            found = {
                std::min(found.left, x),       std::min(found.top, y), std::max(found.right, x + 1),
                std::max(found.bottom, y + 1), found.sum + value,      std::max(found.peak, value)};
            pending.emplace_back(x, y);
        };
        visit(static_cast<int64_t>(first % width), static_cast<int64_t>(first / width));
        while (!pending.empty()) {
            const auto [x, y] = pending.back();
            pending.pop_back();
            for (int down = -1; down <= 1; ++down)
                for (int across = -1; across <= 1; ++across) visit(x + across, y + down);
        }
        components.push_back(found);
    }
    return components;
}

}  // namespace pss
