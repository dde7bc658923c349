#include <gtest/gtest.h>

#include "unit/base/refusal.hpp"
#include "unit/fabric/mock_job.hpp"

namespace tutti::test {
namespace {

using Remote = platform::RemoteMemory;

/// Rank 1 has exported `window`, and makes no further call.
class FabricMemory : public testing::Test, public Remote::Completion {
 protected:
  void on_complete(bool has_succeeded) override { ++(has_succeeded ? successes : failures); }

  Remote::Place at(Offset offset) const { return {{1, 1}, exported->key(), offset}; }
  void await(int completions) {
    for (int steps = 0; successes + failures < completions && steps < 100'000; ++steps)
      job[0].peek();
    ASSERT_EQ(successes + failures, completions);
  }

  MockJob job{2, 3};
  Remote& remote = *job[0].remote_memory();
  std::vector<std::int64_t> numbers = std::vector<std::int64_t>(20'000);
  std::span<std::byte> window = std::as_writable_bytes(std::span(numbers));
  std::unique_ptr<Remote::Export> exported = job[1].remote_memory()->export_memory(window);
  int successes = 0;
  int failures = 0;
};

TEST_F(FabricMemory, PutsAndGetsAnySizeFromAnyMemory) {
  for (const bool is_refused : {false, true}) {
    for (const std::size_t bytes : {0, 1, 8192, 8193, 20'001, 150'000}) {
      const std::vector data = pattern(bytes, successes);
      std::vector<std::byte> copy(bytes);
      if (is_refused) {
        job.provider.refuse_memory(data);
        job.provider.refuse_memory(copy);
      }
      ASSERT_TRUE(remote.put(at(5), data, *this));
      await(successes + 1);
      EXPECT_TRUE(std::ranges::equal(window.subspan(5, bytes), data));
      ASSERT_TRUE(remote.get(at(5), copy, *this));
      await(successes + 1);
      EXPECT_EQ(copy, data);
    }
  }
  EXPECT_EQ(failures, 0);
}

TEST_F(FabricMemory, UpdatesAsFarAsTheProviderCan) {
  using enum Remote::Operation;
  constexpr Remote::Type type = Remote::Type::int64;
  EXPECT_EQ(remote.longest_update(type, sum), 4);
  EXPECT_EQ(remote.longest_update(type, product), 0);
  EXPECT_EQ(remote.longest_update(Remote::Type::uint64, sum), 0);

  const std::array<std::int64_t, 4> operands{1, 2, 200, 7};
  const auto* operand = reinterpret_cast<const std::byte*>(operands.data());
  for (int count = 0; count < 200; ++count) {
    while (!remote.update(at(8), type, sum, 2, operand, nullptr, *this)) job[0].peek();
  }
  await(200);
  std::array<std::int64_t, 2> old{};
  ASSERT_TRUE(remote.update(at(8), type, compare_and_swap, 2, operand,
                            reinterpret_cast<std::byte*>(old.data()), *this));
  await(201);
  EXPECT_EQ(old, (std::array<std::int64_t, 2>{200, 400}));
  EXPECT_EQ(std::vector(&numbers[0], &numbers[4]), (std::vector<std::int64_t>{0, 1, 400, 0}));
}

TEST_F(FabricMemory, ClosesWithItsExport) {
  const Remote::Place place = at(0);
  exported.reset();
  const std::vector data = pattern(8, 1);
  ASSERT_TRUE(remote.put(place, data, *this));
  await(1);
  EXPECT_EQ(failures, 1);
  EXPECT_EQ(numbers[0], 0);
  job.provider.refuse_memory(window);
  EXPECT_EQ(remote.export_memory(window), nullptr);
}

TEST_F(FabricMemory, EndsTheJobIfAnOperationIsStuck) {
  job.provider.stall_sends(true);
  std::array<std::byte, 8> buffer{};
  ASSERT_TRUE(remote.get(at(0), buffer, *this));
  EXPECT_REFUSED(job.compute(8), other, "rank 1: it runs, but");
}

}  // namespace
}  // namespace tutti::test
