#include "op/reducer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <vector>

#include "datatype/constructors.hpp"
#include "unit/base/refusal.hpp"
#include "unit/op/model.hpp"

namespace tutti::op {
namespace {

using datatype::Basic;
using datatype::Category;
using datatype::Datatype;
using datatype::make_basic;
using Bytes = std::vector<std::byte>;
using Ints = std::vector<int>;

constexpr int builtin_count = static_cast<int>(Builtin::no_op) + 1;

bool is_legal(Builtin builtin, Basic basic) {
  using enum Builtin;
  const auto among = [builtin](std::initializer_list<Builtin> allowed) {
    return std::ranges::count(allowed, builtin) == 1;
  };
  switch (info(basic).category) {
    case Category::multi_language:
    case Category::c_integer: return among({sum, prod, min, max, band, bor, bxor, land, lor, lxor});
    case Category::fortran_integer: return among({sum, prod, min, max, band, bor, bxor});
    case Category::floating: return among({sum, prod, min, max});
    case Category::complex: return among({sum, prod});
    case Category::logical: return among({land, lor, lxor});
    case Category::byte: return among({band, bor, bxor});
    case Category::pair: return among({minloc, maxloc});
    default: return false;
  }
}

model::Element pair_element(Basic value, Basic index) {
  return {info(value).format, info(index).format, std::max(info(value).size, info(index).size)};
}

model::Element element_of(Basic basic) {
  const datatype::BasicInfo& row = info(basic);
  if (row.category == Category::pair) {
    return pair_element(members(basic).value, members(basic).index);
  }
  if (row.category == Category::complex) return {row.format, row.format, row.size / 2};
  return {row.format, std::nullopt, 0};
}

/// Random operands for one operation on one type, at odd addresses.
class Trial {
 public:
  /// For bytes and the widest vectors: a double step, a single step and the longest tail.
  static constexpr Count count = 4 * 64 - 1;

  Trial(Builtin builtin, const Datatype& type, const model::Element& element)
      : builtin_(builtin),
        type_(type),
        element_(element),
        left_(random_elements()),
        right_(random_elements()),
        blank_(left_.size(), std::byte{0x5a}) {}

  void run() {
    SCOPED_TRACE(std::string(make_builtin(builtin_)->name()) + " on " + type_.description());
    const Ref<Operation> baseline = make_builtin(builtin_, InstructionSet::baseline);
    Bytes singly = blank_;
    for (Count index = 0; index < count; ++index) {
      Reducer(*baseline, type_).combine(at(left_, index), at(right_, index), at(singly, index), 1);
    }
    expect_model(singly);
    for (int set = 0; set <= static_cast<int>(best_instruction_set()); ++set) {
      SCOPED_TRACE("instruction set " + std::to_string(set));
      expect_same_bits(singly, *make_builtin(builtin_, static_cast<InstructionSet>(set)));
    }
  }

 private:
  std::byte* at(Bytes& bytes, Count index) const { return &bytes[1] + index * type_.extent(); }

  Bytes random_elements() {
    Bytes bytes(static_cast<std::size_t>(1 + count * type_.extent()), std::byte{0x5a});
    for (Count index = 0; index < count; ++index) {
      model::write_random(element_.first, at(bytes, index), random_);
      if (!element_.second) continue;
      model::write_random(*element_.second, at(bytes, index) + element_.second_offset, random_);
    }
    return bytes;
  }

  /// The model leaves open which NaN comes out.
  static void forgive_nan(datatype::Format format, std::byte* expected, const std::byte* actual) {
    if (model::is_real(format) && model::is_nan(model::read_real(format, expected)) &&
        model::is_nan(model::read_real(format, actual))) {
      std::copy_n(actual, size_of(format), expected);
    }
  }

  void expect_model(Bytes& actual) {
    Bytes expected = blank_;
    for (Count index = 0; index < count; ++index) {
      std::byte* result = at(expected, index);
      element_.combine(builtin_, at(left_, index), at(right_, index), result);
      forgive_nan(element_.first, result, at(actual, index));
      if (!element_.second) continue;
      forgive_nan(*element_.second, result + element_.second_offset,
                  at(actual, index) + element_.second_offset);
    }
    EXPECT_TRUE(actual == expected)
        << "at byte " << std::ranges::mismatch(actual, expected).in1 - actual.begin() - 1;
  }

  void expect_same_bits(const Bytes& expected, const Operation& operation) {
    const Reducer reducer(operation, type_);
    Bytes result = blank_;
    reducer.combine(at(left_, 0), at(right_, 0), at(result, 0), count);
    EXPECT_TRUE(result == expected);
    result = blank_;
    reducer.combine(at(right_, 0), at(left_, 0), at(result, 0), count);
    EXPECT_TRUE(result == expected) << "with the operands swapped";
    result = left_;
    reducer.combine(at(result, 0), at(right_, 0), at(result, 0), count);
    EXPECT_TRUE(result == expected) << "into the left operand";
    result = right_;
    for (Count first = 0, length = 0; first < count; first += length++) {
      reducer.combine(at(left_, first), at(result, first), at(result, first),
                      std::min(length, count - first));
    }
    EXPECT_TRUE(result == expected) << "into the right operand, in pieces";
  }

