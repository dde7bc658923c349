#pragma once

#include <array>
#include <limits>

#include "team/membership.hpp"

namespace tutti::detail {

inline bool needs_agreement(const Call& call, Checks checks) {
  const bool root_has_the_count = call.kind == Kind::bcast && call.receiver != nullptr;
  return root_has_the_count || checks == Checks::all ||
         (checks == Checks::usual && !call.infallible);
}

/// Compares the arguments of all roles in one small allreduce, before any data moves. A role with a
/// wrong root or a short source cannot take part in the real call, so only this can tell the
/// others.
class Agreement {
 public:
  /// `fault` is what the role has found wrong, if anything.
  void add(const Call& call, int role, const std::string& fault);
  /// Brings in the other places.
  void exchange(const Wire& wire);

  bool has_fault() const { return terms_[faulty_role] != nothing; }
  /// If there is a fault: fetches its cause from the first role that has one.
  void exchange_fault(const Wire& wire);
  bool holds() const {
    return !has_fault() && -terms_[lowest_call] == terms_[highest_call] &&
           (terms_[most] == nothing || -terms_[fewest] == terms_[most]);
  }
  /// Why it does not.
  std::string objection() const;
  /// The length of a block, outside the `v` forms.
  Count count() const { return terms_[most]; }

 private:
  /// Each is the maximum over the roles, so a minimum is kept negated.
  enum Term { faulty_role, highest_call, lowest_call, most, fewest, term_count };
  static constexpr std::int64_t nothing = std::numeric_limits<std::int64_t>::min();

  void raise(Term term, std::int64_t value);

  std::array<std::int64_t, term_count> terms_{nothing, nothing, nothing, nothing, nothing};
  std::string cause_;
};

}  // namespace tutti::detail
