// Both passes add up whole vectors. The first adds rows. Its results for a band of rows are then
// transposed, so that the second can add columns in the same way.
#include "resample_tones.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "bits.hpp"
#include "instructions.hpp"

namespace pss {
namespace {

constexpr size_t BAND = 16;

// For each pixel along one side of the result, the weights of the source's pixels.
class Taps {
  public:
    Taps(double begin, double end, size_t source, size_t count) : first(count), starts_{0} {
        const double step = (end - begin) / count, reach = std::max(step, 1.0);
        for (size_t at = 0; at < count; ++at) {
            const double centre = begin + (at + 0.5) * step;
            const double low = std::clamp(std::floor(centre - reach + 0.5), 0.0, source - 1.0);
            const double high = std::clamp(std::floor(centre + reach + 0.5), low + 1, 1.0 * source);
            first[at] = static_cast<size_t>(low);
            float sum = 0;
            for (double x = low; x < high; ++x)
                sum +=
                    weights_.emplace_back(hamming(static_cast<float>((x + .5 - centre) / reach)));
            for (size_t tap = starts_.back(); tap < weights_.size(); ++tap) weights_[tap] /= sum;
            starts_.push_back(weights_.size());
        }
    }

    const float* weights(size_t at) const { return &weights_[starts_[at]]; }
    size_t count(size_t at) const { return starts_[at + 1] - starts_[at]; }

    std::vector<size_t> first;

  private:
    // Never zero, so that the weights of a pixel at the very edge have a sum.
    static float hamming(float distance) {
        const float x = std::clamp(std::abs(distance), 1e-4f, 1 - 1e-4f) * 3.14159265f;
        return std::sin(x) / x * (0.54f + 0.46f * std::cos(x));
    }

    std::vector<float> weights_;
    std::vector<size_t> starts_;
};

PSS_INLINE void add_rows(const uint8_t* __restrict row, size_t stride, const float* weights,
                         size_t count, float* __restrict sums, size_t length) {
    for (size_t x = 0; x < length; ++x) sums[x] = weights[0] * row[x];
    for (size_t tap = 1; tap < count; ++tap) {
        const float weight = weights[tap];
        row += stride;
        for (size_t x = 0; x < length; ++x) sums[x] += weight * row[x];
    }
}

PSS_INLINE void transpose(const float* __restrict rows, float* __restrict columns, size_t length) {
    for (size_t x = 0; x < length; ++x)
        for (size_t y = 0; y < BAND; ++y) columns[x * BAND + y] = rows[y * length + x];
}

PSS_INLINE void add_columns(const float* column, size_t step, const float* weights, size_t count,
                            uint8_t* out, size_t stride, size_t rows) {
    float sums[BAND];
    std::fill_n(sums, BAND, 0.5f);
    for (size_t tap = 0; tap < count; ++tap, column += step) {
        PSS_VECTOR_LOOP
        for (size_t y = 0; y < BAND; ++y) sums[y] += weights[tap] * column[y];
    }
    int levels[BAND];
    PSS_VECTOR_LOOP
    for (size_t y = 0; y < BAND; ++y) levels[y] = std::min(static_cast<int>(sums[y]), 255);
    for (size_t y = 0; y < rows; ++y) out[y * stride] = static_cast<uint8_t>(levels[y]);
}

}  // namespace

void resample_tones(const ToneImage& image, std::array<double, 4> box, uint8_t* out, size_t width,
                    size_t height) {
    const Taps across(box[0], box[2], image.width, width),
        down(box[1], box[3], image.height, height);
    const size_t channels = image.channels, left = across.first[0];
    const size_t length = (across.first.back() + across.count(width - 1) - left) * channels;
    const size_t stride = image.width * channels, out_stride = width * channels;
    std::vector<float> rows(BAND * length), columns(BAND * length);
    with_best_instructions([&]() PSS_INLINE_LAMBDA {
        for (size_t top = 0; top < height; top += BAND) {
            const size_t count = std::min(BAND, height - top);
            for (size_t y = top; y < top + count; ++y)
                add_rows(image.pixels + down.first[y] * stride + left * channels, stride,
                         down.weights(y), down.count(y), &rows[(y - top) * length], length);
            transpose(rows.data(), columns.data(), length);
            for (size_t x = 0; x < width; ++x)
                for (size_t channel = 0; channel < channels; ++channel)
                    add_columns(&columns[((across.first[x] - left) * channels + channel) * BAND],
                                channels * BAND, across.weights(x), across.count(x),
                                out + top * out_stride + x * channels + channel, out_stride, count);
        }
    });
}

}  // namespace pss
