// Pillow hands libtiff a byte for each pixel, which takes several times as long as all else that
// is done with a page.
#include "encode_g4.hpp"

#include "fax_rows.hpp"

namespace pss::fax {
namespace {

const std::vector<Code> RUN_CODES[2] = {parsed({WHITE_CODES, LONG_CODES}),
                                        parsed({BLACK_CODES, LONG_CODES})};
const std::vector<Code> CODES_OF_MODES = parsed({MODE_CODES});
constexpr int LONGEST_RUN = 2560;

class Encoder {
  public:
    explicit Encoder(size_t width)
        : width_(static_cast<int>(width)), above_(width), white_(width) {}

    void add(const Row& row) {
        add_white_up_to(row.y);
        encode(row.changes);
        pass_over(row);
    }

    // Takes a row whose code the caller copies.
    void pass_over(const Row& row) {
        std::copy_n(row.changes, row.count, above_.data());
        above_.close(row.count), ++rows_;
    }

    std::string finish(size_t height) && {
        add_white_up_to(height);
        out.write(END_OF_BLOCK, 24);
        return std::move(out).finish();
    }

    BitWriter out;

  private:
    void add_white_up_to(size_t y) {
        for (; rows_ < y; ++rows_) encode(white_.data()), above_.close(0);
    }

    PSS_INLINE void write(Code code) { out.write(code.bits, code.length); }

    PSS_INLINE void write_run(size_t colour, int run) {
        for (int part; run >= 64; run -= part) {
            part = std::min(run / 64 * 64, LONGEST_RUN);
            write(RUN_CODES[colour][63 + part / 64]);
        }
        write(RUN_CODES[colour][run]);
    }

    // The mirror of `read_row`.
    void encode(const int* row) {
        const int *next = row, *reference = above_.data();
        for (int position = -1; position < width_;) {
            while (*reference <= position) reference += 2;
            if (reference[1] < *next) {
                write(CODES_OF_MODES[PASS]);
                position = reference[1];
            } else if (std::abs(*next - *reference) <= VERTICAL_ZERO) {
                write(CODES_OF_MODES[*next - *reference + VERTICAL_ZERO]);
                position = *next++;
                reference += reference[-1] > position ? -1 : 1;
            } else {
                const size_t colour = (next - row) & 1;
                write(CODES_OF_MODES[HORIZONTAL]);
                write_run(colour, next[0] - std::max(position, 0));
                write_run(1 - colour, next[1] - next[0]);
                position = next[1], next += 2;
            }
        }
    }

    int width_;
    size_t rows_ = 0;
    Changes above_, white_;
};

}  // namespace
}  // namespace pss::fax

std::string pss::encode_g4(const PackedImage& image) {
    fax::Encoder encoder(image.width);
    for_each_row(image, [&](const Row& row) { encoder.add(row); });
    return std::move(encoder).finish(image.height);
}

std::string pss::encode_g4(const FaxImage& image, size_t& sound_rows) {
    fax::Encoder encoder(image.width);
    const bool can_copy = image.coding == FaxCoding::GROUP_4 && !image.byte_aligned;
    std::string_view strip;
    size_t begin = 0, end = 0;  // the bits of that strip that are yet to be copied
    sound_rows = for_each_row(image, [&](const Row& row) {
        if (can_copy && row.y % image.strip_rows && !row.is_odd)
            return end = row.end_bit, encoder.pass_over(row);
        encoder.out.copy(strip, begin, end);
        encoder.add(row);
        strip = image.strips[row.y / image.strip_rows], begin = end = row.end_bit;
    });
    encoder.out.copy(strip, begin, end);
    return std::move(encoder).finish(image.height);
}
