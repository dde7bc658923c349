#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "base/handle_table.hpp"
#include "comm/communicator.hpp"
#include "op/operation.hpp"

// The runtime's names for objects are the same in every ABI. The predefined handles of one kind are
// numbered rows, of which row 0 is the null handle, and all other names come from a HandleTable.

namespace tutti::rma {
class Window;
}
namespace tutti::io {
class Defaults;
class File;
}  // namespace tutti::io

namespace tutti::runtime {

class Session;

/// The rows of the kinds that have no enumeration of their own; for the others, see `row_for`.
inline constexpr unsigned null_row = 0;
inline constexpr unsigned world_row = 1;
inline constexpr unsigned self_row = 2;
inline constexpr unsigned empty_group_row = 1;
inline constexpr unsigned environment_row = 1;  ///< MPI_INFO_ENV
inline constexpr unsigned no_process_row = 1;   ///< MPI_MESSAGE_NO_PROC

/// The keys of the predefined attributes.
enum class Key : std::uint8_t {
  tag_ub,
  io,
  host,
  wtime_is_global,
  appnum,
  last_code,
  universe_size
};

/// The row of a datatype::Basic, an op::Builtin, an ErrorHandler::Kind or a Key.
template <class Enumeration>
constexpr unsigned row_for(Enumeration value) {
  return 1 + static_cast<unsigned>(value);
}

/// A handle as the user passed it, which may be anything.
struct Token {
  std::uintptr_t bits = 0;
  std::uintptr_t row = null_row;  ///< Past the kind's last row unless the handle is predefined.
};

struct KindInfo {
  unsigned number;  ///< For the HandleTable.
  unsigned rows;
  ErrorClass error_class;
  const char* noun;
  const char* null_name;
  /// Callbacks are given such handles after the user has freed them, and may call MPI on them.
  bool outlives_free = false;
};

template <class T>
inline constexpr KindInfo kind_of{};
// clang-format off
template <> inline constexpr KindInfo kind_of<comm::Communicator>{
    0, self_row + 1, ErrorClass::comm, "communicator", "MPI_COMM_NULL", true};
template <> inline constexpr KindInfo kind_of<group::Group>{
    1, empty_group_row + 1, ErrorClass::group, "group", "MPI_GROUP_NULL"};
template <> inline constexpr KindInfo kind_of<datatype::Datatype>{
    2, datatype::basic_count + 1, ErrorClass::type, "datatype", "MPI_DATATYPE_NULL", true};
template <> inline constexpr KindInfo kind_of<op::Operation>{
    3, row_for(op::Builtin::no_op) + 1, ErrorClass::op, "operation", "MPI_OP_NULL"};
template <> inline constexpr KindInfo kind_of<message::Request>{
    4, 1, ErrorClass::request, "request", "MPI_REQUEST_NULL"};
template <> inline constexpr KindInfo kind_of<message::MatchedMessage>{
    5, no_process_row + 1, ErrorClass::request, "message", "MPI_MESSAGE_NULL"};
template <> inline constexpr KindInfo kind_of<comm::Info>{
    6, environment_row + 1, ErrorClass::info, "info object", "MPI_INFO_NULL"};
template <> inline constexpr KindInfo kind_of<comm::ErrorHandler>{
    7, row_for(comm::ErrorHandler::Kind::errors_return) + 1, ErrorClass::errhandler,
    "error handler", "MPI_ERRHANDLER_NULL"};
template <> inline constexpr KindInfo kind_of<comm::Keyval>{
    8, row_for(Key::universe_size) + 1, ErrorClass::keyval, "key", "MPI_KEYVAL_INVALID", true};
template <> inline constexpr KindInfo kind_of<rma::Window>{
    9, 1, ErrorClass::win, "window", "MPI_WIN_NULL", true};
template <> inline constexpr KindInfo kind_of<io::File>{
    10, 1, ErrorClass::file, "file", "MPI_FILE_NULL"};
template <> inline constexpr KindInfo kind_of<Session>{
    11, 1, ErrorClass::session, "session", "MPI_SESSION_NULL"};
// clang-format on

/// The row of a named type, or else its handle. It needs no rank, so that a trampoline can call it.
inline Handle name_of(const datatype::Datatype& type) {
  const bool named = type.contents().combiner == datatype::Combiner::named;
  return named ? row_for(type.shape().basic) : type.handle();
}

/// The objects of one kind that the user can name.
template <class T>
class Registry {
 public:
  static constexpr unsigned rows = kind_of<T>.rows;

  Registry() = default;
  /// As for a HandleTable.
  Registry(Handle first, std::uint32_t size) : table_(first, size) {}

  /// Null if the row has no object, or none yet.
  T* predefined(std::uintptr_t row) const { return predefined_[row].get(); }
  void define(std::uintptr_t row, const T& object) { predefined_[row] = const_cast<T*>(&object); }
  Ref<T> undefine(std::uintptr_t row) { return std::exchange(predefined_[row], nullptr); }

  /// Null unless `bits` is the handle of a living object that is not predefined.
  [[gnu::always_inline]] T* find(std::uintptr_t bits) const {
    const auto handle = static_cast<Handle>(bits);
    Object* object = handle == bits ? table_.find(handle) : nullptr;
    if (object == nullptr || !(kind_of<T>.outlives_free || is_held(*object))) return nullptr;
    return static_cast<T*>(object);
  }

  /// The row or the handle. `null_row` if the object has neither.
  Handle name_of(const T& object) const {
    if constexpr (std::is_same_v<T, datatype::Datatype>) {
      return runtime::name_of(object);
    } else if constexpr (std::is_same_v<T, group::Group>) {
      return object.size() == 0 ? empty_group_row : object.handle();
    } else {
      for (unsigned row = 1; row < rows; ++row) {
        if (predefined(row) == &object) return row;
      }
      return object.handle();
    }
  }

  bool is_predefined(const T& object) const {
    if constexpr (rows == 1) return false;
    const Handle name = name_of(object);
    return name != null_row && name < rows;
  }

  /// Gives the user a reference to the object, and returns its name.
  [[gnu::always_inline]] Handle publish(const T& object) {
    return is_predefined(object) ? name_of(object) : table_.publish(object);
  }
  /// Whether the user has a reference left to free.
  static bool is_held(const Object& object) { return HandleTable::user_references(object) > 0; }
  static void withdraw(const T& object) { HandleTable::withdraw(object); }

  HandleTable& table() { return table_; }

 private:
  HandleTable table_{kind_of<T>.number};
  std::array<Ref<T>, rows> predefined_;
};

}  // namespace tutti::runtime
