#include "team/division.hpp"

#include <algorithm>
#include <map>
#include <tutti/team/team.hpp>

#include "team/environment.hpp"
#include "team/text.hpp"

namespace tutti::detail {
namespace {

/// Sorts the `members` of one color by their new roles.
std::vector<int> arrange(int color, const std::vector<int>& members,
                         std::span<const Choice> choices) {
  const int size = static_cast<int>(members.size());
  std::vector<int> arranged(members.size(), -1);
  for (const int member : members) {
    const int wanted = choices[member].new_role;
    if (wanted < 0 || wanted >= size) {
      throw TeamError(text("split: role ", member, " asks for new role ", wanted, ", but color ",
                           color, " has roles 0 to ", size - 1, ", so one of those is missing"));
    }
    if (arranged[wanted] >= 0) {
      throw TeamError(text("split: roles ", arranged[wanted], " and ", member,
                           " both ask for new role ", wanted, " in color ", color));
    }
    arranged[wanted] = member;
  }
  return arranged;
}

}  // namespace

Division::~Division() {
  if (creator_.joinable()) creator_.join();
}

void Division::plan(const Membership& team, std::span<const Choice> choices) {
  std::map<int, std::vector<int>> members;
  for (int role = 0; const Choice& choice : choices) {
    if (choice.color < Team::no_color) {
      throw TeamError(text("split: role ", role, " has the negative color ", choice.color));
    }
    if (choice.color != Team::no_color) members[choice.color].push_back(role);
    ++role;
  }
  for (int number = 0; const auto& [color, roles] : members) {
    std::vector<int> places = arrange(color, roles, choices);
    for (int& place : places) place = team.layout.rank_of(place);
    if (std::ranges::find(places, team.rank) != places.end()) {
      parts_.push_back({color, number, std::move(places), nullptr});
    }
    ++number;
  }
}

// A place may be in several new teams. All places make theirs by color, so none waits in a cycle.
void Division::create(const Membership& team) noexcept {
  try {
    const PlaceGroup whole(team.comm);
    for (Part& part : parts_) {
      Layout layout(part.places);
      MPI_Comm comm = MPI_COMM_NULL;
      check(MPI_Comm_create_group(team.comm, PlaceGroup(whole, part.places).handle(), part.number,
                                  &comm));
      part.team = std::make_shared<Membership>(comm, std::move(layout));
    }
  } catch (...) {
    error_ = std::current_exception();
  }
}

void Division::start(const Wire& wire, std::span<const Choice> choices) {
  plan(wire.team, choices);
  if (wire.request == nullptr || !allows_threads()) return create(wire.team);
  // MPI has no nonblocking way to make a smaller communicator.
  const MPI_Request created = start_signal();
  creator_ = std::thread([this, &team = wire.team, created] {
    create(team);
    MPI_Grequest_complete(created);
  });
  *wire.request = created;
}

void Division::deliver(Calls calls) {
  if (creator_.joinable()) creator_.join();
  if (error_) std::rethrow_exception(error_);
  for (const Call* call : calls) {
    const auto& choice = *static_cast<const Choice*>(call->source);
    const auto part = std::ranges::find(parts_, choice.color, &Part::color);
    if (part == parts_.end()) continue;
    const std::vector<int>& roles = part->team->roles;
    const auto slot = std::ranges::find(roles, choice.new_role) - roles.begin();
    *static_cast<Seat*>(call->destination) = seat_in(part->team, static_cast<int>(slot));
  }
}

}  // namespace tutti::detail
