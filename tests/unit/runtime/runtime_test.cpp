#include <gtest/gtest.h>

#include <cstdlib>

#include "collective/call.hpp"
#include "collective/operations.hpp"
#include "rig/rig.hpp"
#include "runtime/error_handling.hpp"
#include "unit/base/refusal.hpp"

namespace tutti::runtime {
namespace {

using comm::Communicator;
using datatype::Datatype;

class Fiber final : public Surroundings, platform::Sites {
 public:
  platform::Sites& sites() override { return *this; }
  Caller caller() override { return {}; }
  platform::Site site_of(const void* /*return_address*/) override { return {}; }
  std::string place_of(platform::Site /*site*/) override { return {}; }
  std::string describe(platform::Site /*site*/) override { return {}; }
  void warn(std::string_view message) override { ADD_FAILURE() << message; }

  explicit Fiber(const platform::Platform& platform) : platform_(platform) {}

  Settings settings(const FindVariable& written) override {
    return Settings::from_environment(written);
  }
  const platform::Platform& join(const Settings& /*settings*/) override {
    ++joins;
    return platform_;
  }
  void abort_alone(int /*status*/, std::string_view /*message*/) override { std::abort(); }
  platform::Clock& clock() override { return platform_.clock; }
  void lock() override {}
  void unlock() override {}
  std::vector<std::string> command_line() override { return {"heat", "-n", "8"}; }
  std::string working_directory() override { return {}; }

  int joins = 0;

 private:
  const platform::Platform& platform_;
};

void run_ranks(int ranks, const std::function<void(Rank&, Fiber&)>& body) {
  rig::run_on_platform({.ranks = ranks}, [&](const platform::Platform& platform) {
    Fiber fiber(platform);
    Rank rank(fiber);
    body(rank, fiber);
  });
}

TEST(Rank, ManyLiveInOneProcess) {
  run_ranks(9, [](Rank& rank, Fiber& /*fiber*/) {
    rank.initialize_world(ThreadLevel::single);
    Communicator& world = *rank.predefined<Communicator>(world_row);
    const op::Reducer sum(*rank.predefined<op::Operation>(row_for(op::Builtin::sum)),
                          *rank.predefined<Datatype>(row_for(datatype::Basic::c_int)));
    int value = world.rank();
    collective::run(world.channel(), collective::Kind::allreduce, [&](collective::Peers peers) {
      return collective::allreduce(peers, &value, &value, 1, sum);
    });
    EXPECT_EQ(value, 36);
    rank.finalize_world();
    EXPECT_REFUSED(rank.initialize_world(ThreadLevel::single), other, "after MPI_Finalize");
  });
}

TEST(Rank, ActivationIsCountedAndCanHappenAgain) {
  run_ranks(2, [](Rank& rank, Fiber& fiber) {
    rank.activate(ThreadLevel::single);
    EXPECT_FALSE(rank.deactivate());
    EXPECT_FALSE(rank.is_active());
    rank.initialize_world(ThreadLevel::funneled);
    EXPECT_TRUE(rank.is_active_and_unshared());
    rank.activate(ThreadLevel::multiple);
    EXPECT_FALSE(rank.is_active_and_unshared());
    rank.finalize_world();
    EXPECT_TRUE(rank.is_active());
    EXPECT_FALSE(rank.deactivate());
    EXPECT_FALSE(rank.is_active());
    EXPECT_EQ(fiber.joins, 1);
  });
}

TEST(Rank, TheEnvironmentNeedsNoJobAndLearnsOfItLater) {
  run_ranks(3, [](Rank& rank, Fiber& fiber) {
    const comm::Info& info = *rank.predefined<comm::Info>(environment_row);
    EXPECT_EQ(info.find("argv"), "-n 8");
    EXPECT_FALSE(info.find("maxprocs"));
    EXPECT_EQ(fiber.joins, 0);
    rank.initialize_world(ThreadLevel::single);
    EXPECT_EQ(info.find("maxprocs"), "3");
    rank.finalize_world();
  });
}

TEST(RankDeathTest, AnErrorBeforeInitialisationNamesTheRank) {
  const auto body = [](Rank& rank, Fiber& /*fiber*/) {
    raise_error(rank, nullptr, "MPI_Send", code_of(ErrorClass::tag), "tag is -7");
  };
  EXPECT_EXIT(run_ranks(1, body), testing::ExitedWithCode(code_of(ErrorClass::tag)),
              "^tutti: rank 0: MPI_Send: tag is -7 \\(MPI_ERR_TAG\\)\n$");
}

TEST(Registry, OnlySomeKindsKeepTheirHandlesAfterTheUserFreesThem) {
  Registry<comm::Info> infos;
  const Ref<comm::Info> info = make_ref<comm::Info>();
  const Handle info_handle = infos.publish(*info);
  EXPECT_EQ(infos.find(info_handle), info.get());
  EXPECT_EQ(infos.find(info_handle | std::uintptr_t{1} << 32), nullptr);
  HandleTable::withdraw(*info);
  EXPECT_EQ(infos.find(info_handle), nullptr);

  Registry<comm::Keyval> keyvals;
  auto keyval = make_ref<comm::Keyval>(comm::OwnerKind::datatype, comm::Keyval::Callbacks{});
  const Handle keyval_handle = keyvals.publish(*keyval);
  HandleTable::withdraw(*keyval);
  EXPECT_EQ(keyvals.find(keyval_handle), keyval.get());
  keyval = nullptr;
  EXPECT_EQ(keyvals.find(keyval_handle), nullptr);
}

TEST(ErrorCodes, AClassGoesAfterItsCodesAndStrings) {
  ErrorCodes codes;
  const ErrorCode parent = codes.add_class();
  const ErrorCode code = codes.add_code(parent);
  codes.set_text(code, "too hot");
  EXPECT_EQ(codes.class_of(code), parent);
  EXPECT_EQ(codes.last_class(), parent);
  EXPECT_REFUSED(codes.add_code(code), arg, "not an error class");
  EXPECT_REFUSED(codes.remove_class(parent), arg, "still has the code");
  EXPECT_REFUSED(codes.remove_code(code), arg, "still has a string");
  codes.remove_text(code);
  codes.remove_code(code);
  codes.remove_class(parent);
  EXPECT_FALSE(codes.exists(parent));
  EXPECT_EQ(codes.last_class(), ErrorCodes::last_predefined);
}

}  // namespace
}  // namespace tutti::runtime
