// A block's mean is its first coefficient (ITU-T T.81). libjpeg, asked for an eighth of the size,
// still decodes the other 63 one by one. Here they are only stepped over.
//
// The coded data is cut into pieces, which are walked side by side. A piece that does not begin at
// a restart marker begins with a guess. Huffman codes fall back into step by themselves, so the
// true walk, when it has come that far, soon meets the guessed one and can take over its blocks.
#include "jpeg_blocks.hpp"

#include <memory>

#include "instructions.hpp"
#include "jpeg_walk.hpp"

namespace pss::jpeg {
namespace {

constexpr uint32_t LANES = 4, LEAST_BITS_TO_CUT = 1 << 17, MOST_BITS_PER_PIECE = 1 << 19;

struct Piece {
    uint32_t limit;  // the bit at which the next piece begins
    uint32_t interval_end;
    bool opens_interval, closes_interval;
    uint32_t* bounds;  // where its first block begins, and then where each ends
    Walk walk;
    uint32_t damage;

    size_t blocks() const { return static_cast<size_t>(walk.block_end - bounds) - 1; }
    // A step ends one block at most, and a block has two bits at least.
    static size_t room(uint32_t bits) { return bits / 2 + MOST_BITS_PER_STEP; }
};

// Until each has reached its limit.
PSS_INLINE void walk_together(const uint8_t* bytes, Piece* pieces, size_t count) {
    while (count == LANES) {
        uint32_t bits_left = UINT32_MAX;
        for (size_t lane = 0; lane < LANES; ++lane)
            bits_left = std::min(bits_left, pieces[lane].limit - pieces[lane].walk.position);
        if (bits_left < MOST_BITS_PER_STEP) break;
        Walk a = pieces[0].walk, b = pieces[1].walk, c = pieces[2].walk, d = pieces[3].walk;
        for (uint32_t steps = bits_left / MOST_BITS_PER_STEP; steps; --steps) {
            a.step(bytes, pieces[0].damage), b.step(bytes, pieces[1].damage);
            c.step(bytes, pieces[2].damage), d.step(bytes, pieces[3].damage);
        }
        pieces[0].walk = a, pieces[1].walk = b, pieces[2].walk = c, pieces[3].walk = d;
    }
    for (Piece* piece = pieces; piece < pieces + count; ++piece) {
        Walk walk = piece->walk;
        while (walk.position < piece->limit) walk.step(bytes, piece->damage);
        piece->walk = walk;
    }
}

// Takes the blocks in their order, and keeps those of the first component.
class Means {
  public:
    Means(Blocks& blocks, const Stages& stages)
        : blocks_(blocks),
          luma_(blocks.header.components[0]),
          bytes_(blocks.scan.bytes.data()),
          blocks_per_unit_(stages.blocks_per_unit()),
          quantiser_(blocks.header.quantisers[luma_.quantiser][0]) {
        const size_t count = blocks.across * blocks.down, interval = blocks.header.restart_interval;
        require(count <= 4 * blocks.scan.bytes.size());  // a block has two bits
        blocks.means.resize(count), blocks.places.resize(count);
        const size_t across = (blocks.across + luma_.across - 1) / luma_.across;
        units_left_ = across * ((blocks.down + luma_.down - 1) / luma_.down);
        units_per_interval_ = interval ? interval : units_left_;
    }

    bool is_whole() const { return units_left_ == 0; }
    size_t blocks_wanted() const { return blocks_wanted_; }

    void begin_interval() {
        const size_t units = std::min(units_left_, units_per_interval_);
        units_left_ -= units, blocks_wanted_ = units * blocks_per_unit_, level_ = 0;
    }

    // Whole units, by where each of their blocks begins, and then where the last ends.
    PSS_INLINE void add(const uint32_t* starts, size_t blocks) {
        const size_t across = luma_.across, down = luma_.down, width = blocks_.across;
        const size_t height = blocks_.down;
        uint8_t* means = blocks_.means.data();
        Blocks::Place* places = blocks_.places.data();
        size_t left = left_, top = top_;
        int64_t level = level_;
        for (const uint32_t* unit = starts; unit < starts + blocks; unit += blocks_per_unit_) {
            const uint32_t* start = unit;
            for (size_t y = top; y < top + down; ++y) {
                for (size_t x = left; x < left + across; ++x) {
                    uint32_t position = *start++;
                    level += change_at(position);
                    if (x >= width || y >= height) continue;
                    const auto first =
                        static_cast<int32_t>(std::clamp<int64_t>(level * quantiser_, -4096, 4096));
                    means[y * width + x] =
                        static_cast<uint8_t>(std::clamp((first + 1028) / 8, 0, 255));
                    places[y * width + x] = {position, *start, first};
                }
            }
            if ((left += across) >= width) left = 0, top += down;
        }
        left_ = left, top_ = top, level_ = level, blocks_wanted_ -= blocks;
    }

