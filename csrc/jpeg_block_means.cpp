// A block's mean is its first coefficient (ITU-T T.81). libjpeg, asked for an eighth of the size,
// still decodes the other 63 one by one. Here they are stepped over, several to a table look-up.
#include "jpeg_block_means.hpp"

#include <algorithm>
#include <array>

#include "bits.hpp"

namespace pss {
namespace {

struct Unsupported {};

void require(bool condition) {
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

constexpr int JUMP_BITS = 14;
constexpr int END_OF_BLOCK = 128;  // as an advance: past the 64 coefficients from any of them

struct Step {
    uint8_t bits, advance;  // what symbols take with their values; the coefficients they cover
};

struct HuffmanTable {
    struct Code {
        uint8_t length, symbol;  // length 0: no such code
    };
    std::vector<Code> codes;  // by the next 16 bits
    std::vector<Step> jumps;  // by the next JUMP_BITS: all the symbols whose codes lie in them

    static Step step(Code code) {
        const int run = code.symbol >> 4, size = code.symbol & 15;
        const int advance = size == 0 && run != 15 ? END_OF_BLOCK : run + 1;
        return {static_cast<uint8_t>(code.length + size), static_cast<uint8_t>(advance)};
    }

    // Returns the bytes of the definition.
    size_t define(Bytes definition, bool with_jumps) {
        codes.assign(size_t{1} << 16, Code{});
        size_t next = 0, symbol = 16;
        for (size_t length = 1; length <= 16; ++length) {
            for (size_t count = definition[length - 1]; count > 0; --count) {
                const size_t span = size_t{1} << (16 - length);
                require(next + span <= codes.size());
                const Code code{static_cast<uint8_t>(length),
                                static_cast<uint8_t>(definition[symbol++])};
                std::fill_n(codes.data() + next, span, code);
                next += span;
            }
        }
        if (with_jumps) build_jumps();
        return symbol;
    }

    void build_jumps() {
        jumps.resize(size_t{1} << JUMP_BITS);
        for (size_t prefix = 0; prefix < jumps.size(); ++prefix) {
            int bits = 0, advance = 0;
            while (bits < JUMP_BITS && advance < 48) {
                const Code code = codes[(prefix << (16 - JUMP_BITS + bits)) & 0xFFFF];
                if (code.length == 0 || bits + code.length > JUMP_BITS) break;
                bits += step(code).bits;
                advance += step(code).advance;
            }
            // An advance of 64 fits no block, and so leads to the symbol-by-symbol way.
            jumps[prefix] = {static_cast<uint8_t>(bits), static_cast<uint8_t>(bits ? advance : 64)};
        }
    }
};

struct Component {
    size_t id, across, down, quantiser;
    const HuffmanTable *dc = nullptr, *ac = nullptr;
};

struct Header {
    size_t width = 0, height = 0, restart_interval = 0;
    std::vector<Component> components;
    std::array<int, 4> first_quantisers{};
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
            body = body.from(1 + (is_ac ? ac : dc)[body[0] & 3].define(body.from(1), is_ac));
        }
    }

    void read_quantisers(Bytes body) {
        while (body.size) {
            const bool is_wide = body[0] >> 4;
            first_quantisers[body[0] & 3] = static_cast<int>(is_wide ? body.word(1) : body[1]);
            body = body.from(is_wide ? 129 : 65);
        }
    }

    void read_scan(Bytes body) {
        require(!components.empty() && body[0] == components.size());
        require(components.size() == 1 || !(is_rgb_ || components[0].id == 'R'));
        require(first_quantisers[components[0].quantiser] > 0);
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
    // More than one block can read: 64 symbols of 31 bits, and the reader's window.
    static constexpr size_t PADDING = 512;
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

struct BitReader {
    const uint8_t* next;
    uint64_t window = 0;
    int held = 0;

    PSS_INLINE void refill() {
        uint64_t word;
        std::memcpy(&word, next, 8);
        window |= big_endian(word) >> held;
        next += (63 - held) >> 3;
        held |= 56;
    }
    PSS_INLINE size_t peek(int bits) const { return static_cast<size_t>(window >> (64 - bits)); }
    PSS_INLINE void skip(int bits) { window <<= bits, held -= bits; }
    PSS_INLINE const uint8_t* position() const { return next - held / 8; }
};

// Returns the difference of the block's first coefficient from that of the block before.
PSS_INLINE int read_block(BitReader& bits, const Component& component) {
    bits.refill();
    // Short codes are looked up at a few fixed places, which stay in the cache.
    auto first = component.dc->codes[bits.peek(6) << 10];
    if (first.length == 0 || first.length > 6) first = component.dc->codes[bits.peek(16)];
    require(first.length && first.symbol <= 11);
    bits.skip(first.length);
    const int size = first.symbol, value = static_cast<int>(bits.peek(16) >> (16 - size));
    bits.skip(size);

    const Step* jumps = component.ac->jumps.data();
    for (int index = 1; index < 64;) {
        // At least 25 bits are left here, so the look-up need not wait for the refill.
        Step step = jumps[bits.peek(JUMP_BITS)];
        bits.refill();
        // A block whose last coefficient is coded has no end symbol. A jump must not pass it.
        if (index + step.advance % END_OF_BLOCK >= 64) {
            const auto code = component.ac->codes[bits.peek(16)];
            require(code.length);
            step = HuffmanTable::step(code);
        }
        bits.skip(step.bits);
        index += step.advance;
    }
    return 2 * value < (1 << size) ? value - (1 << size) + 1 : value;
}

GreyImage decode(Bytes file) {
    Header header;
    const Scan scan(header.read(file));
    const Component& luma = header.components[0];
    GreyImage image{(header.width + 7) / 8, (header.height + 7) / 8, {}};
    require(image.width * image.height <= 4 * scan.bytes.size());  // a block takes at least 2 bits
    image.pixels.resize(image.width * image.height);

    const int64_t quantiser = header.first_quantisers[luma.quantiser];
    BitReader bits{scan.bytes.data()};
    size_t interval = 0, units = 0;
    int64_t level = 0;
    for (size_t top = 0; top < image.height; top += luma.down) {
        for (size_t left = 0; left < image.width; left += luma.across, ++units) {
            if (units && units == header.restart_interval) {
                require(++interval < scan.ends.size());
                bits = BitReader{scan.bytes.data() + scan.ends[interval - 1]};
                level = 0, units = 0;
            }
            const uint8_t* end = scan.bytes.data() + scan.ends[interval];
            for (const Component& component : header.components) {
                for (size_t y = top; y < top + component.down; ++y) {
                    for (size_t x = left; x < left + component.across; ++x) {
                        const int change = read_block(bits, component);
                        require(bits.position() <= end);
                        if (&component != &luma) continue;
                        level += change;
                        const int64_t mean =
                            std::clamp<int64_t>((level * quantiser + 1028) / 8, 0, 255);
                        if (x < image.width && y < image.height)
                            image.pixels[y * image.width + x] = static_cast<uint8_t>(mean);
                    }
                }
            }
        }
    }
    return image;
}

}  // namespace

GreyImage jpeg_block_means(const uint8_t* data, size_t size) {
    try {
        return decode({data, size});
    } catch (const Unsupported&) {
        return {};
    }
}

}  // namespace pss
