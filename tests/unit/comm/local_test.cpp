// The parts that take no communication: dimensions, info, hints, error handlers and attributes.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <climits>
#include <functional>
#include <numeric>
#include <vector>

#include "base/handle_table.hpp"
#include "comm/dimensions.hpp"
#include "comm/error_handler.hpp"
#include "comm/hints.hpp"
#include "unit/base/refusal.hpp"
#include "unit/comm/scripted_key.hpp"

namespace tutti::comm {
namespace {

using Lengths = std::vector<int>;

Lengths balanced(int nodes, Lengths lengths) {
  balance_dimensions(nodes, lengths);
  return lengths;
}

/// Tries every descending list of `count` factors that begins with `trial`.
void try_all(int rest, std::size_t count, Lengths& trial, Lengths& best) {
  if (trial.size() == count) {
    const auto merit = [](const Lengths& list) {
      Lengths shortest_first(list.rbegin(), list.rend());
      for (int& length : shortest_first) length = -length;
      return std::pair(list.front() - list.back(), shortest_first);
    };
    if (rest == 1 && (best.empty() || merit(trial) < merit(best))) best = trial;
    return;
  }
  for (int factor = trial.empty() ? rest : std::min(rest, trial.back()); factor > 0; --factor) {
    if (rest % factor != 0) continue;
    trial.push_back(factor);
    try_all(rest / factor, count, trial, best);
    trial.pop_back();
  }
}

TEST(Dimensions, PreferTheLongestShortSideAmongEqualSpreads) {
  EXPECT_EQ(balanced(5040, {0, 0, 0}), (Lengths{21, 16, 15}));
  EXPECT_EQ(balanced(98784, Lengths(5)), (Lengths{14, 14, 9, 8, 7}));
}

TEST(Dimensions, AreTheBestOfAllFactorisations) {
  Lengths sizes(2000);
  std::iota(sizes.begin(), sizes.end(), 1);
  sizes.insert(sizes.end(), {5040, 10080, 35200, 55440, 65536, 37044, 221760});
  for (const int nodes : sizes) {
    for (std::size_t count = 1; count <= 6; ++count) {
      Lengths trial;
      Lengths best;
      try_all(nodes, count, trial, best);
      ASSERT_EQ(balanced(nodes, Lengths(count)), best) << nodes;
    }
  }
}

TEST(Dimensions, KeepFixedEntries) {
  EXPECT_EQ(balanced(360, {0, 5, 0}), (Lengths{9, 5, 8}));
  EXPECT_EQ(balanced(6, {2, 3}), (Lengths{2, 3}));
  EXPECT_EQ(balanced(1, {}), Lengths{});
}

// 2095133040 has the most divisors of any int.
TEST(Dimensions, FactorTheHardestNumbersInAnyNumberOfDimensions) {
  for (const int nodes : {INT_MAX, 1 << 30, 2095133040, 1837835999, 2090188800, 1009 * 1814400}) {
    for (std::size_t count = 1; count <= 40; ++count) {
      const Lengths lengths = balanced(nodes, Lengths(count));
      EXPECT_EQ(std::reduce(lengths.begin(), lengths.end(), 1, std::multiplies()), nodes);
      EXPECT_TRUE(std::ranges::is_sorted(lengths, std::greater()));
    }
  }
  EXPECT_EQ(balanced(1 << 30, Lengths(30)), Lengths(30, 2));
  EXPECT_EQ(balanced(1290 * 1290 * 1290, Lengths(3)), Lengths(3, 1290));
}

TEST(Dimensions, RefuseWhatCannotBeDivided) {
  EXPECT_REFUSED(balanced(0, {0}), arg, "nnodes is 0");
  EXPECT_REFUSED(balanced(6, {0, -1}), dims, "dims[1] is -1");
  EXPECT_REFUSED(balanced(7, {0, 3, 0}), dims, "dims[1] = 3");
  EXPECT_REFUSED(balanced(12, {2, 3}), dims, "dims makes 6");
}

TEST(Info, KeepsKeysInTheOrderOfTheirFirstSetting) {
  const Ref<Info> info = make_ref<Info>();
  for (const char* key : {"c", "a", "b"}) info->set(key, "old");
  info->set("c", "new");
  const Ref<Info> copy = info->clone();
  info->erase("a");

  ASSERT_EQ(info->size(), 2);
  EXPECT_EQ(info->key_at(0), "c");
  EXPECT_EQ(info->key_at(1), "b");
  EXPECT_EQ(info->find("c"), "new");
  EXPECT_EQ(info->find("C"), std::nullopt);
  EXPECT_EQ(copy->key_at(1), "a");
  EXPECT_REFUSED(info->erase("a"), info_nokey, "\"a\"");
  EXPECT_REFUSED(info->key_at(2), arg, "n is 2");
}

TEST(Hints, TakeOnlyKnownKeysWithValidValues) {
  Hints hints{.exact_length = true, .allow_overtaking = true};
  const Ref<Info> info = make_ref<Info>();
  info->set("mpi_assert_no_any_tag", " true ");
  info->set("mpi_assert_exact_length", "perhaps");
  info->set("mpi_assert_allow_overtaking", "false");
  info->set("colour", "true");
  hints.update(info.get());

  const Ref<Info> used = hints.to_info();
  EXPECT_EQ(used->find("mpi_assert_no_any_tag"), "true");
  EXPECT_EQ(used->find("mpi_assert_no_any_source"), "false");
  EXPECT_EQ(used->find("mpi_assert_exact_length"), "true");
  EXPECT_EQ(used->find("mpi_assert_allow_overtaking"), "false");
  EXPECT_EQ(used->find("colour"), std::nullopt);
}

TEST(ErrorHandler, CallsTheUserAndSuitsOnlyItsOwnKind) {
  const auto store_code = [](UserFunction /*function*/, HandleValue owner, int code) {
    *reinterpret_cast<int*>(owner) = code;  // NOLINT(performance-no-int-to-ptr)
    return code + 1;
  };
  const auto handler = make_ref<ErrorHandler>(OwnerKind::window, nullptr, store_code);
  int seen = 0;
  EXPECT_EQ(handler->call_user(reinterpret_cast<HandleValue>(&seen), 17), 18);
  EXPECT_EQ(seen, 17);
  EXPECT_NO_THROW(handler->check_suits(OwnerKind::window));
  EXPECT_REFUSED(handler->check_suits(OwnerKind::communicator), errhandler, "made for windows");
}

class AttributesTest : public testing::Test {
 protected:
  static constexpr HandleValue owner = 101;
  static constexpr HandleValue copy_owner = 102;

