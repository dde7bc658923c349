// Random nested datatypes against the standard's definitions.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "datatype/buffer.hpp"
#include "datatype/external32.hpp"
#include "datatype/signature.hpp"
#include "unit/datatype/samples.hpp"

namespace tutti::datatype {
namespace {

using Bytes = std::vector<std::byte>;

Sample any_sample() { return datatype::any_sample(pick(0, 4)); }

Bytes random_bytes(Count length) {
  std::minstd_rand random(static_cast<unsigned>(pick(1, 1 << 20)));
  Bytes bytes(static_cast<std::size_t>(length));
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random() >> 8);
  return bytes;
}

/// Exactly the memory that some elements span, so that a sanitizer sees any access outside it.
class Memory {
 public:
  Memory(const Sample& sample, Count count)
      : type_(sample.type), count_(count), offsets_(sample.model.bytes(count)) {
    if (offsets_.empty()) return;
    lowest_ = std::ranges::min(offsets_);
    const Count span = std::ranges::max(offsets_) + 1 - lowest_;
    RC_PRE(span < mebibyte);
    bytes_ = random_bytes(span);
  }

  Count size() const { return std::ssize(offsets_); }
  std::byte* origin() { return displaced(bytes_.data(), -lowest_); }
  ReceiveBuffer buffer() { return ReceiveBuffer::of(origin(), count_, *type_); }
  std::byte& packed(Count index) {
    return origin_relative(offsets_[static_cast<std::size_t>(index)]);
  }
  bool operator==(const Memory& other) const { return bytes_ == other.bytes_; }

  /// Only a sender may name a byte twice.
  bool overlaps() const {
    std::vector<Offset> sorted = offsets_;
    std::ranges::sort(sorted);
    return std::ranges::adjacent_find(sorted) != sorted.end();
  }

 private:
  std::byte& origin_relative(Offset offset) {
    return bytes_[static_cast<std::size_t>(offset - lowest_)];
  }

