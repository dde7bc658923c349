#include "io/shared_pointer.hpp"

#include "collective/operations.hpp"
#include "comm/derivation.hpp"

namespace tutti::io {
namespace {

/// `*position` is this rank's bytes at first.
Task take_turns(Peers peers, const Members* members, SharedPointer* pointer, Count* position) {
  const Count own = *position;
  Task step = members->running_sum(peers, position);
  co_await step;
  // The keeper is last, so it knows the total, and that all ranks' earlier accesses are counted.
  Count start = pointer->is_kept_here() ? pointer->advance(*position) : 0;
  step = bcast(peers, comm::bytes_of(start), peers.size() - 1);
  co_await step;
  *position += start - own;
}

}  // namespace

SharedPointer::SharedPointer(const Members& members)
    : members_(members), counter_(members, SharedCounter::Purpose::file_pointer, Kind::file_open) {}

Count SharedPointer::advance(Count bytes) {
  moved_ = moved_ || bytes > 0;
  return counter_.add(bytes);
}

Count SharedPointer::advance_in_order(Count bytes) {
  Count position = bytes;
  run(members_.channel(), Kind::file_ordered,
      [&](Peers peers) { return take_turns(peers, &members_, this, &position); });
  return position;
}

void SharedPointer::set(Count position) {
  moved_ = position > 0;
  counter_.set(position);
}

}  // namespace tutti::io
