#include "rig/remote_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <type_traits>

namespace tutti::rig {
namespace {

using Type = platform::RemoteMemory::Type;
using Operation = platform::RemoteMemory::Operation;

constexpr int most_running = 40;

void demand(bool holds, const char* otherwise) {
  if (holds) return;
  fmt::print(stderr, "remote memory: {}\n", otherwise);
  std::abort();
}

/// Addresses are not those of the process, and do not start at zero either.
std::uint64_t address_for(std::uint64_t key) { return key << 40; }

template <class Action>
void with_type(Type type, Action action) {
  switch (type) {
    case Type::int8: return action(std::int8_t{});
    case Type::uint8: return action(std::uint8_t{});
    case Type::int16: return action(std::int16_t{});
    case Type::uint16: return action(std::uint16_t{});
    case Type::int32: return action(std::int32_t{});
    case Type::uint32: return action(std::uint32_t{});
    case Type::int64: return action(std::int64_t{});
    case Type::uint64: return action(std::uint64_t{});
    case Type::float32: return action(float{});
    case Type::float64: return action(double{});
  }
}

template <class Number>
Number number_at(const std::byte* numbers, Count index) {
  Number number{};
  std::memcpy(&number, numbers + index * Count{sizeof number}, sizeof number);
  return number;
}

std::uint64_t combine_bits(Operation operation, std::uint64_t old, std::uint64_t operand) {
  switch (operation) {
    case Operation::sum: return old + operand;
    case Operation::product: return old * operand;
    case Operation::logical_and: return old != 0 && operand != 0 ? 1 : 0;
    case Operation::logical_or: return old != 0 || operand != 0 ? 1 : 0;
    case Operation::logical_xor: return (old != 0) != (operand != 0) ? 1 : 0;
    case Operation::bitwise_and: return old & operand;
    case Operation::bitwise_or: return old | operand;
    default: return old ^ operand;
  }
}

template <class Number>
Number combine(Operation operation, Number old, const std::byte* operands, Count index) {
  if (operation == Operation::read) return old;
  const auto operand = number_at<Number>(operands, index);
  if (operation == Operation::replace) return operand;
  if (operation == Operation::min) return std::min(old, operand);
  if (operation == Operation::max) return std::max(old, operand);
  if (operation == Operation::compare_and_swap) {
    return old == number_at<Number>(operands, 1) ? operand : old;
  }
  if constexpr (std::is_floating_point_v<Number>) {
    return operation == Operation::sum ? old + operand : old * operand;
  } else {
    using Bits = std::make_unsigned_t<Number>;
    return static_cast<Number>(
        combine_bits(operation, static_cast<Bits>(old), static_cast<Bits>(operand)));
  }
}

}  // namespace

class FakeRemoteMemory::FakeExport final : public Export {
 public:
  FakeExport(Exports& exports, const Exports::Block& block)
      : exports_(exports), key_(++exports.last_key) {
    exports.blocks.emplace(key_, block);
  }
  FakeExport(const FakeExport&) = delete;
  FakeExport& operator=(const FakeExport&) = delete;
  ~FakeExport() override { exports_.blocks.erase(key_); }

  Key key() const override { return {key_, address_for(key_)}; }

