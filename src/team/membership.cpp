#include "team/membership.hpp"

#include <unordered_map>

#include "team/checker.hpp"

namespace tutti::detail {

Layout::Layout(std::vector<int>& places) : size_(static_cast<int>(places.size())) {
  std::unordered_map<int, int> rank_of_place;
  std::vector<int> distinct;
  for (const int place : places) {
    const auto [entry, is_new] = rank_of_place.try_emplace(place, distinct.size());
    if (is_new) distinct.push_back(place);
    if (!ranks_.empty() && entry->second < ranks_.back()) consecutive_ = false;
    ranks_.push_back(entry->second);
  }
  if (distinct.size() == places.size()) {
    ranks_ = std::vector<int>();
    return;
  }
  roles_.resize(distinct.size());
  for (int role = 0; role < size_; ++role) roles_[ranks_[role]].push_back(role);
  places = std::move(distinct);
}

Membership::Membership(MPI_Comm places, Layout team_layout)
    : comm(places), is_checked(detail::is_checked(places)), layout(std::move(team_layout)) {
  check(MPI_Comm_set_name(comm, "tutti::Team"));
  check(MPI_Comm_rank(comm, &rank));
  roles = layout.is_direct() ? std::vector{rank} : layout.roles_at(rank);
  checks = std::vector<std::atomic<Checks>>(roles.size());
  callers.resize(roles.size());
}

Membership::~Membership() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized == 0) MPI_Comm_free(&comm);
}

Seat seat_in(const std::shared_ptr<Membership>& team, int slot) {
  Seat seat;
  seat.team = team;
  seat.direct = team->layout.is_direct() ? team->comm : MPI_COMM_NULL;
  seat.unchecked = team->is_checked ? MPI_COMM_NULL : seat.direct;
  seat.checks = &team->checks[slot];
  seat.size = team->layout.size();
  seat.role = team->roles[slot];
  seat.slot = slot;
  return seat;
}

}  // namespace tutti::detail
