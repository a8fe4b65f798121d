#include "text_lines.hpp"

#include <numeric>

namespace pss {
namespace {

constexpr float LEAST_LETTER_PIXELS = 4, LEAST_SIZE_PIXELS = 5;
// More than a newspaper's page has. They bound the time that a page of noise takes.
constexpr size_t MOST_CHAINS = 6000, MOST_LINES = 2500;
// In the line's size: the widest gap inside a line, and before punctuation at its end.
constexpr float WIDEST_GAP = 1.9f, PUNCTUATION_GAP = 0.9f;
constexpr float LONGEST_LINE = 400;

// Letters that follow each other.
struct Chain {
    std::vector<uint32_t> letters;
    Rect band;  // Its top and bottom follow the latest letters.
    TextLine line{};
    bool is_taken = false;
};

float quantile(std::vector<float>& values, float share) {
    const auto place =
        values.begin() + static_cast<std::ptrdiff_t>(share * (values.size() - 1) + 0.5f);
    std::nth_element(values.begin(), place, values.end());
    return *place;
}

// How well a letter continues a chain, or 0 if it cannot.
float fit(const Rect& band, const Rect& letter) {
    const float low = std::min(band.height(), letter.height());
    const float high = std::max(band.height(), letter.height());
    const float overlap = std::min(band.bottom, letter.bottom) - std::max(band.top, letter.top);
    const float gap = letter.left - band.right;
    if (high > 2.2f * low || overlap < 0.55f * low || gap > 1.5f * low) return 0;
    return overlap / high;
}

std::vector<Chain> chain_letters(const PageMarks& page) {
    const float least = std::max(LEAST_LETTER_PIXELS, std::max(page.width, page.height) / 420);
    std::vector<std::pair<float, uint32_t>> order;
    for (uint32_t at = 0; at < page.marks.size(); ++at) {
        const auto& [box, ink, is_print] = page.marks[at];
        const bool is_rule =
            box.width() > 8 * box.height() && box.height() < page.letter_height * 0.7f;
        if (is_print && box.height() >= std::min(least, 0.6f * page.letter_height) && !is_rule)
            order.emplace_back(box.left, at);
    }
    std::sort(order.begin(), order.end());

    // For each band of rows, the chain that has last had a letter there.
    const float step = page.letter_height / 3, reach = std::abs(page.slope) * page.width;
    std::vector<int32_t> latest(static_cast<size_t>((page.height + 2 * reach) / step) + 2, -1);
    const auto slot = [&](float y) {
        return latest.begin() + static_cast<std::ptrdiff_t>(std::max(y + reach, 0.f) / step);
    };
    std::vector<Chain> chains;
    for (const auto& [left, mark] : order) {
        const Rect box = page.marks[mark].box;
        const auto first = slot(box.top), end = slot(box.bottom) + 1;
        int32_t best = -1;
        float best_fit = 0;
        for (auto at = first; at < end; ++at) {
            if (*at < 0 || (at > first && at[-1] == *at)) continue;
            if (const float found = fit(chains[*at].band, box); found > best_fit)
                best = *at, best_fit = found;
        }
        if (best < 0) best = static_cast<int32_t>(chains.size()), chains.push_back({{}, box});
        Chain& chain = chains[best];
        chain.letters.push_back(mark);
        const float weight = std::max(1.f / chain.letters.size(), 0.2f);
        chain.band.top += weight * (box.top - chain.band.top);
        chain.band.bottom += weight * (box.bottom - chain.band.bottom);
        chain.band.right = std::max(chain.band.right, box.right);
        std::fill(first, end, best);
    }
    return chains;
}

// Fits a baseline and a size to letters, by medians, so that descenders and specks do not count.
TextLine measure(const std::vector<Mark>& marks, const std::vector<uint32_t>& letters) {
    TextLine line{INFINITY, -INFINITY, 0, 0, 0, static_cast<float>(letters.size())};
    std::vector<float> values;
    const auto quantile_of = [&](float share, auto value_of, float from, float to) {
        values.clear();
        for (const uint32_t mark : letters)
            if (const Rect& box = marks[mark].box; box.centre() >= from && box.centre() <= to)
                values.push_back(value_of(box));
        return quantile(values, share);
    };
    for (const uint32_t mark : letters) {
        line.left = std::min(line.left, marks[mark].box.left);
        line.right = std::max(line.right, marks[mark].box.right);
    }
    const auto centre = [](const Rect& box) { return box.centre(); };
    const auto foot = [&](const Rect& box) { return box.bottom - line.baseline_at(box.centre()); };
    const float left = line.left, right = line.right;
    if (letters.size() >= 14) {
        const float half = quantile_of(0.5f, centre, left, right);
        const float rise =
            quantile_of(0.4f, foot, half, right) - quantile_of(0.4f, foot, left, half);
        const float run =
            quantile_of(0.5f, centre, half, right) - quantile_of(0.5f, centre, left, half);
        line.tilt = std::clamp(rise / std::max(run, 1.f), -0.06f, 0.06f);
    }
    line.baseline = quantile_of(0.4f, foot, left, right);
    const auto height = [&](const Rect& box) { return line.baseline_at(box.centre()) - box.top; };
    const float usual = quantile_of(0.5f, height, left, right);
    // What is far taller has accents, or touches the line above.
    const auto capped = [&](const Rect& box) {
        return height(box) < 1.75f * usual ? height(box) : usual;
    };
    line.size = std::max(quantile_of(0.92f, capped, left, right), 1.f);
    return line;
}

// Joins to `chain` the weaker chains that continue it. Those that are only its accents and
// punctuation are taken too, but their marks stay free for any line to paint.
void absorb(Chain& chain, const std::vector<Chain*>& by_height, const PageMarks& page) {
    const auto above = [](const Chain* other, float y) { return other->band.middle() < y; };
    const float middle = chain.band.middle(), reach = 3 * chain.line.size;
    const auto first = std::lower_bound(by_height.begin(), by_height.end(), middle - reach, above);
    const auto end = std::lower_bound(first, by_height.end(), middle + reach, above);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (auto at = first; at < end; ++at) {
            Chain& other = **at;
            if (other.is_taken) continue;
            TextLine &line = chain.line, &next = other.line;
            const float apart = std::max(next.left - line.right, line.left - next.right);
            if (apart > (WIDEST_GAP + 0.1f) * line.size) continue;  // as nearly all are
            const float gap = apart / line.size;
            const float x = std::clamp(line.left, next.left, next.right),
                        ratio = next.size / line.size;
            const float drop = (next.baseline_at(x) - line.baseline_at(x)) / line.size;
            // The baseline of a letter or two may be the foot of a descender.
            const float most_drop = next.letters < 4 && drop - ratio < -0.45f ? 0.65f : 0.38f;
            if (gap < WIDEST_GAP && ratio > 0.55f && ratio < 1.9f && drop > -0.38f &&
                drop < most_drop) {
                chain.letters.insert(chain.letters.end(), other.letters.begin(),
                                     other.letters.end());
                line = measure(page.marks, chain.letters);
                other.is_taken = has_grown = true;
            } else if (gap < PUNCTUATION_GAP && ratio < 0.75f && drop < 0.45f &&
                       drop - ratio > -1.45f && (gap < 0 || next.letters < 3)) {
                other.is_taken = true;
            }
        }
    }
}

// Extends a line over the dots, dashes and quotation marks at its ends.
void add_punctuation(TextLine& line, int32_t number, const PageMarks& page,
                     std::vector<int32_t>& owners) {
    const float gap = PUNCTUATION_GAP * line.size, least_ink = line.size * line.size / 150;
    for (const bool at_left : {true, false}) {
        for (int count = 0; count < 2; ++count) {
            const float x = at_left ? line.left : line.right, baseline = line.baseline_at(x);
            const Rect area{x - (at_left ? gap : 0), baseline - line.size, x + (at_left ? 0 : gap),
                            baseline};
            Rect extent{line.left, 0, line.right, 0};
            page.for_runs_in(area, [&](uint32_t mark, int32_t, float, float) {
                const auto& [box, ink, is_print] = page.marks[mark];
                if (is_print && owners[mark] < 0 && ink >= least_ink && box.width() < 2 * line.size)
                    owners[mark] = number, extent.include(box);
            });
            if (extent.left == line.left && extent.right == line.right) break;
            line.baseline = line.baseline_at(extent.centre());
            line.left = extent.left, line.right = extent.right;
        }
    }
}

}  // namespace

