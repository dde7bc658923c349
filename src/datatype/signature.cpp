#include "datatype/signature.hpp"

#include "base/error.hpp"

namespace tutti::datatype {
namespace {

/// The start of a signature, in both measures.
struct Prefix {
  Count bytes = 0;
  Count elements = 0;

  void add(Count count, const Shape& shape) {
    bytes += count * shape.size;
    elements += count * shape.elements;
  }
};

/// The longest prefix, of the signature of an array of `outer`, whose `measure` is at most `limit`.
Prefix longest_prefix(const Datatype& outer, Count Prefix::*measure, Count limit) {
  Prefix prefix;
  const auto measure_of = [measure](const Shape& shape) {
    return Prefix{shape.size, shape.elements}.*measure;
  };
  const auto take_whole = [&](const Shape& shape) {
    prefix.add((limit - prefix.*measure) / measure_of(shape), shape);
  };
  const Datatype* type = &outer;
  take_whole(type->shape());
  // From here on, less than one element of `type` is left.
  while (prefix.*measure < limit && !type->basic()) {
    for (std::size_t index = 0;; ++index) {
      const SignatureBlock block = block_of(*type, index);
      if (block.length * measure_of(block.type.shape()) > limit - prefix.*measure) {
        type = &block.type;
        break;
      }
      prefix.add(block.length, block.type.shape());
    }
    take_whole(type->shape());
  }
  if (prefix.*measure < limit) {
    const Basic basic = type->shape().basic;
    take_whole(Shape::of(basic));
    if (info(basic).category == Category::pair) {
      const Shape value = Shape::of(members(basic).value);
      if (measure_of(value) <= limit - prefix.*measure) prefix.add(1, value);
    }
  }
  return prefix;
}

/// Joins neighbouring stretches of one type before it reports them.
class Walker {
 public:
  explicit Walker(const std::function<void(Basic, Count)>& visit) : visit_(visit) {}

  void walk(const Datatype& type, Count count) {
    if (type.size() == 0) return;
    if (const std::optional<Basic> basic = type.basic()) {
      walk(*basic, count * type.size() / info(*basic).size);
      return;
    }
    for (Count element = 0; element < count; ++element) {
      for (std::size_t index = 0; index < type.contents().types.size(); ++index) {
        const SignatureBlock block = block_of(type, index);
        walk(block.type, block.length);
      }
    }
  }

  void flush() {
    if (length_ > 0) visit_(basic_, std::exchange(length_, 0));
  }

 private:
  void walk(Basic basic, Count count) {
    if (info(basic).category != Category::pair) return add(basic, count);
    const auto [value, index] = members(basic);
    if (value == index) return add(value, 2 * count);
    for (Count pair = 0; pair < count; ++pair) {
      add(value, 1);
      add(index, 1);
    }
  }

  void add(Basic basic, Count count) {
    if (count == 0) return;
    if (basic != basic_) flush();
    basic_ = basic;
    length_ += count;
  }

  const std::function<void(Basic, Count)>& visit_;
  Basic basic_{};
  Count length_ = 0;
};

}  // namespace

SignatureBlock block_of(const Datatype& type, std::size_t index) {
  const Contents& contents = type.contents();
  const Datatype& old = *contents.types[index];
  if (contents.combiner == Combiner::structure) return {old, contents.numbers[1 + index]};
  return {old, type.size() / old.size()};
}

std::optional<Count> elements_in(const Datatype& type, Count bytes) {
  TUTTI_ASSERT(bytes >= 0);
  const Prefix prefix = type.size() == 0 ? Prefix{} : longest_prefix(type, &Prefix::bytes, bytes);
  return prefix.bytes == bytes ? std::optional(prefix.elements) : std::nullopt;
}

Count bytes_of_elements(const Datatype& type, Count elements) {
  if (elements < 0) fail(ErrorClass::count, "count is {}, but must not be negative", elements);
  if (type.size() == 0) return 0;
  const Count whole_bytes = type.packed_size(elements / type.shape().elements);
  const Count rest = elements % type.shape().elements;
  return checked_sum(whole_bytes, longest_prefix(type, &Prefix::elements, rest).bytes);
}

void walk_signature(const Datatype& type, Count count,
                    const std::function<void(Basic, Count)>& visit) {
  (void)type.packed_size(count);  // Bounds every length.
  Walker walker(visit);
  walker.walk(type, count);
  walker.flush();
}

}  // namespace tutti::datatype
