// Known answers, limits and bad arguments.

#include "datatype/constructors.hpp"

#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "datatype/buffer.hpp"
#include "datatype/external32.hpp"
#include "datatype/numbers.hpp"
#include "datatype/signature.hpp"
#include "unit/base/refusal.hpp"

namespace tutti::datatype {
namespace {

using Counts = std::vector<Count>;
using Ints = std::vector<int>;
using Types = std::vector<const Datatype*>;

constexpr Count largest = std::numeric_limits<Count>::max();
constexpr ArrayConstants constants;

class Constructors : public testing::Test {
 public:
  const Ref<Datatype> character = make_basic(Basic::c_char);
  const Ref<Datatype> integer = make_basic(Basic::c_int);
  const Ref<Datatype> real = make_basic(Basic::c_double);
};

template <class Value, class Index>
void expect_c_layout(Basic basic) {
  struct Pair {
    Value value;
    Index index;
  };
  const Ref<Datatype> type = make_basic(basic);
  EXPECT_EQ(type->size(), sizeof(Value) + sizeof(Index)) << type->name();
  EXPECT_EQ(type->extent(), sizeof(Pair)) << type->name();
  EXPECT_EQ(type->true_extent(), offsetof(Pair, index) + sizeof(Index)) << type->name();
}

TEST(BasicTypes, PairsAreLaidOutLikeStructs) {
  expect_c_layout<float, int>(Basic::float_int);
  expect_c_layout<double, int>(Basic::double_int);
  expect_c_layout<long, int>(Basic::long_int);
  expect_c_layout<int, int>(Basic::two_int);
  expect_c_layout<short, int>(Basic::short_int);
  expect_c_layout<long double, int>(Basic::long_double_int);
  expect_c_layout<double, double>(Basic::two_double_precision);
}

TEST(BasicTypes, AreNamedCommittedAndFoundByName) {
  for (std::size_t row = 0; row < basic_count; ++row) {
    const Ref<Datatype> type = make_basic(static_cast<Basic>(row));
    EXPECT_TRUE(type->committed() && type->predefined());
    EXPECT_EQ(find_basic(type->name()), static_cast<Basic>(row));
    EXPECT_EQ(type->array_length(), 1);
  }
  EXPECT_EQ(find_basic("MPI_UINT64_T"), Basic::uint64);
  EXPECT_EQ(find_basic("MPI_REAL2"), Basic::real2);
  EXPECT_EQ(find_basic("MPI_COMPLEX32"), Basic::complex32);
  EXPECT_EQ(find_basic("MPI_LONG_LONG_INT"), Basic::long_long);
  EXPECT_EQ(find_basic("MPI_LB"), std::nullopt);
}

TEST_F(Constructors, PadAStructToTheAlignmentOfAComplexMember) {
  const Ref<Datatype> complex = make_basic(Basic::c_double_complex);
  EXPECT_EQ(make_struct(Ints{1, 1}, Counts{0, 8}, Types{character.get(), complex.get()})->extent(),
            24);
}

// The extents are Open MPI's. MPICH also keeps the padding, but rounds up only in a struct.
TEST_F(Constructors, KeepThePaddingOfATypeThatIsPlacedOffItsAlignment) {
  const Ref<Datatype> inner = make_hvector(3, 4, 49, *real);
  EXPECT_EQ(inner->extent(), 136);
  const Ref<Datatype> outer = make_hvector(2, 3, 4 * 136 + 1, *inner);
  EXPECT_EQ(outer->extent(), 960);
  EXPECT_EQ(outer->true_extent(), 947);
  EXPECT_EQ(make_contiguous(2, *outer)->extent(), 1920);

  const Ref<Datatype> padded =
      make_struct(Ints{1, 1}, Counts{0, 8}, Types{real.get(), character.get()});
  EXPECT_EQ(make_hindexed(Ints{1, 1}, Counts{0, 17}, *padded)->extent(), 40);
  EXPECT_EQ(make_struct(Ints{1, 1}, Counts{0, 1}, Types{character.get(), padded.get()})->extent(),
            24);
}

TEST_F(Constructors, PadAlignedMembersOnlyAsAWhole) {
  const Ref<Datatype> pair = make_basic(Basic::double_int);
  EXPECT_EQ(make_struct(Ints{1, 1}, Counts{4, 8}, Types{integer.get(), pair.get()})->extent(), 16);
}

TEST_F(Constructors, KeepExplicitBoundsAndDoNotPadThem) {
  const Ref<Datatype> inner = make_resized(*integer, -3, 9);
  const Ref<Datatype> outer =
      make_struct(Ints{2, 1}, Counts{0, 64}, Types{inner.get(), real.get()});
  EXPECT_EQ(outer->lower_bound(), -3);
  EXPECT_EQ(outer->extent(), 18);
  EXPECT_EQ(outer->true_extent(), 72);
}

TEST_F(Constructors, CommitOnlyWhenAskedOrCopyingACommittedType) {
  const Ref<Datatype> type = make_contiguous(2, *integer);
  type->set_name("two");
  EXPECT_FALSE(type->committed() || type->predefined() || make_dup(*type)->committed());
  type->commit();
  EXPECT_TRUE(make_dup(*type)->committed());
  EXPECT_EQ(type->name(), "two");
  EXPECT_EQ(make_dup(*type)->name(), "");
}

TEST_F(Constructors, TakeAbsoluteAddresses) {
  const int first = 7;
  const auto second = std::make_unique<int>(9);
  const Counts addresses{reinterpret_cast<Offset>(&first), reinterpret_cast<Offset>(second.get())};
  const Ref<Datatype> type = make_hindexed_block(1, addresses, *integer);
  std::array<int, 2> packed{};
  pack(SendBuffer::of(nullptr, 1, *type), reinterpret_cast<std::byte*>(packed.data()));
  EXPECT_EQ(packed, (std::array{7, 9}));
}

TEST_F(Constructors, ReduceAFaceAndARecordToOneLoop) {
  const Ref<Datatype> face =
      make_subarray(Ints{9, 9, 9}, Ints{9, 9, 2}, Ints{0, 0, 3}, constants.order_c, *real);
  const Node& loop = *face->pattern().node;
  EXPECT_EQ((Counts{loop.count, loop.stride, loop.body.bytes}), (Counts{81, 72, 16}));
  EXPECT_EQ(loop.body.node, nullptr);
  const Types members{real.get(), integer.get(), character.get()};
  EXPECT_EQ(make_struct(Ints{4, 5, 1}, Counts{0, 32, 52}, members)->pattern().node, nullptr);
}

// Expanded, this type map would have 2^55 entries.
TEST_F(Constructors, DoNotExpandSharedTypes) {
  Ref<Datatype> type = character;
  for (int level = 0; level < 55; ++level) {
    const Ref<Datatype> twin = make_struct(Ints{1, 1}, Counts{0, 1}, Types{type.get(), real.get()});
    type = make_struct(Ints{1, 1}, Counts{0, 0}, Types{twin.get(), type.get()});
  }
  const std::array<std::byte, 9> memory{std::byte{42}};
  std::byte last{};
  pack(SendBuffer::of(memory.data(), 1, *type).window(type->size() - 1, 1), &last);
  EXPECT_EQ(last, std::byte{42});
  EXPECT_EQ(elements_in(*type, type->size() - 1), (Count{1} << 56) - 2);
}

TEST_F(Constructors, NestUpToTheLimit) {
  const auto wrap = [&](const Datatype& old) {
    return make_struct(Ints{1, 1}, Counts{8, 0}, Types{&old, integer.get()});
  };
  Ref<Datatype> type = make_basic(Basic::c_float);
  for (int depth = 0; depth < Datatype::max_depth; ++depth) type = wrap(*type);
  EXPECT_REFUSED(wrap(*type), type, "2048 constructors deep");

  std::vector<int> memory(2 * Datatype::max_depth + 1);
  memory.back() = 5;
  std::vector<int> packed(Datatype::max_depth + 1);
  auto* to = reinterpret_cast<std::byte*>(packed.data());
  pack(SendBuffer::of(memory.data(), 1, *type).window(0, 4), to);
  EXPECT_EQ(packed[0], 5);
  pack_external32(memory.data(), 1, *type, to);
  EXPECT_EQ(packed[0], 5 << 24);
}

TEST_F(Constructors, RefuseWhatLeaves64Bits) {
  EXPECT_EQ(make_contiguous(largest, *character)->size(), largest);
  const char* words = "does not fit 64 bits";
  EXPECT_REFUSED(make_contiguous(largest / 2, *integer), value_too_large, words);
  EXPECT_REFUSED(make_vector(2, 1, largest / 2, *integer), value_too_large, words);
  EXPECT_REFUSED(make_hvector(largest, 1, 0, *integer), value_too_large, words);
  EXPECT_REFUSED(make_hindexed_block(1, Counts{largest}, *integer), value_too_large, words);
  EXPECT_REFUSED(make_hindexed_block(1, Counts{-largest, 9}, *integer), value_too_large, words);
  EXPECT_REFUSED(make_resized(*integer, 1, largest), value_too_large, words);
  EXPECT_REFUSED(
      make_subarray(Counts{largest, 2}, Counts{1, 1}, Counts{0, 0}, constants.order_c, *character),
      value_too_large, words);
  EXPECT_REFUSED(integer->packed_size(largest), count, "do not fit 64 bits");
  EXPECT_REFUSED(bytes_of_elements(*integer, largest), count, "do not fit 64 bits");
  // Displacements that place nothing do not count.
  EXPECT_EQ(make_indexed(Ints{0, 1}, Counts{largest, 1}, *integer)->extent(), 4);
  EXPECT_EQ(make_vector(1, 1, largest, *integer)->extent(), 4);
}

TEST_F(Constructors, NameTheBadArgument) {
  EXPECT_REFUSED(make_contiguous(-1, *integer), count, "count is -1");
  EXPECT_REFUSED(make_vector(1, -2, 1, *integer), arg, "blocklength is -2");
  EXPECT_REFUSED(make_indexed(Ints{1, -3}, Ints{0, 1}, *integer), arg, "blocklengths[1] is -3");
  const auto subarray = [&](int size, int subsize, int start, int order = constants.order_c) {
    return make_subarray(Ints{size}, Ints{subsize}, Ints{start}, order, *integer);
  };
  EXPECT_REFUSED(subarray(0, 0, 0), arg, "array_of_sizes[0] is 0");
  EXPECT_REFUSED(subarray(4, 5, 0), arg, "array_of_subsizes[0] is 5");
  EXPECT_REFUSED(subarray(4, 2, 3), arg, "array_of_starts[0] is 3");
  EXPECT_REFUSED(subarray(4, 2, 0, 99), arg, "order is 99");
  EXPECT_REFUSED(make_subarray(Ints{}, Ints{}, Ints{}, constants.order_c, *real), arg,
                 "ndims is 0");
  const auto darray = [&](int size, int rank, int distribution, int argument) {
    return make_darray(size, rank, Ints{10}, Ints{distribution}, Ints{argument}, Ints{2},
                       constants.order_c, *integer);
  };
  EXPECT_REFUSED(darray(3, 0, constants.distribute_cyclic, 1), arg, "size is 3");
  EXPECT_REFUSED(darray(2, 2, constants.distribute_cyclic, 1), rank, "rank is 2");
  EXPECT_REFUSED(darray(2, 0, 99, 1), arg, "array_of_distribs[0] is 99");
  EXPECT_REFUSED(darray(2, 0, constants.distribute_block, 4), arg, "array_of_dargs[0] is 4");
}

/// The integers, addresses and large counts, as in "1 2 | 3 |".
std::string numbers_of(const Ref<Datatype>& type) {
  const Contents& contents = type->contents();
  std::string text;
  for (const auto numbers : {contents.integers(), contents.addresses(), contents.large_counts()}) {
    for (const Count number : numbers) text += std::to_string(number) + " ";
    text += "| ";
  }
  return text.substr(0, text.size() - 3);
}

TEST_F(Constructors, RecordTheirArgumentsInBothFlavours) {
  const auto check = [&](Combiner combiner, const char* ordinary, const char* large, auto make,
                         const auto&... arguments) {
    const Ref<Datatype> type = make(arguments..., Flavour::ordinary);
    EXPECT_EQ(numbers_of(type), ordinary);
    EXPECT_EQ(numbers_of(make(arguments..., Flavour::large)), large);
    EXPECT_EQ(type->contents().combiner, combiner);
    EXPECT_EQ(type->contents().types.back().get(), real.get());
  };
  const Ints lengths{0, 4};
  const Ints places{7, -9};
  using enum Combiner;
  check(contiguous, "5 | |", "| | 5", make_contiguous, 5, *real);
  check(vector, "2 3 -4 | |", "| | 2 3 -4", make_vector, 2, 3, -4, *real);
  check(hvector, "2 3 | -4 |", "| | 2 3 -4", make_hvector, 2, 3, -4, *real);
  check(indexed, "2 0 4 7 -9 | |", "| | 2 0 4 7 -9", make_indexed, lengths, places, *real);
  check(hindexed, "2 0 4 | 7 -9 |", "| | 2 0 4 7 -9", make_hindexed, lengths, places, *real);
  check(indexed_block, "2 3 7 -9 | |", "| | 2 3 7 -9", make_indexed_block, 3, places, *real);
  check(hindexed_block, "2 3 | 7 -9 |", "| | 2 3 7 -9", make_hindexed_block, 3, places, *real);
  check(structure, "2 0 4 | 7 -9 |", "| | 2 0 4 7 -9", make_struct, lengths, places,
        Types{integer.get(), real.get()});
  check(resized, "| -1 6 |", "| | -1 6", make_resized, *real, -1, 6);

  const ArrayConstants other_abi{56, 57, 123, 121, 122, -49767};
  check(subarray, "2 8 9 3 4 1 0 57 | |", "2 57 | | 8 9 3 4 1 0", [&](Flavour flavour) {
    return make_subarray(Ints{8, 9}, Ints{3, 4}, Ints{1, 0}, 57, *real, flavour, other_abi);
  });
  check(darray, "3 2 1 8 121 -49767 3 56 | |", "3 2 1 121 -49767 3 56 | | 8", [&](Flavour flavour) {
    return make_darray(3, 2, Ints{8}, Ints{121}, Ints{-49767}, Ints{3}, 56, *real, flavour,
                       other_abi);
  });
  EXPECT_EQ(numbers_of(make_dup(*real)), "| |");
  EXPECT_EQ(numbers_of(make_f90_real(7, undefined)), "7 -32766 | |");
}

TEST(FortranKinds, AreTheSmallestThatSuffice) {
  EXPECT_EQ(make_f90_real(6, 37)->basic(), Basic::real4);
  EXPECT_EQ(make_f90_real(undefined, 38)->basic(), Basic::real8);
  EXPECT_EQ(make_f90_real(16, undefined)->basic(), Basic::long_double);
  EXPECT_EQ(make_f90_complex(7, 1)->size(), 16);
  EXPECT_EQ(make_f90_integer(10)->basic(), Basic::integer8);
  EXPECT_TRUE(make_f90_integer(1)->predefined());
  EXPECT_REFUSED(make_f90_real(34, 1), arg, "p is 34");
  EXPECT_REFUSED(make_f90_complex(undefined, undefined), arg, "both MPI_UNDEFINED");
  EXPECT_REFUSED(make_f90_integer(39), arg, "r is 39");
  EXPECT_EQ(match_size(TypeClass::real, 2), Basic::real2);
  EXPECT_EQ(match_size(TypeClass::complex, 16), Basic::complex16);
  EXPECT_REFUSED(match_size(TypeClass::integer, 3), arg, "size is 3");
}

TEST_F(Constructors, FindOnlyTheNamedPairs) {
  EXPECT_EQ(named_pair(*real, *integer), Basic::double_int);
  EXPECT_EQ(named_pair(*character, *integer), std::nullopt);
  EXPECT_EQ(named_pair(*integer, *real), std::nullopt);
  EXPECT_EQ(named_pair(*make_dup(*real), *integer), std::nullopt);
}

template <class T>
void expect_external(Basic basic, const T& value, const std::string& hexadecimal) {
  const Ref<Datatype> type = make_basic(basic);
  std::vector<std::byte> external(static_cast<std::size_t>(external32_size(1, *type)));
  pack_external32(&value, 1, *type, external.data());
  std::string text;
  for (const std::byte byte : external) text += fmt::format("{:02x}", static_cast<int>(byte));
  EXPECT_EQ(text, hexadecimal) << type->name();
  T back{};
  unpack_external32(external.data(), &back, 1, *type);
  EXPECT_TRUE(back == value) << type->name();
}

TEST(External32, GivesTheStandardsBytes) {
  expect_external(Basic::c_bool, true, "01");
  expect_external(Basic::c_short, short{-2}, "fffe");
  expect_external(Basic::wchar, L'\xf0e1', "f0e1");
  expect_external(Basic::c_int, 0x01020304, "01020304");
  expect_external(Basic::c_long, -2L, "fffffffe");
  expect_external(Basic::unsigned_long, 0xfffffffeUL, "fffffffe");
  expect_external(Basic::long_long, 0x0102030405060708LL, "0102030405060708");
  expect_external(Basic::integer16, Int128{1} << 64 | 2, "00000000000000010000000000000002");
  expect_external(Basic::real2, static_cast<Float16>(1.5F), "3e00");
  expect_external(Basic::c_double, -2.5, "c004000000000000");
  expect_external(Basic::long_double, -1.0L - 0x1p-63L, "bfff0000000000000002000000000000");
  expect_external(Basic::real16, Float128{3}, "40008000000000000000000000000000");
  expect_external(Basic::c_float_complex, std::complex(1.0F, -2.0F), "3f800000c0000000");
  expect_external(Basic::long_int, std::pair(-1L, 2), "ffffffff00000002");
}

}  // namespace
}  // namespace tutti::datatype