  Builtin builtin_;
  const Datatype& type_;
  model::Element element_;
  std::mt19937_64 random_{1};
  Bytes left_;
  Bytes right_;
  Bytes blank_;
};

TEST(Builtins, MatchTheModelOnEveryLegalTypeAndRefuseTheRest) {
  for (int number = 0; number < builtin_count; ++number) {
    const auto builtin = static_cast<Builtin>(number);
    const Ref<Operation> operation = make_builtin(builtin);
    for (std::size_t row = 0; row < datatype::basic_count; ++row) {
      const auto basic = static_cast<Basic>(row);
      const Ref<Datatype> type = make_basic(basic);
      if (is_legal(builtin, basic)) {
        Trial(builtin, *type, element_of(basic)).run();
      } else {
        EXPECT_REFUSED(Reducer(*operation, *type), op, operation->name());
        EXPECT_REFUSED(Reducer(*operation, *type), op, type->name());
      }
    }
  }
}

TEST(Builtins, KeepThePayloadOfANan) {
  constexpr std::uint64_t marked = 0x7ff8'0000'0000'07a2;
  const std::vector<double> nans(9, std::bit_cast<double>(marked));
  for (const Builtin builtin : {Builtin::sum, Builtin::prod, Builtin::min, Builtin::max}) {
    std::vector<double> values(9, -0.1);
    Reducer(*make_builtin(builtin), *make_basic(Basic::c_double))
        .combine(nans.data(), values.data(), values.data(), 9);
    for (const double value : values) EXPECT_EQ(std::bit_cast<std::uint64_t>(value), marked);
  }
}

TEST(Builtins, AcceptDenseArraysOfALegalType) {
  const Ref<Operation> sum = make_builtin(Builtin::sum);
  const Ref<Datatype> two_after_one = make_indexed_block(2, Ints{1}, *make_basic(Basic::c_int));
  const Ints left{1, 2, 3, 4, 5, 6};
  Ints right{10, 20, 30, 40, 50, 60};
  Reducer(*sum, *two_after_one).combine(left.data(), right.data(), right.data(), 2);
  EXPECT_EQ(right, (Ints{10, 22, 33, 44, 55, 60}));
  Reducer(*sum, *make_contiguous(0, *two_after_one)).combine(nullptr, nullptr, nullptr, 3);

  Trial(Builtin::prod, *datatype::make_f90_complex(7, 1), element_of(Basic::complex16)).run();
  const Ref<Datatype> pair = make_dup(*make_basic(Basic::double_int));
  Trial(Builtin::maxloc, *pair, element_of(Basic::double_int)).run();
  EXPECT_TRUE(Reducer(*make_builtin(Builtin::minloc), *make_contiguous(3, *pair)).is_builtin());
}

TEST(Builtins, RefuseOtherDerivedTypes) {
  const Ref<Operation> sum = make_builtin(Builtin::sum);
  const Ref<Datatype> integer = make_basic(Basic::c_int);
  EXPECT_REFUSED(Reducer(*sum, *make_vector(2, 1, 2, *integer)), op, "vector type is not a dense");
  EXPECT_REFUSED(Reducer(*sum, *make_resized(*integer, 0, 8)), op, "MPI_SUM");
  EXPECT_REFUSED(Reducer(*sum, *make_dup(*make_basic(Basic::byte))), op, "made of MPI_BYTE");
}

void append_digit(int in, int& inout) { inout = 10 * in + inout; }

/// For elements that are the first and third of three integers.
void trampoline(UserFunction user, const void* in, void* inout, Count count, const Datatype& type) {
  EXPECT_EQ(type.name(), "ends");
  for (Count index = 0; index < 3 * count; ++index) {
    if (index % 3 == 1) continue;
    reinterpret_cast<decltype(&append_digit)>(user)(static_cast<const int*>(in)[index],
                                                    static_cast<int*>(inout)[index]);
  }
}

TEST(UserOperation, KeepsTheOrderOfItsOperandsAndTheGaps) {
  const Ref<Operation> operation =
      make_user(reinterpret_cast<UserFunction>(append_digit), trampoline, false);
  const Ref<Datatype> type = make_vector(2, 1, 2, *make_basic(Basic::c_int));
  type->set_name("ends");
  const Reducer reducer(*operation, *type);
  EXPECT_FALSE(reducer.operation().commutative() || reducer.is_builtin());
  const Ints left{1, 0, 2, 3, 0, 4};
  Ints right{5, -1, 6, 7, -1, 8};
  Ints result(6, -2);
  reducer.combine(left.data(), right.data(), result.data(), 2);
  EXPECT_EQ(result, (Ints{15, -2, 26, 37, -2, 48}));
  reducer.combine(left.data(), right.data(), right.data(), 1);
  EXPECT_EQ(right, (Ints{15, -1, 26, 7, -1, 8}));
}

}  // namespace
}  // namespace tutti::op
