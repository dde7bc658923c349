#include <algorithm>
#include <tutti/team/team.hpp>

#include "team/engine.hpp"
#include "team/roster.hpp"
#include "team/text.hpp"

namespace tutti {
namespace {

using detail::check;
using detail::Checks;
using detail::Membership;
using detail::text;

int own_place() {
  detail::start_mpi();
  int place = 0;
  check(MPI_Comm_rank(MPI_COMM_WORLD, &place));
  return place;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  check(MPI_Comm_size(comm, &size));
  return size;
}

Membership& membership_of(const Team& team, const char* call) {
  if (!team) throw TeamError(text(call, ": this is no team"));
  return *team.seat().team;
}

void check_places(const std::vector<int>& places) {
  if (places.empty()) throw TeamError("join: the roster has no places");
  const int count = size_of(MPI_COMM_WORLD);
  for (std::size_t role = 0; role < places.size(); ++role) {
    if (places[role] >= 0 && places[role] < count) continue;
    throw TeamError(text("join: role ", role, " is to live at place ", places[role],
                         ", but the job has places 0 to ", count - 1));
  }
}

struct AsTeam {
  void describe(detail::Call& call) { call.destination = &seat; }
  static bool borrows() { return false; }
  Team take() { return Team(std::move(seat)); }

  detail::Seat seat;
};

template <class Form>
auto split_in(const detail::Seat& seat, detail::Choice choice) {
  return Form::perform(seat,
                       {.kind = detail::Kind::split,
                        .name = "split",
                        .count = 1,
                        .element = detail::element_of<detail::Choice>()},
                       detail::source_of_one(choice), AsTeam{});
}

}  // namespace

Team Team::world() {
  // Never destroyed: its communicator goes with MPI.
  static const Team* const world = [] {
    detail::start_mpi();
    return new Team(from_comm(MPI_COMM_WORLD));
  }();
  return *world;
}

Team Team::from_comm(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) throw TeamError("from_comm: the communicator is MPI_COMM_NULL");
  if (comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF) detail::start_mpi();
  int is_inter = 0;
  check(MPI_Comm_test_inter(comm, &is_inter));
  if (is_inter != 0) throw TeamError("from_comm: an intercommunicator must be merged first");
  const detail::Engine::Escort escort(nullptr);
  MPI_Comm own = MPI_COMM_NULL;
  check(MPI_Comm_dup(comm, &own));
  return Team(detail::seat_in(std::make_shared<Membership>(own, detail::Layout(size_of(own))), 0));
}

std::vector<Team> Team::join(const Roster& roster) {
  const int here = own_place();
  std::vector<int> places = roster.places();
  check_places(places);
  if (std::ranges::find(places, here) == places.end()) return {};
  detail::Layout layout(places);
  const detail::PlaceGroup group(detail::PlaceGroup(MPI_COMM_WORLD), places);
  const detail::Engine::Escort escort(nullptr);
  MPI_Comm comm = MPI_COMM_NULL;
  check(MPI_Comm_create_from_group(group.handle(), detail::tag_of(roster).c_str(), MPI_INFO_NULL,
                                   MPI_ERRORS_ARE_FATAL, &comm));
  const auto team = std::make_shared<Membership>(comm, std::move(layout));
  std::vector<Team> roles;
  for (int slot = 0; slot < std::ssize(team->roles); ++slot) {
    roles.emplace_back(detail::seat_in(team, slot));
  }
  return roles;
}

int Team::place(int role) const {
  const Membership& team = membership_of(*this, "place");
  if (role < 0 || role >= size()) {
    throw TeamError(
        text("place: the role is ", role, ", but the team has roles 0 to ", size() - 1));
  }
  const int rank = team.layout.rank_of(role);
  int found = MPI_UNDEFINED;
  check(MPI_Group_translate_ranks(detail::PlaceGroup(team.comm).handle(), 1, &rank,
                                  detail::PlaceGroup(MPI_COMM_WORLD).handle(), &found));
  return found == MPI_UNDEFINED ? -1 : found;
}

MPI_Comm Team::comm() const { return *this ? seat_.team->comm : MPI_COMM_NULL; }

void Team::trust_arguments(bool trust) const {
  membership_of(*this, "trust_arguments").checks[seat_.slot] = trust ? Checks::none : Checks::usual;
}

void Team::check_all_arguments(bool all) const {
  membership_of(*this, "check_all_arguments").checks[seat_.slot] =
      all ? Checks::all : Checks::usual;
}

Team Team::split(int color, int new_role) const {
  return split_in<detail::Blocking>(seat_, {color, new_role});
}

Future<Team> AsyncTeam::split(int color, int new_role) const {
  return split_in<detail::Asynchronous>(seat_, {color, new_role});
}

}  // namespace tutti
