// Finds where each block of a JPEG begins, without decoding its coefficients.
//
// A table look-up steps over several symbols, and says which table comes next, so there is no
// branch to mispredict. Each look-up waits for the one before, so several walks go side by side.
#pragma once

#include "bits.hpp"
#include "jpeg_file.hpp"

namespace pss::jpeg {

constexpr int JUMP_BITS = 12;
constexpr uint32_t END_OF_BLOCK = 128;  // as an advance: past the 64 coefficients from any of them

struct Jump {
    uint8_t bits, advance;  // what symbols take with their values; the coefficients they cover
};
using Jumps = std::array<Jump, size_t{1} << JUMP_BITS>;

inline Jump over_symbol(HuffmanTable::Code code, bool is_first) {
    const int run = code.symbol >> 4, size = code.symbol & 15;
    const int advance = is_first ? 1 : size == 0 && run != 15 ? END_OF_BLOCK : run + 1;
    return {static_cast<uint8_t>(code.length + size), static_cast<uint8_t>(advance)};
}

// For each prefix that begins with `so_far`, the jump over all the symbols whose codes lie in it.
inline void fill_jumps(Jump* jumps, const HuffmanTable& table, const HuffmanTable& later,
                       bool is_first, Jump so_far = {0, 0}) {
    const int free_bits = JUMP_BITS - so_far.bits;
    // An advance of 64 fits no block, and so leads to the symbol-by-symbol way.
    std::fill_n(jumps, size_t{1} << free_bits, so_far.bits ? so_far : Jump{0, 64});
    for (const HuffmanTable::Code code : table.codes) {
        if (code.length > free_bits) break;
        const Jump step = over_symbol(code, is_first);
        const Jump both{static_cast<uint8_t>(so_far.bits + step.bits),
                        static_cast<uint8_t>(so_far.advance + step.advance)};
        Jump* first = jumps + (code.bits >> (16 - free_bits));
        const size_t span = size_t{1} << (free_bits - code.length);
        if (both.bits >= JUMP_BITS || both.advance >= 48) {
            std::fill_n(first, span, both);
            continue;
        }
        // What follows is the same for every value of this symbol.
        const size_t each = size_t{1} << (JUMP_BITS - both.bits);
        fill_jumps(first, later, later, false, both);
        for (size_t at = each; at < span; at += each) std::copy_n(first, each, first + at);
    }
}

// What a walk expects next: the first coefficient, or a later one, of some block of a unit.
struct Stage {
    const Jump* jumps;
    const Stage* next[2];  // if the block goes on, and if it has ended
    const HuffmanTable* table;
};

class Stages {
  public:
    explicit Stages(const Header& header) : jumps_(2 * header.components.size()) {
        const Component* filled = nullptr;
        size_t own = 0;
        for (const Component& component : header.components) {
            if (!filled || component.dc != filled->dc || component.ac != filled->ac) {
                own += filled ? 2 : 0, filled = &component;
                fill_jumps(jumps_[own].data(), *component.dc, *component.ac, true);
                fill_jumps(jumps_[own + 1].data(), *component.ac, *component.ac, false);
            }
            for (size_t block = 0; block < component.across * component.down; ++block) {
                stages_.push_back({jumps_[own].data(), {}, component.dc});
                stages_.push_back({jumps_[own + 1].data(), {}, component.ac});
            }
        }
        for (size_t at = 0; at < stages_.size(); ++at) {
            stages_[at].next[0] = &stages_[at | 1];
            stages_[at].next[1] = &stages_[((at | 1) + 1) % stages_.size()];
        }
    }
    Stages(const Stages&) = delete;

    const Stage* first() const { return stages_.data(); }
    size_t blocks_per_unit() const { return stages_.size() / 2; }

  private:
    std::vector<Jumps> jumps_;
    std::vector<Stage> stages_;
};

// The 57 bits from this one on.
PSS_INLINE uint64_t bits_at(const uint8_t* bytes, uint32_t position) {
    uint64_t word;
    std::memcpy(&word, bytes + position / 8, 8);
    return big_endian(word) << position % 8;
}

// The coefficient that the first `size` of these bits stand for.
PSS_INLINE int value_of(uint64_t bits, int size) {
    const int range = 1 << size, value = static_cast<int>(bits >> 48 >> (16 - size));
    return value - (range - 1) * (2 * value < range);
}

constexpr uint32_t MOST_BITS_PER_STEP = 16 + 15;

// It has no bits if there is no such code.
PSS_RARE inline Jump over_one_symbol(const HuffmanTable& table, uint64_t bits,
                                     uint32_t coefficient) {
    Jump jump = over_symbol(table.find(bits >> 48), coefficient == 0);
    if (coefficient + jump.advance >= 64) jump.advance = END_OF_BLOCK;
    return jump;
}

struct Walk {
    uint32_t position, coefficient;
    const Stage* stage;
    uint32_t* block_end;  // of the current block; those of earlier blocks lie before it

    // `damage` is raised to the place of any bits that are no code, which are stepped over.
    PSS_INLINE void step(const uint8_t* bytes, uint32_t& damage) {
        const uint64_t bits = bits_at(bytes, position);
        Jump jump = stage->jumps[bits >> (64 - JUMP_BITS)];
        // A block whose last coefficient is coded has no end symbol. A jump must not pass it.
        if (!PSS_LIKELY(((coefficient + jump.advance) & 64) == 0)) {
            jump = over_one_symbol(*stage->table, bits, coefficient);
            if (jump.bits == 0) damage = position + 1, jump.bits = 1;
        }
        *block_end = position += jump.bits;
        coefficient += jump.advance;
        const uint32_t has_ended = coefficient / END_OF_BLOCK;
        block_end += has_ended;
        stage = stage->next[has_ended];
        coefficient &= has_ended - 1;
    }
};

}  // namespace pss::jpeg
