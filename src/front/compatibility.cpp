#include "front/compatibility.hpp"

#include <array>
#include <bit>

namespace tutti::front {
namespace {

constexpr int largest_logical = 16;
/// In Rank::fortran_declarations, beside a bit for each size of logical.
constexpr unsigned sizes_declared = 2 * largest_logical;

using Logical = std::array<char, largest_logical>;
constexpr Logical fortran_false{};

Logical fortran_true(int size) {
  Logical value{};
  value[std::endian::native == std::endian::little ? 0 : static_cast<std::size_t>(size) - 1] = 1;
  return value;
}

unsigned checked_logical_size(int size) {
  if (size > largest_logical || !std::has_single_bit(static_cast<unsigned>(size)) || size < 0) {
    refuse_number(ErrorClass::arg, "logical_size", size, "be 1, 2, 4, 8 or 16");
  }
  return static_cast<unsigned>(size);
}

void declare_once(Call& call, unsigned bit) {
  unsigned& declared = call.rank().fortran_declarations();
  if ((declared & bit) != 0) fail(ErrorClass::abi, "this has been set already");
  declared |= bit;
}

}  // namespace

Ref<comm::Info> abi_get_fortran_info(Call& /*call*/) {
  Ref<comm::Info> facts = make_ref<comm::Info>();
  const auto key = [](std::string_view type, const char* suffix) {
    std::string text = fmt::format("{}_{}", type, suffix);
    std::ranges::transform(text, text.begin(), comm::to_lower);
    return text;
  };
  for (const std::string_view type :
       {"MPI_LOGICAL", "MPI_INTEGER", "MPI_REAL", "MPI_DOUBLE_PRECISION"}) {
    facts->set(key(type, "size"), std::to_string(info(datatype::find_basic(type).value()).size));
  }
  for (const char* family : {"LOGICAL", "INTEGER", "REAL", "COMPLEX"}) {
    for (int size = 1; size <= 2 * largest_logical; size *= 2) {
      const std::string type = fmt::format("MPI_{}{}", family, size);
      if (datatype::find_basic(type)) facts->set(key(type, "supported"), "true");
    }
  }
  facts->set("mpi_double_complex_supported", "true");
  return facts;
}

void abi_set_fortran_info(Call& call, const comm::Info& info) {
  const Ref<comm::Info> facts = abi_get_fortran_info(call);
  for (int index = 0; index < facts->size(); ++index) {
    const std::string_view key = facts->key_at(index);
    const std::string_view own = facts->find(key).value_or("");
    const std::string_view given = info.find(key).value_or(own);
    if (key.ends_with("_size") && given != own) {
      fail(ErrorClass::abi, "{} is \"{}\", but the library is built for {}", key, given, own);
    }
  }
  declare_once(call, sizes_declared);
}

bool abi_get_fortran_booleans(Call& /*call*/, int size, void* true_value, void* false_value) {
  const std::size_t bytes = checked_logical_size(size);
  std::memcpy(true_value, fortran_true(size).data(), bytes);
  std::memcpy(false_value, fortran_false.data(), bytes);
  return true;
}

void abi_set_fortran_booleans(Call& call, int size, const void* true_value,
                              const void* false_value) {
  const unsigned bytes = checked_logical_size(size);
  if (std::memcmp(true_value, fortran_true(size).data(), bytes) != 0 ||
      std::memcmp(false_value, fortran_false.data(), bytes) != 0) {
    fail(ErrorClass::abi, "the library is built for a .TRUE. of 1 and a .FALSE. of 0");
  }
  declare_once(call, bytes);
}

}  // namespace tutti::front