  void set_all() {
    attributes_.set(owner, *first_.keyval, &values_[0]);
    attributes_.set(owner, *second_.keyval, &values_[1]);
    attributes_.set(owner, *third_.keyval, &values_[2]);
  }

  std::array<int, 4> values_{0, 10, 20, 30};
  Deletions deleted_;
  ScriptedKey first_{deleted_};
  ScriptedKey second_{deleted_};
  ScriptedKey third_{deleted_};
  Attributes attributes_{OwnerKind::communicator};
  Attributes copy_{OwnerKind::communicator};
};

TEST_F(AttributesTest, AreDeletedWhenReplacedAndThenLastSetFirst) {
  set_all();
  attributes_.set(owner, *first_.keyval, &values_[3]);
  EXPECT_EQ(attributes_.find(*first_.keyval), &values_[3]);
  attributes_.clear(owner);
  EXPECT_EQ(deleted_, (Deletions{{owner, 0}, {owner, 30}, {owner, 20}, {owner, 10}}));
  EXPECT_EQ(attributes_.find(*first_.keyval), std::nullopt);
}

TEST_F(AttributesTest, KeepTheirKeyvalAndItsHandleAlive) {
  HandleTable keyvals(1);
  const Handle handle = keyvals.publish(*first_.keyval);
  set_all();
  HandleTable::withdraw(*first_.keyval);
  first_.keyval = {};
  EXPECT_NE(keyvals.find(handle), nullptr);
  attributes_.clear(owner);
  EXPECT_EQ(first_.seen_keyval, handle);
  EXPECT_EQ(keyvals.find(handle), nullptr);
}

TEST_F(AttributesTest, StayIfTheirDeleteCallbackFails) {
  set_all();
  second_.on_delete = [] { return 77; };
  EXPECT_EQ(code_thrown_by([&] { attributes_.set(owner, *second_.keyval, nullptr); }), 77);
  EXPECT_EQ(code_thrown_by([&] { attributes_.clear(owner); }), 77);
  EXPECT_EQ(attributes_.find(*second_.keyval), &values_[1]);
  second_.on_delete = [] { return 0; };
  attributes_.clear(owner);
  EXPECT_TRUE(attributes_.empty());
}

TEST_F(AttributesTest, CanBeChangedByADeleteCallback) {
  set_all();
  third_.on_delete = [&] {
    attributes_.erase(owner, *third_.keyval);
    attributes_.erase(owner, *first_.keyval);
    attributes_.set(owner, *second_.keyval, &values_[3]);
    return 0;
  };
  attributes_.clear(owner);
  EXPECT_EQ(deleted_, (Deletions{{owner, 20}, {owner, 0}, {owner, 10}, {owner, 30}}));
  EXPECT_TRUE(attributes_.empty());
}

TEST_F(AttributesTest, AreCopiedAsTheirKeyvalsSay) {
  const auto never = make_ref<Keyval>(OwnerKind::communicator, Keyval::Callbacks{});
  const auto same =
      make_ref<Keyval>(OwnerKind::communicator, Keyval::Callbacks{Keyval::Copying::as_it_is});
  set_all();
  attributes_.set(owner, *never, &values_[0]);
  attributes_.set(owner, *same, nullptr);
  second_.wants_copy = false;
  first_.on_copy = [&] {
    attributes_.erase(owner, *third_.keyval);
    return 0;
  };
  copy_.copy_from(attributes_, owner, copy_owner);

  EXPECT_EQ(first_.copied_from, owner);
  EXPECT_EQ(copy_.find(*first_.keyval), &values_[1]);
  EXPECT_EQ(copy_.find(*second_.keyval), std::nullopt);
  EXPECT_EQ(copy_.find(*third_.keyval), std::nullopt);
  EXPECT_EQ(copy_.find(*never), std::nullopt);
  EXPECT_EQ(copy_.find(*same), std::optional<void*>(nullptr));
}

TEST_F(AttributesTest, AreDeletedAgainIfACopyFails) {
  set_all();
  third_.on_copy = [] { return 55; };
  second_.on_delete = [] { return 66; };
  EXPECT_EQ(code_thrown_by([&] { copy_.copy_from(attributes_, owner, copy_owner); }), 55);
  EXPECT_EQ(deleted_, (Deletions{{copy_owner, 20}, {copy_owner, 10}}));
  EXPECT_TRUE(copy_.empty());
}

TEST_F(AttributesTest, RefuseAKeyvalOfAnotherKind) {
  Attributes of_type(OwnerKind::datatype);
  EXPECT_REFUSED(of_type.set(owner, *first_.keyval, nullptr), keyval, "made for communicators");
  EXPECT_REFUSED(of_type.find(*first_.keyval), keyval, "not for datatypes");
}

}  // namespace
}  // namespace tutti::comm
