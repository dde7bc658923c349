// Digests and claims of random nested datatypes, against their type maps.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "check/digest.hpp"
#include "check/operation.hpp"
#include "datatype/signature.hpp"
#include "unit/datatype/samples.hpp"

namespace tutti::check {
namespace {

using datatype::Basic;
using datatype::make_basic;
using datatype::pick;

RC_GTEST_PROP(Digest, OfEachPrefixIsThatOfItsNumbersOneByOne, ()) {
  const datatype::Sample sample = datatype::any_sample(pick(0, 3));
  const Count count = pick(1, 3);
  RC_PRE(sample.type->size() < 2000);
  Digest expected;
  walk_signature(*sample.type, count, [&](Basic basic, Count length) {
    for (Count index = 0; index < length; ++index) {
      expected.append(Digest::of(basic));
      const Digest prefix = Digest::of_prefix(*sample.type, expected.bytes());
      RC_ASSERT(prefix.hash() == expected.hash());
      RC_ASSERT(prefix.text() == expected.text());
    }
  });
  RC_ASSERT(Digest::of(*sample.type, count).hash() == expected.hash());
}

TEST(Digest, TellsOrderAndFindsADifferenceFarIn) {
  Digest pair = Digest::of(Basic::c_int);
  pair.append(Digest::of(Basic::c_float));
  EXPECT_EQ(pair.text(), "{MPI_INT, MPI_FLOAT}");
  EXPECT_FALSE(pair.matches(Digest::of(Basic::float_int)));

  Digest longer = pair.repeated(Count{1} << 40);
  longer.append(Digest::of(Basic::two_int));
  EXPECT_FALSE(longer.matches(pair.repeated((Count{1} << 40) + 1)));
}

TEST(Digest, PackedDataMatchesAnyOfItsSize) {
  const Digest numbers = Digest::of(*make_basic(Basic::c_double), 3);
  EXPECT_TRUE(numbers.matches(Digest::of(*make_basic(Basic::packed), 24)));
  EXPECT_FALSE(numbers.matches(Digest::of(*make_basic(Basic::packed), 23)));
  EXPECT_FALSE(numbers.matches(Digest::of(*make_basic(Basic::byte), 24)));
}

RC_GTEST_PROP(Claims, ClashExactlyWhenAByteIsNamedTwice, ()) {
  Claims claims;
  Operation first{Origin()};
  Operation second{Origin()};
  std::set<Offset> taken;
  for (Operation* holder : {&first, &second}) {
    const datatype::Sample sample = datatype::any_sample(pick(0, 2));
    const Count count = pick(1, 2);
    const Offset origin = (Offset{1} << 40) + pick(0, 300);
    bool clashes = false;
    for (const Offset offset : sample.model.bytes(count))
      clashes |= !taken.insert(origin + offset).second;
    const Region region{displaced<const std::byte>(nullptr, origin), count, sample.type};
    RC_ASSERT((claims.stake(region, holder->claim) != nullptr) == clashes);
    if (clashes) return;
  }
  first.claim.release();
  second.claim.release();
  const Region all{displaced<const std::byte>(nullptr, 1), Count{1} << 41, make_basic(Basic::byte)};
  RC_ASSERT(claims.stake(all, first.claim) == nullptr);
}

}  // namespace
}  // namespace tutti::check
