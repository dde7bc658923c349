#pragma once

#include <array>

#include "team/membership.hpp"

namespace tutti::detail {

/// Under --check, compares the calls of all roles before every operation, and describes two that
/// differ. It sees more than an Agreement, and also what the program has chosen to trust.
class Comparison {
 public:
  Comparison(const Wire& wire, Calls calls, Checks checks)
      : wire_(wire), calls_(calls), checks_(checks) {}

  // Each step makes one MPI call. The last two are only for calls that differ.

  void exchange_terms();
  void choose_roles();
  void exchange_descriptions();

  bool calls_differ() const;
  /// Whether every role goes on to an Agreement, which may refuse the operation in its usual way.
  bool all_seek_agreement() const { return extremes_[seeks_agreement].negated_lowest == -1; }

  std::string cause() const;
  /// A line for each of the two roles, with its call and where that is.
  std::string details() const;
  /// Whether this is the one place that is to report.
  bool reports() const { return wire_.team.layout.rank_of(roles_[0]) == wire_.team.rank; }

 private:
  /// In the order in which differences are reported.
  enum Term {
    kind,
    form,
    element,
    structure,
    builtin,
    functor,
    commutative,
    root,
    count,
    seeks_agreement,
    term_count
  };
  /// None is negative, except where a role has no opinion.
  using Terms = std::array<std::int64_t, term_count>;

  struct Extremes {
    bool differ() const { return highest >= 0 && highest != -negated_lowest; }

    std::int64_t highest;
    std::int64_t negated_lowest;
  };
  struct Description {
    std::array<char, 256> call;
    std::array<char, 256> line;
  };

  Terms terms_at(std::size_t slot) const;
  Term first_difference() const;

  Wire wire_;
  Calls calls_;
  Checks checks_;
  std::array<Extremes, term_count> extremes_{};
  std::array<int, 2> roles_{};
  std::array<Description, 2> descriptions_{};
};

}  // namespace tutti::detail
