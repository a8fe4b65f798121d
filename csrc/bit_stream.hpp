// Reads and writes streams of bits, in which the top bit of a byte comes first.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "bits.hpp"

namespace pss {

// Past the end of the data it reads zeros, which begin no code word.
class BitReader {
  public:
    explicit BitReader(std::string_view data)
        : data_(reinterpret_cast<const uint8_t*>(data.data())), size_(data.size()) {}

    // Makes at least 56 bits ready.
    PSS_INLINE void refill() {
        uint64_t word = 0;
        if (PSS_LIKELY(next_ + 8 <= size_))
            std::memcpy(&word, data_ + next_, 8);
        else
            for (size_t at = next_; at < size_; ++at)
                word |= big_endian(uint64_t{data_[at]} << (56 - 8 * (at - next_)));
        window_ |= big_endian(word) >> held_;
        next_ += (63 - held_) / 8;
        held_ |= 56;
    }
    PSS_INLINE size_t peek(int bits) const { return static_cast<size_t>(window_ >> (64 - bits)); }
    PSS_INLINE void skip(unsigned bits) { window_ <<= bits, held_ -= bits; }
    PSS_INLINE void align() { skip(held_ % 8); }
    PSS_INLINE size_t position() const { return 8 * next_ - held_; }
    PSS_INLINE bool is_past_end() const { return position() > 8 * size_; }

  private:
    const uint8_t* data_;
    size_t size_, next_ = 0;
    uint64_t window_ = 0;
    unsigned held_ = 0;
};

class BitWriter {
  public:
    // `count` is from 1 to 32.
    PSS_INLINE void write(uint64_t bits, unsigned count) {
        if (!PSS_LIKELY(size_ + 8 <= bytes_.size())) bytes_.resize(2 * size_ + 4096);
        held_ += count;
        window_ |= bits << (64 - held_);
        const uint64_t word = big_endian(window_);
        std::memcpy(&bytes_[size_], &word, 8);
        size_ += held_ / 8, window_ <<= held_ & ~7u, held_ %= 8;
    }

    // Copies the bits from `begin` to before `end`.
    void copy(std::string_view data, size_t begin, size_t end) {
        const auto copy_few = [&](size_t count) {
            BitReader bits(data.substr(std::min(begin / 8, data.size())));
            bits.refill(), bits.skip(begin % 8), begin += count;
            if (count) write(bits.peek(static_cast<int>(count)), static_cast<unsigned>(count));
        };
        // Once a byte begins here, each is made of two neighbours there.
        copy_few(std::min<size_t>((8 - held_) % 8, end - begin));
        const size_t first = begin / 8, shift = begin % 8;
        const size_t count =
            std::min((end - begin) / 8, std::max(data.size(), first + 1) - first - 1);
        if (bytes_.size() < size_ + count) bytes_.resize(2 * size_ + count);
        const auto* __restrict from = reinterpret_cast<const uint8_t*>(data.data());
        char* __restrict to = bytes_.data() + size_;
        for (size_t at = 0; at < count; ++at)
            to[at] =
                static_cast<char>((from[first + at] << 8 | from[first + at + 1]) >> (8 - shift));
        size_ += count, begin += 8 * count;
        while (begin < end) copy_few(std::min<size_t>(end - begin, 32));
    }

    void reserve(size_t bytes) { bytes_.resize(std::max(bytes_.size(), bytes)); }

    // Fills the last byte with zeros.
    std::string finish() && { return bytes_.resize(size_ + (held_ > 0)), std::move(bytes_); }

  private:
    std::string bytes_;
    size_t size_ = 0;
    uint64_t window_ = 0;
    unsigned held_ = 0;
};

}  // namespace pss
