#include "comm/constructors.hpp"
#include "comm/derivation.hpp"
#include "comm/lineage.hpp"

namespace tutti::comm {
namespace {

using collective::Kind;

void check_subset(const group::Group& group, const Communicator& parent) {
  if (!is_subset(group, parent.group())) {
    fail(ErrorClass::group, "group has members that are not in the {}group of comm",
         parent.is_inter() ? "local " : "");
  }
}

}  // namespace

Ref<Communicator> create(Communicator& parent, const group::Group& group) {
  check_subset(group, parent);
  if (!parent.is_inter()) return derive_subset(parent, Kind::comm_create, group);
  // Each side must also learn the other's subset, which a split tells it.
  const int rank = group.rank_of(parent.factory().self());
  return split_for(Kind::comm_create, parent, rank == undefined ? undefined : 0, rank);
}

Ref<Communicator> create_group(Communicator& parent, const group::Group& group, int tag) {
  TUTTI_ASSERT(!parent.is_inter());
  check_subset(group, parent);
  Membership membership{&group, group.rank_of(parent.factory().self())};
  if (membership.rank == undefined) return {};

  // Equal calls in a row meet on the same id, and stay apart because messages keep their order.
  collective::Channel meeting(parent.factory().services(),
                              meeting_context(parent.context(), tag, group), membership.local,
                              membership.rank);
  ContextId context = parent.factory().mint_user_context();
  run(meeting, Kind::comm_create_group,
      [&](collective::Peers peers) { return choose_context(peers, &context); });
  return derive(parent, context, std::move(membership));
}

Ref<Communicator> create_from_group(const Founding& founding, const group::Group& group) {
  if (group.size() == 0) return {};
  Ref<Communicator> made =
      derive_subset(*meet(founding, group, "group"), Kind::comm_create_group, group);
  made->hints() = founding.hints;
  if (made->lineage() != nullptr) made->lineage()->connect(*made);
  return made;
}

}  // namespace tutti::comm
