#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "handles.hpp"
#include "runtime/registry.hpp"

// Which of an ABI's predefined handles is which row of a runtime::Registry. handles.hpp is
// generated from the ABI's table in api/abi, and lists each kind's handles in the order of the
// rows.

namespace tutti::abi {

/// For a kind whose rows have the values `row_values`.
template <class HandleType, auto row_values>
struct RowsWith {
  using Value = HandleType;
  static constexpr auto values = row_values;

  /// Past the last row if `bits` is not one of the values.
  [[gnu::always_inline]] static std::uintptr_t row_of(std::uintptr_t bits) {
    if constexpr (is_one_run) {
      return bits - lowest;
    } else if constexpr (is_dense) {
      if (bits - lowest >= slots) [[unlikely]] {
        return values.size();
      }
      return rows_by_slot[bits - lowest];
    } else {
      // Most calls name one of these, and a comparison is faster than the table.
      if (values.size() <= 3 && bits == values[1]) return 1;
      const std::uintptr_t row = rows_by_slot[slot_of(bits)];
      return row < values.size() && values[row] == bits ? row : values.size();
    }
  }

 private:
  static constexpr std::uintptr_t lowest = std::ranges::min(values);
  static constexpr std::uintptr_t span = std::ranges::max(values) - lowest + 1;
  static constexpr bool is_one_run = span == values.size() && std::ranges::is_sorted(values);
  static constexpr bool is_dense = span <= 256;
  static constexpr std::size_t slots = is_dense ? span : 512;

  /// MPICH's handles of one kind differ in their two highest bits or their seven lowest.
  static constexpr std::size_t slot_of(std::uintptr_t bits) {
    return is_dense ? bits - lowest : (bits >> 23 & 0x180) | (bits & 0x7f);
  }

  static constexpr auto rows_by_slot = [] {
    std::array<std::uint8_t, slots> rows{};
    rows.fill(values.size());
    for (std::size_t row = 0; row < values.size(); ++row) {
      rows[slot_of(values[row])] = static_cast<std::uint8_t>(row);
    }
    return rows;
  }();
  static_assert(std::ranges::count(rows_by_slot, values.size()) == slots - values.size(),
                "two handles have one slot");
};

template <class T>
constexpr auto in_order(const std::array<NamedHandle, runtime::Registry<T>::rows>& handles) {
  std::array<Handle, runtime::Registry<T>::rows> values{};
  std::ranges::transform(handles, values.begin(), &NamedHandle::value);
  return values;
}

constexpr auto datatypes_by_name() {
  auto values = in_order<datatype::Datatype>(datatype_handles);
  for (std::size_t index = 1; index < datatype_handles.size(); ++index) {
    const auto [name, value] = datatype_handles[index];
    values[runtime::row_for(datatype::find_basic(name).value())] = value;
  }
  return values;
}

inline constexpr std::array keyval_handles{static_cast<Handle>(MPI_KEYVAL_INVALID),
                                           Handle{MPI_TAG_UB},
                                           Handle{MPI_IO},
                                           Handle{MPI_HOST},
                                           Handle{MPI_WTIME_IS_GLOBAL},
                                           Handle{MPI_APPNUM},
                                           Handle{MPI_LASTUSEDCODE},
                                           Handle{MPI_UNIVERSE_SIZE}};

template <class T>
struct Rows;

// clang-format off
template <> struct Rows<comm::Communicator>
    : RowsWith<MPI_Comm, in_order<comm::Communicator>(comm_handles)> {};
template <> struct Rows<comm::ErrorHandler>
    : RowsWith<MPI_Errhandler, in_order<comm::ErrorHandler>(errhandler_handles)> {};
template <> struct Rows<comm::Info>
    : RowsWith<MPI_Info, in_order<comm::Info>(info_handles)> {};
template <> struct Rows<comm::Keyval>
    : RowsWith<int, keyval_handles> {};
template <> struct Rows<datatype::Datatype>
    : RowsWith<MPI_Datatype, datatypes_by_name()> {};
template <> struct Rows<group::Group>
    : RowsWith<MPI_Group, in_order<group::Group>(group_handles)> {};
template <> struct Rows<message::MatchedMessage>
    : RowsWith<MPI_Message, in_order<message::MatchedMessage>(message_handles)> {};
template <> struct Rows<message::Request>
    : RowsWith<MPI_Request, in_order<message::Request>(request_handles)> {};
template <> struct Rows<op::Operation>
    : RowsWith<MPI_Op, in_order<op::Operation>(op_handles)> {};
template <> struct Rows<rma::Window>
    : RowsWith<MPI_Win, in_order<rma::Window>(win_handles)> {};
template <> struct Rows<io::File>
    : RowsWith<MPI_File, in_order<io::File>(file_handles)> {};
template <> struct Rows<runtime::Session>
    : RowsWith<MPI_Session, in_order<runtime::Session>(session_handles)> {};
// clang-format on

/// The number of a row or of a handle, which is also what Fortran calls the object.
template <class T>
[[gnu::always_inline]] inline Handle number_of(Handle row_or_handle) {
  return row_or_handle < runtime::Registry<T>::rows ? Rows<T>::values[row_or_handle]
                                                    : row_or_handle;
}

}  // namespace tutti::abi