  private:
    // From the first coefficient of the block before. It moves `position` past its code.
    PSS_INLINE int change_at(uint32_t& position) const {
        const uint64_t bits = bits_at(bytes_, position);
        const HuffmanTable::Code code = luma_.dc->find(bits >> 48);
        require(code.length && code.symbol <= 11);
        position += code.length + code.symbol;
        return value_of(bits << code.length, code.symbol);
    }

    Blocks& blocks_;
    const Component& luma_;
    const uint8_t* bytes_;
    size_t blocks_per_unit_, units_per_interval_, units_left_, blocks_wanted_ = 0;
    size_t left_ = 0, top_ = 0;
    int64_t quantiser_, level_ = 0;
};

// The true walk, from one unit's end to the next, through the pieces of a restart interval.
class Follower {
  public:
    Follower(const uint8_t* bytes, const Stages& stages, Means& means)
        : bytes_(bytes), stages_(stages), means_(means) {}

    PSS_INLINE void follow(const Piece& piece) {
        if (piece.opens_interval) position_ = piece.bounds[0], means_.begin_interval();
        const size_t unit = stages_.blocks_per_unit(), blocks = piece.blocks() / unit * unit;
        for (size_t block = 0; block < blocks && means_.blocks_wanted();) {
            if (piece.bounds[block] < position_) {
                block += unit;
            } else if (piece.bounds[block] > position_ || piece.damage > position_) {
                walk_one_unit(piece.interval_end);
            } else {
                const size_t taken = std::min(blocks - block, means_.blocks_wanted());
                means_.add(piece.bounds + block, taken);
                position_ = piece.bounds[block += taken];
            }
        }
        while (piece.closes_interval && means_.blocks_wanted()) walk_one_unit(piece.interval_end);
        require(position_ <= piece.interval_end);
    }

  private:
    PSS_INLINE void walk_one_unit(uint32_t end) {
        const size_t unit = stages_.blocks_per_unit();
        uint32_t bounds[1 + 3 * 4 * 4], damage = 0;
        Walk walk{bounds[0] = position_, 0, stages_.first(), bounds + 1};
        while (walk.block_end <= bounds + unit) {
            require(walk.position < end);
            walk.step(bytes_, damage);
        }
        require(!damage);
        means_.add(bounds, unit);
        position_ = walk.position;
    }

    const uint8_t* bytes_;
    const Stages& stages_;
    Means& means_;
    uint32_t position_ = 0;
};

PSS_INLINE void find(Blocks& blocks) {
    const Scan& scan = blocks.scan;
    require(scan.bytes.size() < size_t{1} << 28);  // so that a bit's place fits 32 bits
    const Stages stages(blocks.header);
    Means means(blocks, stages);
    Follower follower(scan.bytes.data(), stages, means);

    const size_t room = Piece::room(MOST_BITS_PER_PIECE);
    const std::unique_ptr<uint32_t[]> bounds(new uint32_t[LANES * room]);
    Piece pieces[LANES];
    size_t count = 0;
    const auto walk_and_follow = [&]() PSS_INLINE_LAMBDA {
        walk_together(scan.bytes.data(), pieces, count);
        for (size_t lane = 0; lane < count; ++lane) follower.follow(pieces[lane]);
        count = 0;
    };
    uint32_t start = 0;
    for (const size_t end_byte : scan.ends) {
        // The last seven bits may be padding.
        const uint32_t end = static_cast<uint32_t>(8 * end_byte),
                       bits = std::max(end - start, 7u) - 7;
        const uint32_t parts =
            bits < LEAST_BITS_TO_CUT ? 1 : LANES * (bits / (LANES * MOST_BITS_PER_PIECE) + 1);
        const auto place = [&](uint64_t part) { return start + uint32_t(bits * part / parts); };
        for (uint32_t part = 0; part < parts; ++part) {
            uint32_t* own = &bounds[count * room];
            const Walk walk{own[0] = place(part), 0, stages.first(), own + 1};
            pieces[count++] = {place(part + 1), end, part == 0, part + 1 == parts, own, walk, 0};
            if (count == LANES) walk_and_follow();
        }
        start = end;
    }
    walk_and_follow();
    require(means.is_whole());
}

}  // namespace

Blocks::Blocks(Bytes file)
    : scan(header.read(file)), across((header.width + 7) / 8), down((header.height + 7) / 8) {
    with_best_instructions([&]() PSS_INLINE_LAMBDA { find(*this); });
}

}  // namespace pss::jpeg
