#pragma once

#include "front/file_entry.hpp"

// MPI_Register_datarep, and the calls of the user's functions in the types of one ABI.

namespace tutti::front {

template <class Abi>
void check_conversion(int code, const char* function) {
  if (Abi::from_error(code) == runtime::code_of(ErrorClass::success)) return;
  fail(ErrorClass::conversion, "the data representation's {} returned {}", function, code);
}

/// `Length` is `int` or MPI_Count.
template <class Abi, class Length>
using ConversionFunction = int (*)(void*, typename Abi::Datatype, Length, void*,
                                   typename Abi::Offset, void*);

template <class Abi, class Length>
io::UserConversions::Convert conversion_by(ConversionFunction<Abi, Length> user, const char* name,
                                           void* extra_state) {
  if (user == nullptr) return {};
  return [=](void* origin, const Datatype& type, Count items, std::byte* bytes, Count position) {
    const auto handle = Abi::template encode<Datatype>(runtime::name_of(type));
    const CallbackScope scope(Abi::rank());
    check_conversion<Abi>(
        user(origin, handle, static_cast<Length>(items), bytes, position, extra_state), name);
  };
}

template <class Abi, class Function>
Count ask_extent(Function user, datatype::Basic basic, void* extra_state) {
  typename Abi::Aint extent = 0;
  const CallbackScope scope(Abi::rank());
  check_conversion<Abi>(
      user(Abi::template encode<Datatype>(runtime::row_for(basic)), &extent, extra_state),
      "dtype_file_extent_fn");
  if (extent == Abi::undefined) {
    fail(ErrorClass::value_too_large, "dtype_file_extent_fn cannot give the extent of {}",
         info(basic).name);
  }
  return extent;
}

template <class Abi, class Length, class ExtentFunction>
void register_datarep(FileEntry<Abi>& call, std::string_view name,
                      ConversionFunction<Abi, Length> read, ConversionFunction<Abi, Length> write,
                      ExtentFunction extent, void* extra_state) {
  checked_text({name.data(), "datarep"}, ErrorClass::arg, 1, Abi::Files::max_datarep_string - 1);
  if (extent == nullptr) refuse_null("dtype_file_extent_fn");
  call.rank().file_defaults().add(io::make_user_representation(
      std::string(name),
      {conversion_by<Abi, Length>(read, "read_conversion_fn", extra_state),
       conversion_by<Abi, Length>(write, "write_conversion_fn", extra_state),
       [=](datatype::Basic basic) { return ask_extent<Abi>(extent, basic, extra_state); }}));
}

}  // namespace tutti::front
