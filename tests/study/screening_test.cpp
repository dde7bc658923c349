#include "cli/calibrate/screening.hpp"

#include <gtest/gtest.h>

#include "os/command.hpp"

namespace tutti::calibration {
namespace {

/// Of 20 sizes, on a machine that takes `slowness` times a microsecond for each kilobyte and one.
std::vector<Pass> passes_at(std::initializer_list<double> slownesses) {
  std::vector<Pass> passes;
  for (const double slowness : slownesses) {
    Pass& pass = passes.emplace_back();
    for (Count size = 0; size < 20; ++size) {
      pass.batches.push_back(
          {{1000 * size, true, slowness * 1e-6 * static_cast<double>(size + 1)}});
    }
  }
  return passes;
}

std::vector<Pass> steady_passes() { return passes_at({1, 1, 1, 1, 1, 1, 1, 1, 1, 1}); }

void expect_objection(const std::vector<Pass>& passes, std::string_view words) {
  const Verdict verdict = screen(passes);
  EXPECT_FALSE(verdict.path);
  EXPECT_TRUE(verdict.is_disturbed);
  EXPECT_NE(verdict.objection.find(words), std::string::npos) << verdict.objection;
}

TEST(Screening, OneQuietRunIsTooFewButNoDisturbance) {
  const Verdict verdict = screen(passes_at({1, 1, 1, 1, 1}));
  EXPECT_FALSE(verdict.path);
  EXPECT_FALSE(verdict.is_disturbed);
}

TEST(Screening, PreemptedBatchesHaveNoSayEvenAsAMajority) {
  std::vector<Pass> passes = steady_passes();
  for (Pass& pass : std::span(passes).first(7)) pass.batches[0] = {{0, true, 66e-6}, 0.5};
  EXPECT_DOUBLE_EQ(screen(passes).path.value().timings[0].one_way, 1e-6);
  passes[7].batches[0].preempted = 0.5;
  expect_objection(passes, "other processes");
}

TEST(Screening, SteadyDisturbancesAreNamed) {
  std::vector<Pass> preempted = steady_passes();
  std::vector<Pass> shared = preempted;
  std::vector<Pass> stolen = preempted;
  for (std::size_t pass = 0; pass < preempted.size(); ++pass) {
    for (Batch& batch : preempted[pass].batches) batch.preempted = 0.4;
    for (Batch& batch : shared[pass].batches) batch = {batch.timing, 0.5, true};
    stolen[pass].stolen = 0.3;
  }
  expect_objection(preempted, "other processes took a rank's core in 100% of the timings, for 40%");
  expect_objection(shared, "shared a core in 100%");
  expect_objection(stolen, "the hypervisor gave 30%");
}

TEST(Screening, PassesThatDisagreeAreRefused) {
  expect_objection(passes_at({1, 1.5, 2, 3, 4, 1, 1.5, 2, 3, 4}), "4.0 times as long");
}

TEST(Screening, ASecondSpeedIsLeftOutAndReported) {
  const Path path = screen(passes_at({3, 3, 3, 1, 1, 1, 1, 1, 1, 1})).path.value();
  EXPECT_DOUBLE_EQ(path.timings[0].one_way, 1e-6);
  EXPECT_EQ(path.other_passes, 3);
  EXPECT_NEAR(path.other_ratio, 3, 1e-9);
}

TEST(Readings, OutputThatIsCutShortIsRefused) {
  for (const char* output : {"", "host 2 a\n", "batch 0 1 1e-6\n", "batch 0 1 1 1 0 0 0 0 0\n",
                             "batch 0 1 nan 1 0 0 0 0 0\npass 1 0\n"}) {
    EXPECT_THROW(Readings().add(output), CommandError) << output;
  }
}

}  // namespace
}  // namespace tutti::calibration