 private:
  Exports& exports_;
  std::uint64_t key_;
};

FakeRemoteMemory::FakeRemoteMemory(Scheduler& scheduler, Exports& exports, const Job& job, int rank,
                                   std::function<void()> ring)
    : scheduler_(scheduler),
      exports_(exports),
      access_(job.remote_access),
      rank_(rank),
      can_export_(access_ != RemoteAccess::last_rank_cannot_export || rank != job.ranks - 1),
      ring_(std::move(ring)) {}

std::unique_ptr<FakeRemoteMemory::Export> FakeRemoteMemory::export_memory(
    std::span<std::byte> memory) {
  if (!can_export_) return nullptr;
  return std::make_unique<FakeExport>(exports_, Exports::Block{rank_, memory});
}

Count FakeRemoteMemory::longest_update(Type type, Operation operation) const {
  const bool is_real = type >= Type::float32;
  if (access_ == RemoteAccess::no_atomics ||
      (access_ == RemoteAccess::no_int64_product && type == Type::int64 &&
       operation == Operation::product) ||
      (is_real && (operation == Operation::compare_and_swap || operation > Operation::max))) {
    return 0;
  }
  return operation == Operation::compare_and_swap ? 1 : operation == Operation::sum ? 509 : 61;
}

std::byte* FakeRemoteMemory::find(const Place& place, Count bytes) const {
  const auto found = exports_.blocks.find(place.key.key);
  demand(found != exports_.blocks.end() && found->second.rank == place.process.rank &&
             place.key.address == address_for(place.key.key),
         "the target has no such export");
  const std::span<std::byte> memory = found->second.memory;
  demand(place.offset >= 0 && place.offset + bytes <= std::ssize(memory), "out of range");
  return memory.data() + place.offset;
}

// A refusal out of the blue is followed by no ring.
bool FakeRemoteMemory::start(std::function<void()> at_target) {
  if (running_ == most_running || scheduler_.one_in(16)) return false;
  ++running_;
  scheduler_.at(scheduler_.now() + scheduler_.random_delay(), std::move(at_target));
  return true;
}

void FakeRemoteMemory::finish(Completion& completion, bool has_succeeded) {
  scheduler_.at(scheduler_.now() + scheduler_.random_delay(), [this, &completion, has_succeeded] {
    completed_.emplace_back(&completion, has_succeeded);
    ring_();
  });
}

void FakeRemoteMemory::report_completions() {
  for (; !completed_.empty(); completed_.pop_front()) {
    --running_;
    completed_.front().first->on_complete(completed_.front().second);
  }
}

bool FakeRemoteMemory::put(const Place& to, std::span<const std::byte> data,
                           Completion& completion) {
  return start([=, this, &completion] {
    if (access_ == RemoteAccess::puts_fail) return finish(completion, false);
    std::ranges::copy(data, find(to, std::ssize(data)));
    finish(completion);
  });
}

bool FakeRemoteMemory::get(const Place& from, std::span<std::byte> buffer, Completion& completion) {
  return start([=, this, &completion] {
    std::copy_n(find(from, std::ssize(buffer)), buffer.size(), buffer.begin());
    finish(completion);
  });
}

bool FakeRemoteMemory::update(const Place& place, Type type, Operation operation, Count count,
                              const std::byte* operand, std::byte* result, Completion& completion) {
  demand(count > 0 && count <= longest_update(type, operation), "the update is too long");
  Count width = 0;
  with_type(type, [&](auto number) { width = sizeof number; });
  const Count bytes = count * width;
  const auto old = std::make_shared<std::vector<std::byte>>();
  const auto read = [=, this] {
    const std::byte* target = find(place, bytes);
    demand(reinterpret_cast<std::intptr_t>(target) % width == 0, "the update is not aligned");
    old->assign(target, target + bytes);
  };
  const auto write = [=, this, &completion] {
    std::byte* target = find(place, bytes);
    with_type(type, [&]<class Number>(Number /*zero*/) {
      for (Count index = 0; index < count && operation != Operation::read; ++index) {
        const Number value =
            combine(operation, number_at<Number>(old->data(), index), operand, index);
        std::memcpy(target + index * width, &value, sizeof value);
      }
    });
    if (result != nullptr) std::ranges::copy(*old, result);
    finish(completion);
  };
  return start([=, this] {
    Scheduler::Time& busy_until = exports_.updating_until[place.process.rank];
    busy_until = std::max(busy_until, scheduler_.now()) + 1;
    scheduler_.at(busy_until, read);
    busy_until += 1 + scheduler_.below(50);
    scheduler_.at(busy_until, write);
  });
}

}  // namespace tutti::rig
