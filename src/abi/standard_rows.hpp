#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "runtime/registry.hpp"
#include "standard_handles.hpp"

// Which of the standard ABI's predefined handles is which row of a runtime::Registry.
// standard_handles.hpp is generated from api/abi/standard.toml, and lists each kind's handles in
// ascending order, starting with the null handle.

namespace tutti::abi {

/// For a kind whose rows have the values `row_values`.
template <class HandleType, auto row_values>
struct Rows {
  using Value = HandleType;
  static constexpr auto values = row_values;

  /// Past the last row if `bits` is not one of the values.
  [[gnu::always_inline]] static std::uintptr_t row_of(std::uintptr_t bits) {
    const std::uintptr_t offset = bits - values.front();
    if constexpr (span == values.size()) {
      return offset;
    } else {
      if (offset >= span) [[unlikely]] {
        return values.size();
      }
      return rows_by_offset[offset];
    }
  }

 private:
  static constexpr std::size_t span =
      *std::max_element(values.begin(), values.end()) - values.front() + 1;
  static_assert(span > values.size() || std::is_sorted(values.begin(), values.end()));

  static constexpr auto rows_by_offset = [] {
    std::array<std::uint8_t, span> rows{};
    rows.fill(values.size());
    for (std::size_t row = 0; row < values.size(); ++row) {
      rows[values[row] - values.front()] = static_cast<std::uint8_t>(row);
    }
    return rows;
  }();
};

/// For the kinds that the core numbers in the ABI's own order.
template <class T>
constexpr auto in_order(const std::array<NamedHandle, runtime::Registry<T>::rows>& handles) {
  std::array<int, runtime::Registry<T>::rows> values{};
  std::transform(handles.begin(), handles.end(), values.begin(),
                 [](const NamedHandle& handle) { return handle.value; });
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

template <class T>
struct StandardRows;

// clang-format off
template <> struct StandardRows<comm::Communicator>
    : Rows<MPI_Comm, in_order<comm::Communicator>(comm_handles)> {};
template <> struct StandardRows<comm::ErrorHandler>
    : Rows<MPI_Errhandler, in_order<comm::ErrorHandler>(errhandler_handles)> {};
template <> struct StandardRows<comm::Info>
    : Rows<MPI_Info, in_order<comm::Info>(info_handles)> {};
template <> struct StandardRows<comm::Keyval>
    : Rows<int, std::array{MPI_KEYVAL_INVALID, MPI_TAG_UB, MPI_IO, MPI_HOST, MPI_WTIME_IS_GLOBAL,
                           MPI_APPNUM, MPI_LASTUSEDCODE, MPI_UNIVERSE_SIZE}> {};
template <> struct StandardRows<datatype::Datatype>
    : Rows<MPI_Datatype, datatypes_by_name()> {};
template <> struct StandardRows<group::Group>
    : Rows<MPI_Group, in_order<group::Group>(group_handles)> {};
template <> struct StandardRows<message::MatchedMessage>
    : Rows<MPI_Message, in_order<message::MatchedMessage>(message_handles)> {};
template <> struct StandardRows<message::Request>
    : Rows<MPI_Request, in_order<message::Request>(request_handles)> {};
template <> struct StandardRows<op::Operation>
    : Rows<MPI_Op, in_order<op::Operation>(op_handles)> {};
template <> struct StandardRows<rma::Window>
    : Rows<MPI_Win, in_order<rma::Window>(win_handles)> {};
template <> struct StandardRows<io::File>
    : Rows<MPI_File, in_order<io::File>(file_handles)> {};
template <> struct StandardRows<runtime::Session>
    : Rows<MPI_Session, in_order<runtime::Session>(session_handles)> {};
// clang-format on

}  // namespace tutti::abi
