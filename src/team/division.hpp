#pragma once

#include <thread>

#include "team/membership.hpp"

namespace tutti::detail {

/// The teams that a split makes.
class Division {
 public:
  Division() = default;
  Division(const Division&) = delete;
  Division& operator=(const Division&) = delete;
  ~Division();

  /// `choices` has one for each role. Throws at every place alike if any new team is malformed.
  void start(const Wire& wire, std::span<const Choice> choices);
  /// Follows the end of the wire's request.
  void deliver(Calls calls);

 private:
  struct Part {
    int color;
    int number;               ///< Among all the new teams.
    std::vector<int> places;  ///< The old rank of each new role.
    std::shared_ptr<Membership> team;
  };

  void plan(const Membership& team, std::span<const Choice> choices);
  void create(const Membership& team) noexcept;

  std::vector<Part> parts_;  ///< Those with a role at this place, by color.
  std::thread creator_;
  std::exception_ptr error_;
};

}  // namespace tutti::detail