TextLines::TextLines(Runs image, float pixel_width)
    : page(std::move(image), pixel_width), owners_(page.marks.size(), -1) {
    std::vector<Chain> chains = chain_letters(page);
    const auto is_stronger = [](const Chain& a, const Chain& b) {
        return a.letters.size() * a.band.height() > b.letters.size() * b.band.height();
    };
    std::stable_sort(chains.begin(), chains.end(), is_stronger);
    chains.resize(std::min(chains.size(), MOST_CHAINS));
    std::vector<Chain*> by_height, found;
    for (Chain& chain : chains) {
        chain.line = measure(page.marks, chain.letters);
        by_height.push_back(&chain);
    }
    std::stable_sort(by_height.begin(), by_height.end(), [](const Chain* a, const Chain* b) {
        return a->band.middle() < b->band.middle();
    });
    for (Chain& chain : chains) {
        if (chain.is_taken || found.size() == MOST_LINES) continue;
        chain.is_taken = true;
        absorb(chain, by_height, page);
        const TextLine& line = chain.line;
        const bool is_speck =
            line.letters < 3 && line.size < 0.55f * std::min(page.letter_height, page.height / 110);
        if (line.size >= LEAST_SIZE_PIXELS && !is_speck &&
            line.right - line.left < LONGEST_LINE * line.size)
            found.push_back(&chain);
    }
    std::stable_sort(found.begin(), found.end(), [](const Chain* a, const Chain* b) {
        return a->line.baseline < b->line.baseline;
    });
    for (Chain* chain : found) {
        // A mark that is far taller than its line belongs to the next line too.
        for (const uint32_t mark : chain->letters)
            if (page.marks[mark].box.height() < 1.7f * chain->line.size)
                owners_[mark] = static_cast<int32_t>(lines.size());
        lines.push_back(chain->line), letters_.push_back(std::move(chain->letters));
    }
    for (size_t at = 0; at < lines.size(); ++at)
        add_punctuation(lines[at], static_cast<int32_t>(at), page, owners_);
}

