#include "collective/board_use.hpp"

namespace tutti::collective {
namespace {

void add_want(message::Standstill& standstill, const Side& side, int rank) {
  standstill.wants.push_back({message::Want::Kind::joint, {side.process(rank), {side.context}}});
}

}  // namespace

void add_missing_posts(message::Standstill& standstill, const Side& side, shm::Board& board,
                       Members sources, int first) {
  if (board.is_out_of_step()) {
    standstill.wants.push_back({message::Want::Kind::mismatch,
                                {side.process(1 - side.own_rank), {side.context - 1}},
                                "is out of step. Did the ranks disagree on a root before?"});
    return;
  }
  std::vector<int> missing;
  for (int index = first; index < sources.count; ++index) {
    const int rank = sources.at(index, side.size);
    if (rank != side.own_rank && board.notice_of(rank).round() != board.round()) {
      missing.push_back(rank);
    }
  }
  std::ranges::sort(missing);
  for (const int rank : missing) add_want(standstill, side, rank);
}

void BoardUse::write_long(std::byte* to, const SendBuffer& data) {
  transport::write_shared(lane_.copier, peers_.pool(), data, to);
}

bool BoardUse::has_room(Count bytes) const {
  const int straggler = lane_.board.straggler(bytes);
  if (straggler != undefined) expect(straggler);
  return straggler == undefined;
}

void BoardUse::wait_for_room(Count bytes) const {
  peers_.endpoint().progress().wait_until(
      [=, this] { return has_room(bytes); },
      [=, this](message::Standstill& standstill) { explain_room(standstill, bytes); });
}

void BoardUse::wait_for_post(Post post, Members sources, int index) const {
  expect(post.rank);
  peers_.endpoint().progress().wait_until(
      [=, this] { return is_up(post); },
      [=, this](message::Standstill& standstill) { explain_posts(standstill, sources, index); });
}

void BoardUse::report_other_call(Post post) const {
  peers_.execution().report_other_call(peers_.side().process(post.rank),
                                       static_cast<std::uint8_t>(post.notice.label()));
}

void BoardUse::explain_room(message::Standstill& standstill, Count bytes) const {
  if (peers_.execution().explain_other_call(standstill)) return;
  const int straggler = lane_.board.straggler(bytes);
  if (straggler != undefined) add_want(standstill, peers_.side(), straggler);
}

void BoardUse::explain_posts(message::Standstill& standstill, Members sources, int first) const {
  if (peers_.execution().explain_other_call(standstill)) return;
  add_missing_posts(standstill, peers_.side(), lane_.board, sources, first);
}

}  // namespace tutti::collective
