#pragma once

#include <algorithm>
#include <limits>

#include "io/hints.hpp"
#include "io/region.hpp"

namespace tutti::io {

/// Bytes [start, end) of a file.
struct Stretch {
  bool is_empty() const { return end <= start; }

  Offset start = 0;
  Offset end = 0;
};

inline constexpr Count no_round = std::numeric_limits<Count>::max();

/// How a stretch of the file is dealt out: a domain to each aggregator, who moves a block of it in
/// each round. Domains start on stripes, or at least on pages, so that aggregators share none.
class Domains {
 public:
  Domains(const Hints& hints, Stretch stretch) {
    constexpr Count usual_unit = 64 * kibibyte;
    const Count unit =
        hints.stripe_bytes > 0 ? hints.stripe_bytes : std::min(usual_unit, hints.block_bytes);
    start_ = stretch.start / unit * unit;
    const Count share = round_up(divide_up(stretch.end - start_, hints.aggregators), unit);
    const bool holds_stripes = hints.block_bytes >= unit;
    block_ = holds_stripes ? std::min(share, hints.block_bytes / unit * unit) : hints.block_bytes;
    domain_ = holds_stripes ? round_up(share, block_) : share;
  }

  Count block_bytes() const { return block_; }
  Count domain_of(Offset offset) const { return (offset - start_) / domain_; }
  Offset end_of_domain(Offset offset) const { return offset - within_domain(offset) + domain_; }
  Offset end_of_block(Offset offset) const {
    return std::min(offset - within_domain(offset) % block_ + block_, end_of_domain(offset));
  }
  /// The first round of a region that lies in one domain.
  Count round_of(const Region& region) const {
    return region.bytes() == 0 ? no_round : within_domain(region.start()) / block_;
  }

 private:
  Count within_domain(Offset offset) const { return (offset - start_) % domain_; }

  Offset start_;
  Count block_;
  Count domain_;
};

}  // namespace tutti::io
