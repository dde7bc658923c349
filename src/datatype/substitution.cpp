#include "datatype/substitution.hpp"

#include <unordered_map>
#include <utility>
#include <vector>

namespace tutti::datatype {
namespace {

/// Reads a constructor's recorded numbers in their order.
class Arguments {
 public:
  explicit Arguments(const Contents& contents)
      : next_(contents.numbers.data()), large_(contents.flavour == Flavour::large) {}

  bool large() const { return large_; }
  Count number() { return *next_++; }
  int integer() { return static_cast<int>(number()); }
  Integers array(Count length) { return {std::exchange(next_, next_ + length), length}; }

 private:
  const Count* next_;
  bool large_;
};

Ref<Datatype> remake_subarray(Arguments given, const Datatype& old,
                              const ArrayConstants& constants) {
  const Count dimensions = given.number();
  const int early_order = given.large() ? given.integer() : 0;
  const Integers sizes = given.array(dimensions);
  const Integers subsizes = given.array(dimensions);
  const Integers starts = given.array(dimensions);
  const int order = given.large() ? early_order : given.integer();
  return make_subarray(sizes, subsizes, starts, order, old, Flavour::large, constants);
}

Ref<Datatype> remake_darray(Arguments given, const Datatype& old, const ArrayConstants& constants) {
  const int size = given.integer();
  const int rank = given.integer();
  const Count dimensions = given.number();
  const Integers early_sizes = given.array(given.large() ? 0 : dimensions);
  const Integers distributions = given.array(dimensions);
  const Integers arguments = given.array(dimensions);
  const Integers grid = given.array(dimensions);
  const int order = given.integer();
  const Integers sizes = given.large() ? given.array(dimensions) : early_sizes;
  return make_darray(size, rank, sizes, distributions, arguments, grid, order, old, Flavour::large,
                     constants);
}

/// `type` is not predefined.
Ref<Datatype> remake(const Datatype& type, std::span<const Datatype* const> old,
                     const ArrayConstants& constants) {
  const Combiner combiner = type.contents().combiner;
  Arguments given(type.contents());
  if (combiner == Combiner::dup) return make_dup(*old[0]);
  if (combiner == Combiner::subarray) return remake_subarray(given, *old[0], constants);
  if (combiner == Combiner::darray) return remake_darray(given, *old[0], constants);
  const Count first = given.number();
  if (combiner == Combiner::contiguous) return make_contiguous(first, *old[0], Flavour::large);
  if (combiner == Combiner::resized) return make_resized(*old[0], first, given.number());
  if (combiner == Combiner::vector || combiner == Combiner::hvector) {
    const Count length = given.number();
    const auto make = combiner == Combiner::vector ? make_vector : make_hvector;
    return make(first, length, given.number(), *old[0], Flavour::large);
  }
  if (combiner == Combiner::indexed_block || combiner == Combiner::hindexed_block) {
    const Count length = given.number();
    const auto make =
        combiner == Combiner::indexed_block ? make_indexed_block : make_hindexed_block;
    return make(length, given.array(first), *old[0], Flavour::large);
  }
  const Integers lengths = given.array(first);
  const Integers displacements = given.array(first);
  if (combiner == Combiner::structure) {
    return make_struct(lengths, displacements, old, Flavour::large);
  }
  const auto make = combiner == Combiner::indexed ? make_indexed : make_hindexed;
  return make(lengths, displacements, *old[0], Flavour::large);
}

struct Substitution {
  /// Each type is made once, however many others hold it.
  const Datatype& of(const Datatype& type) {
    if (const auto found = made.find(&type); found != made.end()) return *found->second;
    if (type.predefined()) return *(made[&type] = substitute(type));
    std::vector<const Datatype*> old;
    for (const Ref<const Datatype>& part : type.contents().types) old.push_back(&of(*part));
    return *(made[&type] = remake(type, old, constants));
  }

  const std::function<Ref<const Datatype>(const Datatype&)>& substitute;
  const ArrayConstants& constants;
  std::unordered_map<const Datatype*, Ref<const Datatype>> made{};
};

}  // namespace

Ref<const Datatype> substituted(
    const Datatype& type, const std::function<Ref<const Datatype>(const Datatype&)>& substitute,
    const ArrayConstants& constants) {
  Substitution substitution{substitute, constants};
  return &substitution.of(type);
}

}  // namespace tutti::datatype
