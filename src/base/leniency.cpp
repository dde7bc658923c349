#include "base/leniency.hpp"

namespace tutti {

// As observed with MPICH 4.0 and Open MPI 4.1.
bool Leniency::accepts(Habit habit) const {
  using enum Habit;
  switch (habit) {
    case operation_on_characters:
    case logic_on_fortran_integers:
    case accumulating_bytes:
    case fetching_into_bytes:
    case replacing_mixed_types:
    case get_into_nothing:
    case aliased_blocks_described_apart:
    case undefined_integer_range:
    case unpacking_from_nothing:
    case unknown_representation:
    case freed_handle_of_living_object:
    case querying_pending_communicator:
    case remote_size_of_intracommunicator:
    case short_grid_arrays: return true;

    case accumulating_packed:
    case accumulating_from_bytes:
    case flush_without_lock:
    case loose_attachment:
    case uncommitted_without_data:
    case uncommitted_dup:
    case empty_array:
    case freeing_fortran_kind:
    case negative_colour:
    case disconnecting_predefined:
    case empty_grid:
    case grid_with_fewer_ranks:
    case unknown_error_code: return abi_ == AbiFamily::mpich;

    case reducing_bytes:
    case arithmetic_on_sized_logicals:
    case atomic_on_any_element:
    case freeing_locked_window:
    case aliased_buffers:
    case uncommitted_resized:
    case unbuffered_bsend:
    case restart_without_wait:
    case cancelling_inactive:
    case short_coordinates: return abi_ == AbiFamily::openmpi;
  }
  return false;
}

void Leniency::tolerate(Habit habit, const Error& refusal) const {
  if (!accepts(habit)) throw Error(refusal);
  if (checking_) throw Breach(refusal);
}

}  // namespace tutti
