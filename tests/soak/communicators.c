// The pool of communicators, each made from another of the pool in a random way.

#include <stddef.h>

#include "soak.h"

enum { places = 6 };
static Party pool[places];

static Party party_of(MPI_Comm comm, bool second) {
  Party party = {.comm = comm};
  if (comm == MPI_COMM_NULL) return party;
  int inter = 0;
  MPI_Comm_test_inter(comm, &inter);
  MPI_Comm_rank(comm, &party.rank);
  MPI_Comm_size(comm, &party.size);
  party.peers = party.size;
  if (inter) MPI_Comm_remote_size(comm, &party.peers);
  party.inter = inter;
  party.second = inter && second;
  return party;
}

static void vacate(Party* party) {
  if (party->comm != MPI_COMM_NULL) MPI_Comm_free(&party->comm);
}

void open_pool(void) {
  for (int place = 0; place < places; place++) {
    pool[place] = party_of(place == 0 ? MPI_COMM_WORLD : MPI_COMM_NULL, false);
  }
}

void close_pool(void) {
  for (int place = 1; place < places; place++) vacate(&pool[place]);
}

const Party* choose_party(void) {
  const Party* party = &pool[one_in(&common, 4) ? 0 : below(&common, places)];
  return party->comm == MPI_COMM_NULL ? NULL : party;
}

static Party duplicate(const Party* parent) {
  MPI_Comm comm;
  if (one_in(&common, 2)) {
    MPI_Comm_dup(parent->comm, &comm);
  } else {
    MPI_Request request;
    MPI_Comm_idup(parent->comm, &comm, &request);
    complete(1, &request, MPI_STATUSES_IGNORE);
  }
  int likeness = MPI_UNEQUAL;
  MPI_Comm_compare(parent->comm, comm, &likeness);
  REQUIRE(likeness == MPI_CONGRUENT);
  return party_of(comm, parent->second);
}

static int color_of(uint64_t key, int rank) {
  const int lot = (int)(mix(key, rank) % 8);
  return lot == 7 ? MPI_UNDEFINED : lot % 2;
}

/// The ranks are in reverse order.
static Party split(const Party* parent) {
  const uint64_t key = draw(&common);
  const int color = color_of(key, parent->rank);
  MPI_Comm comm;
  MPI_Comm_split(parent->comm, color, -parent->rank, &comm);
  const Party party = party_of(comm, parent->second);
  int later = 0;
  for (int rank = parent->rank + 1; rank < parent->size; rank++) {
    later += color_of(key, rank) == color;
  }
  REQUIRE(parent->inter || (comm == MPI_COMM_NULL) == (color == MPI_UNDEFINED));
  REQUIRE(comm == MPI_COMM_NULL || party.rank == later);
  return party;
}

static Party split_by_host(const Party* parent) {
  MPI_Comm comm;
  MPI_Comm_split_type(parent->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
  return party_of(comm, false);
}

/// Of all ranks but one. With MPI_Comm_create_group, that one makes no call.
static Party leave_one_out(const Party* parent) {
  const int left_out = below(&common, parent->size);
  MPI_Group all;
  MPI_Group others;
  MPI_Comm_group(parent->comm, &all);
  MPI_Group_excl(all, 1, &left_out, &others);
  MPI_Comm comm = MPI_COMM_NULL;
  if (one_in(&common, 2)) {
    MPI_Comm_create(parent->comm, others, &comm);
  } else if (parent->rank != left_out) {
    MPI_Comm_create_group(parent->comm, others, first_tag, &comm);
  }
  MPI_Group_free(&all);
  MPI_Group_free(&others);
  const Party party = party_of(comm, false);
  REQUIRE(parent->rank == left_out ? comm == MPI_COMM_NULL : party.size == parent->size - 1);
  return party;
}

static Party line_up(const Party* parent) {
  const int periodic = below(&common, 2);
  const int reorder = below(&common, 2);
  MPI_Comm comm;
  MPI_Cart_create(parent->comm, 1, &parent->size, &periodic, reorder, &comm);
  return party_of(comm, false);
}

static Party face_off(const Party* parent) {
  const int border = 1 + below(&common, parent->size - 1);
  const bool second = parent->rank >= border;
  MPI_Comm half;
  MPI_Comm comm;
  MPI_Comm_split(parent->comm, second, 0, &half);
  dawdle();
  MPI_Intercomm_create(half, 0, parent->comm, second ? 0 : border, first_tag, &comm);
  MPI_Comm_free(&half);
  const Party party = party_of(comm, second);
  REQUIRE(own_id(&party) == parent->rank && id_count(&party) == parent->size);
  return party;
}

static Party merge(const Party* parent) {
  MPI_Comm comm;
  MPI_Intercomm_merge(parent->comm, parent->second, &comm);
  const Party party = party_of(comm, false);
  REQUIRE(party.rank == own_id(parent));
  return party;
}

static Party derive(const Party* parent) {
  static Party (*const of_inter[])(const Party*) = {duplicate, split, merge};
  static Party (*const of_intra[])(const Party*) = {duplicate,     split,   split,    split_by_host,
                                                    leave_one_out, line_up, face_off, face_off};
  dawdle();
  if (parent->inter) return of_inter[below(&common, 3)](parent);
  if (parent->size == 1) return duplicate(parent);
  return of_intra[below(&common, sizeof of_intra / sizeof *of_intra)](parent);
}

void step_communicator(const Party* world) {
  Party* place = &pool[1 + below(&common, places - 1)];
  // Without new blood the pool would dwindle to communicators of one rank.
  const Party* parent = one_in(&common, 2) ? world : choose_party();
  const Party made = parent == NULL ? party_of(MPI_COMM_NULL, false) : derive(parent);
  dawdle();
  vacate(place);
  *place = made;
}
