#pragma once

#include <cstdint>

#include "base/error.hpp"

// Programs that have only ever run on MPICH or Open MPI do some things that the standard forbids.
// Where going on is safe, a call asks here before it refuses one of those.

namespace tutti {

enum class AbiFamily : std::uint8_t { standard, mpich, openmpi };

/// leniency.cpp says which ABIs accept each, and docs/library.md what then happens.
enum class Habit : std::uint8_t {
  operation_on_characters,
  logic_on_fortran_integers,
  reducing_bytes,
  arithmetic_on_sized_logicals,
  accumulating_bytes,
  accumulating_packed,
  accumulating_from_bytes,
  fetching_into_bytes,
  replacing_mixed_types,
  atomic_on_any_element,
  get_into_nothing,
  flush_without_lock,
  loose_attachment,
  freeing_locked_window,
  aliased_buffers,
  aliased_blocks_described_apart,
  uncommitted_without_data,
  uncommitted_dup,
  uncommitted_resized,
  empty_array,
  undefined_integer_range,
  freeing_fortran_kind,
  unpacking_from_nothing,
  unknown_representation,
  unbuffered_bsend,
  restart_without_wait,
  cancelling_inactive,
  freed_handle_of_living_object,
  querying_pending_communicator,
  remote_size_of_intracommunicator,
  negative_colour,
  disconnecting_predefined,
  short_grid_arrays,
  short_coordinates,
  empty_grid,
  grid_with_fewer_ranks,
  unknown_error_code,
};

/// A Habit that would have been accepted but for --check. No error handler hears of it.
class Breach : public Error {
 public:
  explicit Breach(const Error& error) : Error(error) {}
};

class Leniency {
 public:
  Leniency() = default;
  explicit Leniency(AbiFamily abi, bool checking = false) : abi_(abi), checking_(checking) {}

  /// For the habits to which the two libraries give different results.
  AbiFamily abi() const { return abi_; }

  /// Returns if the call may go on. Otherwise it throws the refusal, under --check as a Breach.
  template <class... Arguments>
  [[gnu::cold, gnu::noinline]] void tolerate(Habit habit, ErrorClass error_class,
                                             fmt::format_string<Arguments...> format,
                                             Arguments... arguments) const {
    if (accepts(habit) && !checking_) return;
    tolerate(habit, Error(error_class, fmt::vformat(format, fmt::make_format_args(arguments...))));
  }
  [[gnu::cold]] void tolerate(Habit habit, const Error& refusal) const;

 private:
  bool accepts(Habit habit) const;

  AbiFamily abi_ = AbiFamily::standard;
  bool checking_ = false;
};

}  // namespace tutti
