#pragma once

#include "team/membership.hpp"
#include "team/shape.hpp"

namespace tutti::detail {

/// Moves the data of a place's roles in one MPI call. With several roles on a place, blocks travel
/// sorted by the other place, then by sender, then by receiver.
class Movement {
 public:
  /// The calls have valid arguments, and a destination wherever they receive.
  void start(const Wire& wire, Calls calls);
  /// Follows the end of the MPI call.
  void deliver(const Membership& team, Calls calls) const;

 private:
  /// One side of an MPI call that has a block for each place.
  struct Blocks {
    void add(Count count);
    Count total() const { return counts.empty() ? 0 : starts.back() + counts.back(); }

    std::vector<Count> counts;
    std::vector<MPI_Aint> starts;
  };

  void start_bcast(const Wire& wire, Calls calls) const;
  void start_direct(const Wire& wire, const Call& call);
  void pack(const Membership& team, Calls calls);
  void expect(const Membership& team, Calls calls);
  void start_varying(const Wire& wire, const Call& call, const void* source, void* destination);

  Blocks sent_;
  Blocks received_;
  Scratch outgoing_;
  Scratch incoming_;
};

/// The call's source, or a copy of it in `spare` if it overlaps `written` elements of the
/// destination, which MPI forbids.
const void* separate_source(const Call& call, Count written, Scratch& spare);

}  // namespace tutti::detail
