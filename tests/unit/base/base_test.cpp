#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "base/handle_table.hpp"
#include "base/intrusive_list.hpp"
#include "base/pool.hpp"
#include "base/settings.hpp"
#include "unit/base/refusal.hpp"

namespace tutti {
namespace {

class Counted : public Object {
 public:
  explicit Counted(int& alive) : alive_(alive) { ++alive_; }
  ~Counted() override { --alive_; }

 private:
  int& alive_;
};

TEST(HandleTable, RefusesHandlesThatItNeverGaveOut) {
  int alive = 0;
  HandleTable table(3);
  HandleTable other(4);
  const Handle handle = table.publish(*make_ref<Counted>(alive));
  other.publish(*make_ref<Counted>(alive));
  EXPECT_GE(handle, HandleTable::lowest_handle);
  EXPECT_GT(static_cast<std::int32_t>(handle), 0);
  EXPECT_NE(table.find(handle), nullptr);
  EXPECT_EQ(other.find(handle), nullptr);
  for (const Handle wrong : {no_handle, handle + 1, ~Handle{0}}) {
    EXPECT_EQ(table.find(wrong), nullptr);
  }
}

TEST(HandleTable, KeepsAHandleUntilTheLastReferenceGoes) {
  int alive = 0;
  HandleTable table(0);
  Ref<Counted> pending = make_ref<Counted>(alive);
  const Handle handle = table.publish(*pending);
  EXPECT_EQ(table.publish(*pending), handle);
  EXPECT_EQ(table.user_references(*pending), 2U);
  HandleTable::withdraw(*pending);
  HandleTable::withdraw(*pending);
  EXPECT_EQ(table.user_references(*pending), 0U);
  EXPECT_TRUE(table.held_objects().empty());
  EXPECT_EQ(table.find(handle), pending.get());
  pending = {};
  EXPECT_EQ(table.find(handle), nullptr);
  EXPECT_EQ(alive, 0);
}

TEST(HandleTable, KeepsLiveHandlesAndRefusesStaleOnesAsItGrows) {
  int alive = 0;
  HandleTable table(15);
  std::mt19937 random(1);
  std::vector<std::pair<Handle, Object*>> live;
  std::set<Handle> stale;
  for (int step = 0; step < 20'000; ++step) {
    if (live.empty() || random() % 5 < 3) {
      const Ref<Counted> object = make_ref<Counted>(alive);
      live.emplace_back(table.publish(*object), object.get());
    } else {
      std::swap(live[random() % live.size()], live.back());
      HandleTable::withdraw(*live.back().second);
      stale.insert(live.back().first);
      live.pop_back();
    }
  }
  EXPECT_EQ(alive, std::ssize(live));
  EXPECT_EQ(table.held_objects().size(), live.size());
  for (const auto& [handle, object] : live) ASSERT_EQ(table.find(handle), object);
  for (const Handle handle : stale) ASSERT_EQ(table.find(handle), nullptr);
}

TEST(HandleTable, DropsTheUsersReferencesWhenItEnds) {
  int alive = 0;
  Ref<Counted> survivor = make_ref<Counted>(alive);
  {
    HandleTable table(0);
    table.publish(*survivor);
    const Ref<Counted> twice = make_ref<Counted>(alive);
    table.publish(*twice);
    table.publish(*twice);
  }
  EXPECT_EQ(alive, 1);
  survivor = {};
  EXPECT_EQ(alive, 0);
}

TEST(Pool, GivesAlignedBlocksThatDoNotOverlap) {
  Pool pool;
  std::mt19937 random(1);
  std::vector<Scratch> blocks(200);
  for (int step = 0; step < 5000; ++step) {
    const std::size_t index = random() % blocks.size();
    const auto mark = static_cast<std::byte>(index);
    Scratch& block = blocks[index];
    ASSERT_EQ(std::count(block.data(), block.data() + block.size(), mark), block.size());
    block = Scratch(pool, static_cast<Count>(random() % (2U << random() % 14)));
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(block.data()) % cache_line, 0U);
    std::fill_n(block.data(), block.size(), mark);
  }
}

TEST(Pool, ReusesSmallAndLargeBlocks) {
  if (assertions_enabled) GTEST_SKIP() << "a sanitizer build may bypass the pool";
  Pool pool;
  for (const std::size_t bytes : {1UL, 1024UL, 1025UL, 1UL << 25}) {
    void* first = pool.allocate(bytes);
    pool.deallocate(first, bytes);
    void* second = pool.allocate(bytes);
    EXPECT_EQ(second, first) << bytes;
    pool.deallocate(second, bytes);
  }
}

TEST(Pool, ConstructsAndDestroysObjects) {
  int alive = 0;
  Pool pool;
  auto* object = pool.create<Counted>(alive);
  EXPECT_EQ(alive, 1);
  pool.destroy(object);
  EXPECT_EQ(alive, 0);
}

struct Other;
struct Item : ListHook<>, ListHook<Other> {
  char letter = 0;
};

template <class List>
std::string letters(List& list) {
  std::string text;
  for (const Item& item : list) text += item.letter;
  return text;
}

TEST(IntrusiveList, KeepsOrderAndAllowsRemovalWhileIterating) {
  std::vector<Item> items(4);
  IntrusiveList<Item> forward;
  IntrusiveList<Item, Other> other;
  EXPECT_TRUE(forward.empty());
  for (char letter = 'a'; Item & item : items) {
    item.letter = letter++;
    forward.push_back(item);
    other.push_back(item);
  }
  for (Item& item : forward) {
    if (item.letter != 'c') IntrusiveList<Item>::remove(item);
  }
  EXPECT_EQ(letters(forward), "c");
  EXPECT_EQ(letters(other), "abcd");
  EXPECT_EQ(other.back().letter, 'd');
  EXPECT_EQ(other.count(), 4U);
  EXPECT_FALSE(static_cast<ListHook<>&>(forward.pop_front()).linked());
  EXPECT_TRUE(forward.empty());
}

TEST(Settings, ShowTheirDefaultsAsTheTableSpellsThem) {
  const Settings settings;
  for (const SettingInfo& setting : setting_table()) {
    EXPECT_EQ(settings.get(setting.name), setting.default_value) << setting.name;
  }
}

TEST(Settings, ReadSizesAndFlagsInTheUsualSpellings) {
  Settings settings;
  const std::map<std::string, Count> sizes{
      {"0", 0},      {"4097", 4097},       {"12B", 12},       {"2k", 2048},
      {"2KB", 2048}, {" 3 MiB ", 3 << 20}, {"8g", 8LL << 30},
  };
  for (const auto& [text, bytes] : sizes) {
    settings.set("eager_limit", text);
    EXPECT_EQ(settings.eager_limit, bytes) << text;
    settings.set("eager_limit", settings.get("eager_limit"));
    EXPECT_EQ(settings.eager_limit, bytes) << text;
  }
  for (const auto& [text, value] : {std::pair{"OFF", false}, {"yes", true}, {"0", false}}) {
    settings.set("single_copy", text);
    EXPECT_EQ(settings.single_copy, value) << text;
  }
}

TEST(Settings, ReorderOnlyIfAskedToOrGivenAMachine) {
  const auto reorders = [](const std::map<std::string, std::string>& variables) {
    const auto find = [&](const char* name) {
      return variables.contains(name) ? variables.at(name).c_str() : nullptr;
    };
    return Settings::from_environment(find).reorder;
  };
  EXPECT_FALSE(reorders({}));
  EXPECT_FALSE(reorders({{"TUTTI_MACHINE", ""}}));
  EXPECT_TRUE(reorders({{"TUTTI_REORDER", "on"}}));
  EXPECT_TRUE(reorders({{"TUTTI_MACHINE", "torus:4x4"}, {"TUTTI_REORDER", ""}}));
  EXPECT_FALSE(reorders({{"TUTTI_MACHINE", "torus:4x4"}, {"TUTTI_REORDER", "off"}}));
}

TEST(Settings, NameTheVariableWhoseValueIsBad) {
  Settings settings;
  for (const char* text : {"", "-1", "1.5M", "K", "4T", "9999999999G", "99999999999999999999"}) {
    EXPECT_REFUSED(settings.set("eager_limit", text), arg, "TUTTI_EAGER_LIMIT") << text;
  }
  EXPECT_REFUSED(settings.set("single_copy", "maybe"), arg, "\"maybe\"");
  EXPECT_REFUSED(settings.set("spin_microseconds", "3us"), arg, "whole number");
  EXPECT_REFUSED(settings.set("nonsense", "1"), arg, "no setting named \"nonsense\"");
  EXPECT_REFUSED(settings.get("nonsense"), arg, "no setting named");
}

TEST(Settings, ComeFromVariablesThatAreNotEmpty) {
  const Settings settings = Settings::from_environment([](const char* name) -> const char* {
    if (std::strcmp(name, "TUTTI_EAGER_LIMIT") == 0) return "1KiB";
    return std::strcmp(name, "TUTTI_SINGLE_COPY") == 0 ? "" : nullptr;
  });
  EXPECT_EQ(settings.eager_limit, 1024);
  EXPECT_EQ(settings.single_copy, Settings().single_copy);
}

}  // namespace
}  // namespace tutti
