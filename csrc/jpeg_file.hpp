// The parts of a sequential JPEG (ITU-T T.81) that lead to its blocks' coefficients.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "bits.hpp"

namespace pss::jpeg {

struct Unsupported {};

inline void require(bool condition) {
    if (!condition) throw Unsupported{};
}

// A part of the file, with checked access.
struct Bytes {
    const uint8_t* data;
    size_t size;

    size_t operator[](size_t index) const { return require(index < size), data[index]; }
    size_t word(size_t index) const { return (*this)[index] << 8 | (*this)[index + 1]; }
    Bytes from(size_t start) const {
        return require(start <= size), Bytes{data + start, size - start};
    }
    Bytes first(size_t count) const { return require(count <= size), Bytes{data, count}; }
};

struct HuffmanTable {
    struct Code {
        uint16_t bits;  // followed by zeros
        uint8_t length, symbol;
    };
    std::vector<Code> codes;  // in rising order, and so the shortest first

    // Returns the bytes of the definition.
    size_t define(Bytes definition) {
        *this = {};
        size_t next = 0;
        for (size_t length = 1; length <= 16; ++length) {
            for (size_t count = definition[length - 1]; count > 0; --count) {
                const size_t span = size_t{1} << (16 - length);
                require(next + span <= size_t{1} << 16);
                codes.push_back({static_cast<uint16_t>(next), static_cast<uint8_t>(length),
                                 static_cast<uint8_t>(definition[16 + codes.size()])});
                std::fill_n(&by_prefix_[next >> (16 - PREFIX_BITS)], span >> (16 - PREFIX_BITS),
                            codes.back());
                next += span;
            }
            ends_[length - 1] = {next, codes.size()};
        }
        return 16 + codes.size();
    }

    // The code that these 16 bits begin with. Length 0: there is none.
    PSS_INLINE Code find(size_t bits) const {
        if (const Code code = by_prefix_[bits >> (16 - PREFIX_BITS)]; PSS_LIKELY(code.length))
            return code;
        for (size_t length = PREFIX_BITS + 1; length <= 16; ++length)
            if (const auto [end, count] = ends_[length - 1]; bits < end)
                return codes[count - 1 - ((end - 1 - bits) >> (16 - length))];
        return {};
    }

  private:
    static constexpr size_t PREFIX_BITS = 11;
    std::array<Code, 1 << PREFIX_BITS> by_prefix_{};
    // For each length, where the codes up to it end, and how many they are.
    std::array<std::pair<size_t, size_t>, 16> ends_{};
};

struct Component {
    size_t id, across, down, quantiser;
    const HuffmanTable *dc = nullptr, *ac = nullptr;
};

struct Header {
    size_t width = 0, height = 0, restart_interval = 0;
    std::vector<Component> components;
    std::array<std::array<int, 64>, 4> quantisers{};  // in the order of the coefficients
    std::array<HuffmanTable, 4> dc, ac;

    // Returns the coded data that follows.
    Bytes read(Bytes file) {
        require(file.word(0) == 0xFFD8);
        for (Bytes rest = file.from(2);; rest = rest.from(2 + rest.word(2))) {
            const size_t marker = rest.word(0);
            const Bytes body = rest.first(2 + rest.word(2)).from(4);
            if (marker == 0xFFC0 || marker == 0xFFC1) {
                read_frame(body);
            } else if (marker == 0xFFC4) {
                read_huffman_tables(body);
            } else if (marker == 0xFFDB) {
                read_quantisers(body);
            } else if (marker == 0xFFDD) {
                restart_interval = body.word(0);
            } else if (marker == 0xFFDA) {
                read_scan(body);
                return rest.from(4 + body.size);
            } else {
                const bool says_rgb = marker == 0xFFEE && body.size >= 12 && body[11] == 0;
                require(marker >= 0xFFE0 && marker <= 0xFFFE);
                is_rgb_ |= says_rgb;
            }
        }
    }

  private:
    bool is_rgb_ = false;

    void read_frame(Bytes body) {
        height = body.word(1), width = body.word(3);
        require(components.empty() && body[0] == 8 && width && height &&
                (body[5] == 1 || body[5] == 3));
        for (size_t at = 6; components.size() < body[5]; at += 3) {
            components.push_back(
                {body[at], body[at + 1] >> 4, body[at + 1] & 15, body[at + 2] & 3});
            const Component &added = components.back(), &luma = components[0];
            require(added.across && added.across <= luma.across && luma.across <= 4);
            require(added.down && added.down <= luma.down && luma.down <= 4);
        }
        if (components.size() == 1) components[0].across = components[0].down = 1;
    }

    void read_huffman_tables(Bytes body) {
        while (body.size) {
            const bool is_ac = body[0] >> 4;
            body = body.from(1 + (is_ac ? ac : dc)[body[0] & 3].define(body.from(1)));
        }
    }

    void read_quantisers(Bytes body) {
        while (body.size) {
            const bool is_wide = body[0] >> 4;
            for (size_t at = 0; at < 64; ++at)
                quantisers[body[0] & 3][at] =
                    static_cast<int>(is_wide ? body.word(1 + 2 * at) : body[1 + at]);
            body = body.from(is_wide ? 129 : 65);
        }
    }

    void read_scan(Bytes body) {
        require(!components.empty() && body[0] == components.size());
        require(components.size() == 1 || !(is_rgb_ || components[0].id == 'R'));
        require(quantisers[components[0].quantiser][0] > 0);
        size_t at = 1;
        for (Component& component : components) {
            component.dc = &dc[body[at + 1] >> 4 & 3], component.ac = &ac[body[at + 1] & 3];
            require(body[at] == component.id && !component.dc->codes.empty() &&
                    !component.ac->codes.empty());
            at += 2;
        }
    }
};

// The coded data without its stuffed zeros and markers.
struct Scan {
    static constexpr size_t PADDING = 16;  // for a reader's window
    std::vector<uint8_t> bytes;
    std::vector<size_t> ends;  // of each restart interval

    explicit Scan(Bytes coded) {
        bytes.reserve(coded.size + PADDING);
        const uint8_t *at = coded.data, *end = at + coded.size;
        while (at < end) {
            auto* mark =
                static_cast<const uint8_t*>(std::memchr(at, 0xFF, static_cast<size_t>(end - at)));
            bytes.insert(bytes.end(), at, mark ? mark : end);
            if (!mark || mark + 1 == end) break;
            if (mark[1] == 0)
                bytes.push_back(0xFF);
            else if ((mark[1] & 0xF8) == 0xD0)
                ends.push_back(bytes.size());
            else if (mark[1] != 0xFF)
                break;
            at = mark + (mark[1] == 0xFF ? 1 : 2);
        }
        ends.push_back(bytes.size());
        bytes.resize(bytes.size() + PADDING);
    }
};

}  // namespace pss::jpeg