  Ref<Datatype> type_;
  Count count_;
  std::vector<Offset> offsets_;
  Offset lowest_ = 0;
  Bytes bytes_;
};

Count pick_elements(const Sample& sample) {
  return pick(0, 2) == 0 && sample.type->size() < 100 ? pick(8, 400) : pick(0, 3);
}

std::pair<Count, Count> pick_window(Count size) {
  if (pick(0, 3) == 0) return {0, size};
  const Count first = pick(0, size);
  return {first, pick(0, size - first)};
}

RC_GTEST_PROP(RandomType, HasTheBoundsOfItsTypeMap, ()) {
  const auto [type, model] = any_sample();
  const auto [true_lower, true_upper] = model.true_bounds();
  RC_ASSERT(type->size() == std::ssize(model.bytes(1)));
  RC_ASSERT(type->lower_bound() == model.lower_bound());
  RC_ASSERT(type->extent() == model.extent());
  RC_ASSERT(type->true_lower_bound() == true_lower);
  RC_ASSERT(type->true_extent() == true_upper - true_lower);
  RC_ASSERT(type->alignment() == model.alignment());
}

RC_GTEST_PROP(RandomType, IsContiguousExactlyWhenItIsOneRun, ()) {
  const auto [type, model] = any_sample();
  for (Count count = 0; count < 4; ++count) {
    const std::vector<Offset> bytes = model.bytes(count);
    const auto jumps = [](Offset byte, Offset next) { return next != byte + 1; };
    RC_ASSERT(type->is_contiguous(count) ==
              (std::ranges::adjacent_find(bytes, jumps) == bytes.end()));
  }
}

RC_GTEST_PROP(RandomType, IsAnArrayOnlyIfItsTypeMapIsOne, ()) {
  const auto [type, model] = any_sample();
  const std::optional<Basic> basic = type->basic();
  if (!basic || type->array_length() == 0) {
    RC_ASSERT(type->array_length() == 0);
    RC_ASSERT(!basic || info(*basic).category == Category::pair || !type->is_contiguous(2));
    return;
  }
  Model array;
  array.add(Model::of(*basic), 2 * type->array_length(), type->true_lower_bound());
  RC_ASSERT(array.bytes(1) == model.bytes(2));
}

RC_GTEST_PROP(RandomType, PacksAnyWindow, ()) {
  const Sample sample = any_sample();
  Memory memory(sample, pick_elements(sample));
  for (int trial = 0; trial < 4; ++trial) {
    const auto [first, length] = pick_window(memory.size());
    Bytes expected;
    for (Count index = 0; index < length; ++index) expected.push_back(memory.packed(first + index));
    Bytes packed(expected.size());
    pack(memory.buffer().window(first, length), packed.data());
    RC_ASSERT(bool{packed == expected});
  }
}

RC_GTEST_PROP(RandomType, UnpacksAnyWindowAndNothingElse, ()) {
  const Sample sample = any_sample();
  Memory memory(sample, pick_elements(sample));
  RC_PRE(!memory.overlaps());
  Memory expected = memory;
  for (int trial = 0; trial < 4; ++trial) {
    const auto [first, length] = pick_window(memory.size());
    const Bytes packed = random_bytes(length);
    for (Count index = first; const std::byte byte : packed) expected.packed(index++) = byte;
    unpack(packed.data(), memory.buffer().window(first, length));
    RC_ASSERT(bool{memory == expected});
  }
}

RC_GTEST_PROP(RandomType, CopiesToAnyOtherLayout, ()) {
  const Sample sender = any_sample();
  const Sample receiver = any_sample();
  Memory from(sender, pick_elements(sender));
  Memory to(receiver, pick_elements(receiver));
  RC_PRE(!to.overlaps());
  const Count length = std::min(from.size(), to.size());
  const Count from_first = from.size() - length;
  Memory expected = to;
  for (Count index = 0; index < length; ++index) {
    expected.packed(index) = from.packed(from_first + index);
  }
  copy(from.buffer().window(from_first, length), to.buffer().window(0, length));
  RC_ASSERT(bool{to == expected});
}

RC_GTEST_PROP(RandomType, CountsElementsInBothDirections, ()) {
  const auto [type, model] = any_sample();
  Count bytes = 0;
  Count elements = 0;
  for (const Model::Entry& entry : model.repeated(2).entries) {
    const Count size = info(entry.basic).size;
    RC_ASSERT(size == 1 || !elements_in(*type, bytes + 1));
    RC_ASSERT(size == 1 || !elements_in(*type, bytes + size - 1));
    bytes += size;
    ++elements;
    RC_ASSERT(elements_in(*type, bytes).value_or(-1) == elements);
    RC_ASSERT(bytes_of_elements(*type, elements) == bytes);
  }
  RC_ASSERT(elements_in(*type, 0).value_or(-1) == 0);
}

RC_GTEST_PROP(RandomType, WalksItsSignature, ()) {
  const auto [type, model] = any_sample();
  const Count count = pick(0, 3);
  std::vector<Basic> expected;
  Count external_size = 0;
  for (const Model::Entry& entry : model.repeated(count).entries) {
    expected.push_back(entry.basic);
    external_size += info(entry.basic).external_size;
  }
  std::vector<Basic> walked;
  walk_signature(*type, count, [&](Basic basic, Count length) {
    RC_ASSERT(length > 0 && (walked.empty() || walked.back() != basic));
    walked.insert(walked.end(), static_cast<std::size_t>(length), basic);
  });
  RC_ASSERT(bool{walked == expected});
  RC_ASSERT(external32_size(count, *type) == external_size);
}

RC_GTEST_PROP(RandomType, ConvertsToAndFromExternal32EntryByEntry, ()) {
  const Sample sample = any_sample();
  const Count count = pick_elements(sample);
  Memory memory(sample, count);
  RC_PRE(!memory.overlaps());
  const Bytes external = random_bytes(external32_size(count, *sample.type));
  Memory expected = memory;
  Bytes expected_again(external.size());
  Count done = 0;
  for (const Model::Entry& entry : sample.model.repeated(count).entries) {
    const Ref<Datatype> number = make_basic(entry.basic);
    std::byte* address = displaced(expected.origin(), entry.offset);
    unpack_external32(external.data() + done, address, 1, *number);
    pack_external32(address, 1, *number, expected_again.data() + done);
    done += info(entry.basic).external_size;
  }
  unpack_external32(external.data(), memory.origin(), count, *sample.type);
  RC_ASSERT(bool{memory == expected});
  Bytes again(external.size());
  pack_external32(memory.origin(), count, *sample.type, again.data());
  RC_ASSERT(bool{again == expected_again});
}

// Random types seldom have long runs, or one of each odd length.
RC_GTEST_PROP(Runs, OfAnyLengthMoveInEveryKindOfNode, ()) {
  const Count length = pick(0, 1) == 0 ? pick(1, 70) : pick(1, 300);
  const Count step = length + (pick(0, 1) == 0 ? pick(1, 9) : pick(1, 3000));
  const Count kind = pick(0, 2);
  Counts lengths;
  Counts displacements;
  Sample sample;
  for (Count run = pick(2, 80); run > 0; --run) {
    lengths.push_back(kind == 2 ? pick(1, length) : length);
    displacements.push_back(run * step + (kind == 0 ? 0 : pick(0, 1)));
    sample.model.add(Model::of(Basic::byte), lengths.back(), displacements.back());
  }
  sample.type = make_hindexed(lengths, displacements, *make_basic(Basic::byte));
  Memory from(sample, 1);
  Memory to(sample, 1);
  Memory expected = to;
  for (Count index = 0; index < to.size(); ++index) expected.packed(index) = from.packed(index);
  copy(from.buffer(), to.buffer());
  RC_ASSERT(bool{to == expected});
}

/// A struct of `members` runs of bytes, in any order and with gaps between them.
Sample gapped_struct(Count members, Count longest) {
  Counts lengths = pick_many(members, 1, longest);
  Counts displacements;
  Offset next = pick(-20, 20);
  for (const Count length : lengths) {
    displacements.push_back(next);
    next += length + pick(1, 5);
  }
  const auto other = static_cast<std::size_t>(pick(0, members - 1));
  std::swap(lengths[0], lengths[other]);
  std::swap(displacements[0], displacements[other]);
  Sample sample{make_hindexed(lengths, displacements, *make_basic(Basic::byte)), {}};
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    sample.model.add(Model::of(Basic::byte), lengths[index], displacements[index]);
  }
  return sample;
}

