// Groups a page's marks into lines of text, and paints lines level and at one size.
#pragma once

#include "page_marks.hpp"

namespace pss {

// A painted line has so many rows. Its tall letters are LETTER_ROWS high, and stand on the
// baseline.
constexpr int LINE_ROWS = 24, LETTER_ROWS = 14;
constexpr float BASELINE_ROW = 18.5f;

// In the levelled coordinates of PageMarks. A wide gap, as between columns, ends a line.
struct TextLine {
    float left, right;
    float baseline;  // half way along the line
    float tilt;      // of the baseline, beyond the page's slope
    float size;      // the height of its tall letters
    float letters;   // how many marks it has that are as high as letters

    float baseline_at(float x) const { return baseline + tilt * (x - (left + right) / 2); }
};

// A line, or the part of it between two x.
struct Stretch {
    size_t line;
    float left, right;
};

class TextLines {
  public:
    TextLines(Runs image, float pixel_width);

    // The x, within `reach` of this one, at which the letter after the line's widest gap begins.
    float word_start_near(size_t line, float x, float reach) const;
    // The number of columns that `paint` fills for this stretch.
    size_t painted_width(const Stretch& stretch) const;
    // Writes LINE_ROWS rows that lie `stride` bytes apart. Paper is 0, and ink is 255.
    void paint(const Stretch& stretch, uint8_t* out, size_t stride) const;

    const PageMarks page;
    std::vector<TextLine> lines;  // from the top down

  private:
    std::vector<std::vector<uint32_t>> letters_;  // for each line, its marks
    std::vector<int32_t> owners_;  // for each mark, its line; or -1, and then any line may paint it
};

}  // namespace pss
