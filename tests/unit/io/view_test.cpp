// Views, regions and representations against plain lists of offsets.

#include "io/view.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "datatype/substitution.hpp"
#include "io/outline.hpp"
#include "unit/base/refusal.hpp"
#include "unit/datatype/samples.hpp"
#include "unit/io/file_types.hpp"

namespace tutti::io {
namespace {

using datatype::Basic;
using datatype::make_basic;
using Offsets = std::vector<Offset>;

View view_of(const Ref<Datatype>& filetype, Offset displacement = 0, bool writable = true) {
  return {{displacement, make_basic(Basic::byte), filetype, make_ref<Representation>("native")},
          writable};
}

Offsets offsets_of(const Region& region) {
  Offsets offsets;
  region.for_each_run([&](Offset start, Count bytes) {
    for (Count index = 0; index < bytes; ++index) offsets.push_back(start + index);
  });
  return offsets;
}

void check_region(const Region& region, const Offsets& expected, Dice& dice) {
  ASSERT_EQ(offsets_of(region), expected);
  ASSERT_TRUE(region.ascending());
  for (int trial = 0; trial < 20; ++trial) {
    const Count index = dice(0, region.bytes() - 1);
    ASSERT_EQ(region.offset_of(index), expected[static_cast<std::size_t>(index)]);
    const Offset limit = dice(expected.front() - 2, expected.back() + 2);
    ASSERT_EQ(region.before(limit).bytes(),
              std::ranges::lower_bound(expected, limit) - expected.begin());
  }
}

TEST(View, RegionsAndTheirOutlinesMatchTheList) {
  for (std::uint64_t seed = 1; seed <= 1500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice{std::mt19937_64(seed)};
    const FileType tile = random_file_type(dice, dice(0, 4));
    const Offset displacement = dice(0, 100);
    const View view = view_of(tile.type, displacement);
    const Count size = std::ssize(tile.offsets);
    const Count position = dice(0, 1) * (Count{1} << 40) + dice(0, 3 * size);
    Offsets expected(static_cast<std::size_t>(dice(1, 4 * size)));
    for (Count index = position; Offset & offset : expected) {
      offset = displacement + tile.offset_of(index++);
    }
    const Region region = view.region(position, std::ssize(expected));
    check_region(region, expected, dice);
    check_region(OutlinedRegion(outline_of(region)).region(), expected, dice);
    EXPECT_EQ(view.end_position(expected.back()), position + region.bytes() - 1);
    EXPECT_EQ(view.end_position(expected.back() + 1), position + region.bytes());
  }
}

TEST(View, TheOutlineOfARegularRegionIsShort) {
  const Offsets sizes{10000, 10000, 10000};
  const Offsets part{5000, 5000, 5000};
  const View view = view_of(datatype::make_subarray(
      sizes, part, part, datatype::ArrayConstants{}.order_c, *make_basic(Basic::c_double)));
  const Region region = view.region(12345, Count{1} << 39);
  EXPECT_GT(region.runs(), 13'000'000);
  EXPECT_LT(outline_of(region).size(), 40U);
}

TEST(View, RefusesTypesThatAreOutOfOrder) {
  const Ref<Datatype> integer = make_basic(Basic::c_int);
  const auto blocks = [&](const Offsets& starts) {
    return datatype::make_indexed_block(2, starts, *integer);
  };
  EXPECT_REFUSED(view_of(blocks({-4, 4})), io, "negative");
  EXPECT_REFUSED(view_of(blocks({0, 9, 5})), io, "must not decrease");
  EXPECT_REFUSED(view_of(blocks({0, 1, 9})), io, "overlap");
  EXPECT_REFUSED(view_of(datatype::make_vector(5, 2, 1, *integer)), io, "overlap");
  EXPECT_REFUSED(view_of(datatype::make_resized(*integer, 0, -4)).region(0, 8), type, "negative");
  EXPECT_REFUSED(view_of(integer, -8), arg, "disp is -8");
  EXPECT_REFUSED(view_of(datatype::make_resized(*integer, 0, Count{1} << 50)).region(1 << 30, 4),
                 arg, "limit");

  const View overlapping = view_of(blocks({0, 1}), 0, false);
  EXPECT_FALSE(overlapping.region(6, 4).ascending());
  EXPECT_EQ(offsets_of(overlapping.region(6, 4)), (Offsets{6, 7, 4, 5}));
}

TEST(Representation, External32ScalesOnlyWhatCountsElements) {
  const Ref<Datatype> wide = make_basic(Basic::c_long);
  const auto extent = [](const Ref<Datatype>& type) {
    return make_external32()->in_file(*type, {})->extent();
  };
  EXPECT_EQ(extent(wide), 4);
  EXPECT_EQ(extent(make_basic(Basic::double_int)), 12);
  EXPECT_EQ(extent(datatype::make_vector(3, 1, 5, *wide)), 44);
  EXPECT_EQ(extent(datatype::make_hvector(3, 1, 40, *wide)), 84);
}

RC_GTEST_PROP(Substitution, EveryConstructorIsRepeatedFaithfully, ()) {
  const datatype::Sample sample = datatype::any_sample(datatype::pick(0, 4));
  const Ref<const Datatype> again = datatype::substituted(
      *sample.type, [](const Datatype& type) { return Ref<const Datatype>(&type); }, {});
  RC_ASSERT(again->extent() == sample.type->extent());
  const Count bytes = again->size();
  const Offsets found = bytes == 0 ? Offsets{} : offsets_of(Region(*again, 0, 0, bytes, false));
  RC_ASSERT(found == sample.model.bytes(1));
}

}  // namespace
}  // namespace tutti::io
