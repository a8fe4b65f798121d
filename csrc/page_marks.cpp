#include "page_marks.hpp"

#include <numeric>

namespace pss {
namespace {

// As shares of the page's longer side, since files often misstate their resolution.
constexpr float FRAGMENT = 1 / 330.f, FRAGMENT_GAP = 1 / 1100.f, JOINED_HEIGHT = 1 / 60.f;
constexpr float TALLEST_LETTER = 1 / 10.f;
constexpr size_t MOST_FRAGMENTS = 60000;  // More are a halftone, and not dot-matrix print.
constexpr float LEAST_LETTER_PIXELS = 5;
// In letter heights.
constexpr float WIDE = 4, RULE_LENGTH = 1.9f;
constexpr float MOST_SLOPE = 0.14f;  // 8 degrees

class DisjointSets {
  public:
    explicit DisjointSets(size_t size) : parents(size) {
        std::iota(parents.begin(), parents.end(), 0);
    }
    uint32_t find(uint32_t item) {
        while (parents[item] != item) item = parents[item] = parents[parents[item]];
        return item;
    }
    // A set is named by its first item, so no parent comes after its child.
    uint32_t join(uint32_t a, uint32_t b) {
        a = find(a), b = find(b);
        return parents[std::max(a, b)] = std::min(a, b);
    }

