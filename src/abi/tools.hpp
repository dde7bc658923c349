#pragma once

#include "abi/constants.hpp"

namespace tutti::abi {

struct Constants::Tools {
  using Enumeration = MPI_T_enum;
  using EventInstance = MPI_T_event_instance;
  using Registration = MPI_T_event_registration;
  using Safety = MPI_T_cb_safety;
  using SourceOrder = MPI_T_source_order;

  // Each in the order of the core's enumeration
  static constexpr std::array faults{MPI_T_ERR_NOT_INITIALIZED, MPI_T_ERR_MEMORY,
                                     MPI_T_ERR_INVALID,         MPI_T_ERR_INVALID_INDEX,
                                     MPI_T_ERR_INVALID_SESSION, MPI_T_ERR_INVALID_HANDLE,
                                     MPI_T_ERR_INVALID_NAME,    MPI_T_ERR_CVAR_SET_NEVER,
                                     MPI_T_ERR_PVAR_NO_WRITE,   MPI_T_ERR_PVAR_NO_STARTSTOP};
  static constexpr std::array measure_classes{MPI_T_PVAR_CLASS_LEVEL, MPI_T_PVAR_CLASS_COUNTER,
                                              MPI_T_PVAR_CLASS_AGGREGATE};
  static constexpr std::array safeties{MPI_T_CB_REQUIRE_NONE, MPI_T_CB_REQUIRE_MPI_RESTRICTED,
                                       MPI_T_CB_REQUIRE_THREAD_SAFE,
                                       MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE};

  static constexpr int for_users = MPI_T_VERBOSITY_USER_BASIC;
  static constexpr int for_tuners = MPI_T_VERBOSITY_TUNER_BASIC;
  static constexpr int no_object = MPI_T_BIND_NO_OBJECT;
  static constexpr int read_only = MPI_T_SCOPE_READONLY;
  static constexpr int equal_on_all = MPI_T_SCOPE_ALL_EQ;
  static constexpr SourceOrder ordered = MPI_T_SOURCE_ORDERED;

  static bool is_all_handles(std::uintptr_t handle) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): in some ABIs it is a negative number.
    return handle == reinterpret_cast<std::uintptr_t>(MPI_T_PVAR_ALL_HANDLES);
  }

  static Datatype flag_type() { return MPI_INT; }
  static Datatype count_type() { return MPI_COUNT; }
  static Datatype text_type() { return MPI_CHAR; }
  static Datatype gauge_type() { return MPI_UNSIGNED_LONG_LONG; }
};

}  // namespace tutti::abi