Sample vector_of_bytes(Count runs, Count length) {
  const Offset stride = (length + pick(1, 9)) * (pick(0, 3) == 0 ? -1 : 1);
  Sample sample{make_hvector(runs, length, stride, *make_basic(Basic::byte)), {}};
  for (Count run = 0; run < runs; ++run) {
    sample.model.add(Model::of(Basic::byte), length, run * stride);
  }
  return sample;
}

/// Copies of `old` that are evenly spaced, or not.
Sample spaced_copies(const Sample& old, Count count, bool evenly) {
  Counts displacements;
  Sample sample;
  for (Count copy = 0; copy < count; ++copy) {
    displacements.push_back(copy * (old.model.extent() + 3) + (evenly ? 0 : pick(0, 2)));
    sample.model.add(old.model, 1, displacements.back());
  }
  sample.type = make_hindexed_block(1, displacements, *old.type);
  return sample;
}

void check_both_directions(const Sample& sample, Count elements) {
  Memory memory(sample, elements);
  Memory expected = memory;
  const Bytes sent = random_bytes(memory.size());
  for (Count index = 0; const std::byte byte : sent) expected.packed(index++) = byte;
  unpack(sent.data(), memory.buffer());
  RC_ASSERT(bool{memory == expected});
  Bytes packed(sent.size());
  pack(memory.buffer(), packed.data());
  RC_ASSERT(bool{packed == sent});
  if (memory.buffer().contiguous()) return;
  const Bytes again = random_bytes(memory.size());
  for (Count index = 0; const std::byte byte : again) expected.packed(index++) = byte;
  unpack_scattered(again.data(), memory.buffer());
  pack_scattered(memory.buffer(), packed.data());
  RC_ASSERT(bool{memory == expected && packed == again});
}

void check_in_every_spacing(const Sample& sample) {
  const Count count = pick(0, 3) == 0 && sample.type->size() < 100 ? pick(100, 200) : pick(2, 12);
  check_both_directions(sample, 1);
  check_both_directions(sample, count);
  check_both_directions(spaced_copies(sample, count, pick(0, 3) == 0), pick(1, 2));
}

// A plan has a kernel for each mix of widths, and others for more members than those hold.
RC_GTEST_PROP(Plans, MoveStructsOfAnyMembers, ()) {
  const bool is_small = pick(0, 3) > 0;
  check_in_every_spacing(is_small ? gapped_struct(pick(2, 4), pick(1, 34))
                                  : gapped_struct(pick(2, 40), pick(1, 80)));
}

RC_GTEST_PROP(Plans, MoveVectorsOfAnyLength, ()) {
  const Count runs = pick(0, 3) > 0 ? pick(2, 6) : pick(7, 36);
  check_in_every_spacing(
      vector_of_bytes(runs, runs < 7 && pick(0, 9) == 0 ? pick(65, 300) : pick(1, 66)));
}

}  // namespace
}  // namespace tutti::datatype