    std::vector<uint32_t> parents;
};

// The median height, in which a mark counts by its height so that specks do not decide.
float usual_height(const std::vector<Mark>& marks, float side) {
    const float tallest = side * TALLEST_LETTER, usual = std::max(side / 110, LEAST_LETTER_PIXELS);
    std::vector<float> weights(static_cast<size_t>(std::max(tallest, usual)) + 1);
    weights[static_cast<size_t>(usual)] = 3 * usual;  // for a page whose letters all touch a frame
    for (const Mark& mark : marks) {
        const float height = mark.box.height(), width = mark.box.width();
        if (mark.is_print && height >= LEAST_LETTER_PIXELS && height <= tallest &&
            width < 6 * height && height < 12 * width)
            weights[static_cast<size_t>(height)] += height;
    }
    std::partial_sum(weights.begin(), weights.end(), weights.begin());
    return static_cast<float>(std::lower_bound(weights.begin(), weights.end(), weights.back() / 2) -
                              weights.begin());
}

// The slope at which most letters' feet fall into the same rows.
float find_slope(const PageMarks& page) {
    std::vector<Rect> letters;
    for (const Mark& mark : page.marks) {
        const float size = mark.box.height() / page.letter_height;
        if (mark.is_print && size > 0.6f && size < 2) letters.push_back(mark.box);
    }
    const size_t stride = letters.size() / 700 + 1;
    const float reach = 2 * MOST_SLOPE * page.width;
    std::vector<float> bins;
    const auto best_near = [&](float around, float step, int steps, float bin) {
        bin = std::max(bin, (page.height + 2 * reach) / 8192);
        float best = around, most = 0;
        for (int trial = 0; trial <= 2 * steps; ++trial) {  // outwards, so a tie keeps the nearest
            const float slope = around + step * ((trial + 1) / 2) * (trial % 2 ? 1 : -1);
            bins.assign(static_cast<size_t>((page.height + 2 * reach) / bin) + 3, 0);
            for (size_t at = 0; at < letters.size(); at += stride) {
                const float y = (letters[at].bottom - slope * letters[at].centre() + reach) / bin;
                const auto row = static_cast<size_t>(y);
                bins[row] += 1 - (y - row), bins[row + 1] += y - row;
            }
            float score = 0;
            for (size_t row = 1; row < bins.size(); ++row)
                score += (bins[row] + bins[row - 1]) * (bins[row] + bins[row - 1]);
            if (score > most * 1.002f) most = score, best = slope;
        }
        return best;
    };
    if (letters.size() < 12) return 0;
    const float rough = best_near(0, MOST_SLOPE / 24, 24, page.letter_height / 3);
    return best_near(rough, MOST_SLOPE / 200, 8, page.letter_height / 12);
}

Runs without_long_runs(const Runs& image, float longest) {
    Runs result(image.width);
    for (int32_t y = 0; y < image.height(); ++y, result.end_row())
        for (const Run* run = image.begin(y); run < image.end(y); ++run)
            if (run->end - run->begin <= longest) result.add(run->begin, run->end);
    return result;
}

}  // namespace

PageMarks::PageMarks(Runs image, float pixel_width)
    : width(image.width * pixel_width),
      height(static_cast<float>(image.height())),
      pixel_width_(pixel_width) {
    add_layer(std::move(image));
    join_fragments();
    letter_height = usual_height(marks, std::max(width, height));
    slope = find_slope(*this);
    level(0, 0);
    recover_print();
}

// Labels the image's 8-connected components, and adds a mark for each.
void PageMarks::add_layer(Runs image) {
    DisjointSets sets(image.runs.size());
    const Run* runs = image.runs.data();
    const auto reach = static_cast<int32_t>(std::max(0.5f / pixel_width_, 1.f)) - 1;
    for (int32_t y = 1; y < image.height(); ++y) {
        uint32_t above = image.row_starts[y - 1];
        const uint32_t row = image.row_starts[y], end = image.row_starts[y + 1];
        for (uint32_t at = row; at < end; ++at) {
            const int32_t left = runs[at].begin - reach, right = runs[at].end + reach;
            while (above < row && runs[above].end < left) ++above;
            if (above == row || runs[above].begin > right) continue;
            sets.parents[at] = sets.parents[above];
            for (; above + 1 < row && runs[above + 1].begin <= right; ++above)
                sets.join(at, above + 1);
        }
    }
    std::vector<uint32_t>& labels = sets.parents;
    for (int32_t y = 0; y < image.height(); ++y) {
        for (uint32_t at = image.row_starts[y]; at < image.row_starts[y + 1]; ++at) {
            const Rect box{runs[at].begin * pixel_width_, static_cast<float>(y),
                           runs[at].end * pixel_width_, y + 1.f};
            if (labels[at] == at) {
                labels[at] = static_cast<uint32_t>(marks.size());
                marks.push_back({box, box.width()});
                continue;
            }
            Mark& mark = marks[labels[at] = labels[labels[at]]];
            mark.box.include(box);
            mark.ink += box.width();
        }
    }
    layers_.push_back({std::move(image), std::move(labels)});
}

// Joins the dots of dot-matrix print, and the crumbs of faint print, into letters.
void PageMarks::join_fragments() {
    const float side = std::max(width, height), gap = side * FRAGMENT_GAP;
    std::vector<uint32_t> fragments;
    for (uint32_t at = 0; at < marks.size(); ++at)
        if (marks[at].box.height() < side * FRAGMENT &&
            marks[at].box.width() < side * JOINED_HEIGHT)
            fragments.push_back(at);
    if (fragments.size() > MOST_FRAGMENTS) return;
    DisjointSets sets(marks.size());
    for (const uint32_t at : fragments) {
        const Rect box = marks[at].box;
        uint32_t last = at;
        for_runs_in({box.left - gap, box.top - gap, box.right + gap, box.bottom + gap - 1},
                    [&](uint32_t other, int32_t, float, float) {
                        if (other != at && other != last && marks[other].box.width() < side / 20)
                            sets.join(at, last = other);
                    });
    }
    std::vector<Mark> joined = marks;
    for (uint32_t at = 0; at < marks.size(); ++at) {
        if (const uint32_t first = sets.find(at); first != at)
            joined[first].box.include(marks[at].box), joined[first].ink += marks[at].ink;
    }
    // What has grown taller than a letter is a shaded box, perhaps with letters on it.
    for (uint32_t at = 0; at < marks.size(); ++at) {
        uint32_t& first = sets.parents[at];
        if (joined[first].box.height() > side * JOINED_HEIGHT)
            first = at;
        else if (first == at)
            marks[at] = joined[at];
        else
            marks[at].is_print = false;
    }
    for (uint32_t& mark : layers_[0].marks) mark = sets.parents[mark];
}

// Levels the boxes of a layer's marks. A wide one is measured again from its runs.
void PageMarks::level(size_t layer, size_t first_mark) {
    std::vector<uint8_t> is_wide(marks.size());
    for (size_t at = first_mark; at < marks.size(); ++at) {
        Rect& box = marks[at].box;
        is_wide[at] = marks[at].is_print && std::abs(slope) * box.width() > letter_height / 8;
        const float shift = slope * box.centre();
        box.top -= shift, box.bottom -= shift;
        if (is_wide[at]) box.top = INFINITY, box.bottom = -INFINITY;
    }
    if (std::find(is_wide.begin(), is_wide.end(), 1) == is_wide.end()) return;
    const auto& [image, labels] = layers_[layer];
    for (int32_t y = 0; y < image.height(); ++y) {
        for (uint32_t at = image.row_starts[y]; at < image.row_starts[y + 1]; ++at) {
            if (!is_wide[labels[at]]) continue;
            Rect& box = marks[labels[at]].box;
            const float top =
                y - slope * pixel_width_ * (image.runs[at].begin + image.runs[at].end) / 2;
            box.top = std::min(box.top, top), box.bottom = std::max(box.bottom, top + 1);
        }
    }
}

// Takes out frames and dark bars, and keeps the letters that touch the first or are white on the
// second.
void PageMarks::recover_print() {
    enum Kind : uint8_t { LETTER, FRAME, BAR };
    std::vector<Kind> kinds(marks.size(), LETTER);
    for (size_t at = 0; at < marks.size(); ++at) {
        if (!marks[at].is_print) continue;
        const Rect box = marks[at].box;
        const float tall = box.height() / letter_height, wide = box.width() / letter_height;
        const float fill = marks[at].ink / (box.width() * box.height());
        if (box.height() > std::max(width, height) * TALLEST_LETTER ||
            (fill < 0.2f && (tall > 6 || (tall > RULE_LENGTH && wide > 2 * WIDE))))
            kinds[at] = FRAME;
        else if (fill > 0.62f && tall > 1.3f && wide > WIDE && wide > 2 * tall)
            kinds[at] = BAR;
        else if (tall > 2.2f && box.width() < box.height() / 14)
            marks[at].is_print = false;  // a vertical rule
    }
    if (std::all_of(kinds.begin(), kinds.end(), [](Kind kind) { return kind == LETTER; })) return;

    const auto& [image, labels] = layers_[0];
    const Run* runs = image.runs.data();
    const float letter_columns = letter_height / pixel_width_;
    Runs frames(image.width), white_print(image.width);
    for (int32_t y = 0; y < image.height(); ++y, frames.end_row(), white_print.end_row()) {
        for (uint32_t at = image.row_starts[y], end = image.row_starts[y + 1]; at < end;) {
            const uint32_t mark = labels[at], first = at++;
            if (kinds[mark] == LETTER) continue;
            marks[mark].is_print = false;
            // The stretch of this row in which the component has no gap wider than a letter.
            uint32_t last = first;
            int32_t ink = runs[first].end - runs[first].begin;
            for (uint32_t next = at; next < end; ++next) {
                if (runs[next].begin - runs[last].end > 2.5f * letter_columns) break;
                if (labels[next] == mark) last = next, ink += runs[next].end - runs[next].begin;
            }
            const int32_t length = runs[last].end - runs[first].begin;
            const bool is_dark = ink > 0.55f * length && length > WIDE * letter_columns;
            // As one run, it keeps the vertical rules that cross it whole.
            if (is_dark && kinds[mark] == FRAME) frames.add(runs[first].begin, runs[last].end);
            for (at = first; at <= last; ++at) {
                if (is_dark && at < last) white_print.add(runs[at].end, runs[at + 1].begin);
                if (labels[at] != mark) {
                    Mark& other = marks[labels[at]];  // On a bar, it is the inside of a letter.
                    if (is_dark && other.box.height() < letter_height) other.is_print = false;
                } else if (kinds[mark] == FRAME && !is_dark) {
                    frames.add(runs[at].begin, runs[at].end);
                }
            }
        }
    }
    size_t first_mark = marks.size();
    add_layer(std::move(white_print));
    for (size_t at = first_mark; at < marks.size(); ++at) {  // gaps in the ragged edge of a rule
        if (marks[at].box.height() <= std::max(0.09f * letter_height, 1.f))
            marks[at].is_print = false;
    }
    level(1, first_mark);
    first_mark = marks.size();
    const Runs no_uprights = without_long_runs(transposed(frames), RULE_LENGTH * letter_height);
    add_layer(without_long_runs(transposed(no_uprights), RULE_LENGTH * letter_columns));
    level(2, first_mark);
    for (size_t at = first_mark; at < marks.size(); ++at) {  // the ragged edges of the rules
        const Rect box = marks[at].box;
        if (box.height() < 0.5f * letter_height || box.height() > 3 * letter_height ||
            box.width() < 0.15f * letter_height)
            marks[at].is_print = false;
    }
}

}  // namespace pss