float TextLines::word_start_near(size_t line, float x, float reach) const {
    std::vector<std::pair<float, float>> sides;
    for (const uint32_t mark : letters_[line])
        sides.emplace_back(page.marks[mark].box.left, page.marks[mark].box.right);
    std::sort(sides.begin(), sides.end());
    float start = x, widest = -INFINITY, end = sides[0].second;
    for (const auto& [left, right] : sides) {
        if (std::abs(left - x) <= reach && left - end > widest) widest = left - end, start = left;
        end = std::max(end, right);
    }
    return start;
}

size_t TextLines::painted_width(const Stretch& stretch) const {
    const float length = stretch.right - stretch.left;
    return static_cast<size_t>(length * LETTER_ROWS / lines[stretch.line].size) + 3;
}

// Each run adds its two ends to rows of differences, whose running sums are the ink's coverage.
void TextLines::paint(const Stretch& stretch, uint8_t* out, size_t stride) const {
    const size_t number = stretch.line;
    const TextLine& line = lines[number];
    const size_t width = painted_width(stretch), pitch = width + 2;
    const float scale = LETTER_ROWS / line.size,
                sway = std::abs(line.tilt) * (line.right - line.left) / 2;
    const float top = line.baseline - BASELINE_ROW / scale, centre = (line.left + line.right) / 2;
    const float slope = page.slope + line.tilt, limit = static_cast<float>(width);
    std::vector<float> steps(pitch * LINE_ROWS);
    const auto add_piece = [&](int32_t y, float left, float right) {
        const float upper = (y - slope * (left + right) / 2 + line.tilt * centre - top) * scale;
        const float lower = std::min(upper + scale, float{LINE_ROWS});
        // Shearing both ways turns the letters, where one way alone would slant them.
        const float shift = 1 + slope * (upper - LINE_ROWS / 2);
        const float from = std::clamp((left - stretch.left) * scale + shift, 0.f, limit);
        const float to = std::clamp((right - stretch.left) * scale + shift, 0.f, limit);
        const auto first = static_cast<int32_t>(from), last = static_cast<int32_t>(to);
        for (auto row = static_cast<int32_t>(std::max(upper, 0.f)); row < lower; ++row) {
            const float share =
                std::min(lower, row + 1.f) - std::max(upper, static_cast<float>(row));
            float* cells = &steps[row * pitch];
            cells[first] += share * (first + 1 - from), cells[first + 1] += share * (from - first);
            cells[last] -= share * (last + 1 - to), cells[last + 1] -= share * (to - last);
        }
    };
    const Rect area{stretch.left, top - sway, stretch.right, top + LINE_ROWS / scale + sway};
    page.for_runs_in(area, [&](uint32_t mark, int32_t y, float left, float right) {
        const int32_t owner = owners_[mark];
        if (owner < 0 ? !page.marks[mark].is_print : owner != static_cast<int32_t>(number)) return;
        add_piece(y, left, right);
    });
    // All rows at once, since each row's sum must wait for its last addition.
    float sums[LINE_ROWS] = {};
    for (size_t x = 0; x < width; ++x) {
        for (size_t row = 0; row < LINE_ROWS; ++row) {
            const auto level =
                static_cast<int32_t>(255 * (sums[row] += steps[row * pitch + x]) + 0.5f);
            out[row * stride + x] = static_cast<uint8_t>(std::clamp(level, 0, 255));
        }
    }
}

}  // namespace pss
