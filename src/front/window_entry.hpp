#pragma once

#include <algorithm>
#include <initializer_list>

#include "front/entry.hpp"
#include "rma/window.hpp"

namespace tutti::front {

using rma::Window;

/// The MPI_MODE_ flags of a synchronisation call.
struct Assertions {
  enum Flag : std::uint8_t { no_check, no_store, no_put, no_precede, no_succeed };

  bool has(Flag flag) const { return (flags >> flag & 1U) != 0; }
  /// Fails with ErrorClass::assert if any other is set.
  [[gnu::always_inline]] void allow_only(std::initializer_list<Flag> allowed) const {
    unsigned rest = flags;
    for (const Flag flag : allowed) rest &= ~(1U << flag);
    if (rest != 0) refuse(rest);
  }
  [[noreturn, gnu::cold]] static void refuse(unsigned forbidden);

  unsigned flags = 0;
};

/// A key that MPI_Win_get_attr accepts.
struct WindowKeyval {
  enum class Key : std::uint8_t { base, size, unit, flavour, model };

  const comm::Keyval* own = nullptr;  ///< Null for a predefined key.
  Key predefined{};
};

[[noreturn, gnu::cold]] void refuse_target(const char* name, int rank, const Window& window);
[[noreturn, gnu::cold]] void refuse_freed(const char* name, const Window& window);

/// An Entry with the conversions of api/kinds/windows.toml.
template <class Abi>
class WindowEntry : public Entry<Abi> {
  using Win = typename Abi::Win;
  using Constants = typename Abi::Windows;

 public:
  using Entry<Abi>::Entry;

  [[gnu::always_inline]] Window& read_win(Named<Win> handle) {
    auto& found = this->template object<Window>(this->template token<Window>(handle));
    if (found.is_freed()) refuse_freed(handle.name, found);
    this->report_to(&found);
    window_ = &found;
    return found;
  }
  Window* read_win_or_null(Named<Win> handle) {
    const bool is_null = this->template token<Window>(handle).value.row == runtime::null_row;
    return is_null ? nullptr : &read_win(handle);
  }
  void write_win(Win* target, const Ref<Window>& made) { *target = this->publish(made.get()); }

  static Count read_win_size(Named<typename Abi::Aint> size) {
    return not_negative(size, ErrorClass::size);
  }
  template <class T>
  static Count read_disp_unit(Named<T> unit) {
    if (unit.value <= 0) refuse_number(ErrorClass::disp, unit.name, unit.value, "be positive");
    return unit.value;
  }
  template <class T>
  static void write_disp_unit(T* target, Count unit) {
    if (!std::in_range<T>(unit)) {
      fail(ErrorClass::value_too_large, "disp_unit is {}; use the _c form of this call", unit);
    }
    *target = static_cast<T>(unit);
  }

  [[gnu::always_inline]] int read_target(Named<int> rank) const {
    if (static_cast<unsigned>(rank.value) < static_cast<unsigned>(window_->size())) [[likely]] {
      return rank.value;
    }
    if (rank.value != Abi::no_process) refuse_target(rank.name, rank.value, *window_);
    return no_process;
  }
  template <class Length>
  [[gnu::always_inline]] rma::Place read_place(Named<int> rank,
                                               Named<typename Abi::Aint> displacement,
                                               Named<Length> count,
                                               Named<typename Abi::Datatype> type) {
    Named<Token> handle = this->defer_datatype(type);
    // As for a message, no data needs no type.
    if (handle.value.row == runtime::null_row && count.value == 0) [[unlikely]] {
      handle.value.row = runtime::row_for(datatype::Basic::byte);
    }
    const Datatype& found = committed_type(*this, handle);
    return {read_target(rank), displacement.value,
            checked_count(Named<Count>{count.value, count.name}, found), found};
  }

  static rma::LockType read_lock_type(Named<int> type) {
    const auto found = std::ranges::find(Constants::lock_types, type.value);
    if (found == Constants::lock_types.end()) {
      refuse_number(ErrorClass::locktype, type.name, type.value,
                    "be MPI_LOCK_EXCLUSIVE or MPI_LOCK_SHARED");
    }
    return static_cast<rma::LockType>(found - Constants::lock_types.begin());
  }

  static Assertions read_assertions(Named<int> given) {
    Assertions assertions;
    int rest = given.value;
    for (unsigned flag = 0; rest != 0 && flag < Constants::assertions.size(); ++flag) {
      if ((rest & Constants::assertions[flag]) != 0) assertions.flags |= 1U << flag;
      rest &= ~Constants::assertions[flag];
    }
    if (rest != 0) {
      refuse_number(ErrorClass::assert, given.name, given.value,
                    "be 0 or made of the MPI_MODE_ flags for windows");
    }
    return assertions;
  }

  WindowKeyval read_any_win_keyval(Named<int> handle) {
    const auto found = std::ranges::find(Constants::keys, handle.value);
    if (found == Constants::keys.end()) return {.own = &this->read_keyval(handle)};
    return {.predefined = static_cast<WindowKeyval::Key>(found - Constants::keys.begin())};
  }

  template <class Function>
  static ErrorFunction read_win_handler(Named<Function> user) {
    require_address(user);
    return {reinterpret_cast<comm::UserFunction>(user.value),
            &call_error_handler<Abi, Window, Function>};
  }
  static CopyFunction read_win_copy_function(auto user) {
    return copy_function<Abi, Window>(user.value);
  }
  static DeleteFunction read_win_delete_function(auto user) {
    return delete_function<Abi, Window>(user.value);
  }

 private:
  const Window* window_ = nullptr;
};

}  // namespace tutti::front
