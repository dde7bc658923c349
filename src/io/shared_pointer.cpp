#include "io/shared_pointer.hpp"

#include <bit>
#include <list>

#include "collective/operations.hpp"
#include "comm/derivation.hpp"

namespace tutti::io {
namespace {

using comm::bytes_of;

constexpr int question_tag = 0;
constexpr int answer_tag = 1;

/// `*position` is this rank's bytes at first.
Task take_turns(Peers peers, const Members* members, SharedPointer* pointer, Count* position) {
  const Count own = *position;
  Task step = members->running_sum(peers, position);
  co_await step;
  // The keeper is last, so it knows the total, and that all ranks' earlier accesses are counted.
  Count start = pointer->is_kept_here() ? pointer->advance(*position) : 0;
  step = bcast(peers, bytes_of(start), peers.size() - 1);
  co_await step;
  *position += start - own;
}

}  // namespace

/// Answers the other ranks, whenever the keeper is in MPI.
class SharedPointer::Desk final : message::Listener, message::Activity {
 public:
  Desk(comm::Communicator& communicator, std::atomic<Count>& cell)
      : communicator_(communicator), endpoint_(communicator.channel().endpoint()), cell_(cell) {
    endpoint_.progress().count_reactive(1);
    listen();
  }
  Desk(const Desk&) = delete;
  Desk& operator=(const Desk&) = delete;
  ~Desk() {
    question_->cancel();
    if (linked()) unlink();
    endpoint_.progress().count_reactive(-1);
  }

 private:
  struct Answer {
    Count position;
    Ref<message::Request> request{};
  };

  void listen() {
    question_ = endpoint_.start_receive(communicator_.route_from(any_source, question_tag),
                                        bytes_of(bytes_));
    if (question_->done()) {
      on_done(*question_);
    } else {
      question_->set_listener(*this);
    }
  }

  void on_done(const message::Request& /*request*/) override {
    endpoint_.progress().schedule(*this);
  }

  bool advance() override {
    answers_.remove_if([](const Answer& answer) { return answer.request->done(); });
    Answer& answer = answers_.emplace_back(Answer{cell_.fetch_add(bytes_)});
    answer.request = endpoint_.start_send(
        communicator_.route_to(question_->status().source, answer_tag), bytes_of(answer.position));
    listen();
    return true;
  }

  comm::Communicator& communicator_;
  message::Endpoint& endpoint_;
  std::atomic<Count>& cell_;
  Count bytes_ = 0;
  Ref<message::Request> question_;
  std::list<Answer> answers_;  ///< That may not have left yet.
};

SharedPointer::SharedPointer(const Members& members) : members_(members) {
  if (try_to_borrow_counter() || !is_kept_here()) return;
  cell_ = &own_cell_;
  if (members.size() > 1) desk_ = std::make_unique<Desk>(members.communicator(), *cell_);
}

SharedPointer::~SharedPointer() {
  if (counters_ == nullptr || !is_kept_here()) return;
  counters_->lent &= ~(std::uint64_t{1} << (cell_ - counters_->values.data()));
}

// Memory of the file's own would take several times as long to share as the file takes to open.
bool SharedPointer::try_to_borrow_counter() {
  message::Endpoint& endpoint = members_.channel().endpoint();
  const platform::Bootstrap& bootstrap = endpoint.platform().bootstrap;
  const group::Group& group = members_.communicator().group();
  if (group.size() == 1) return false;
  for (int rank = 0; rank < group.size(); ++rank) {
    if (bootstrap.node_rank_of(group.at(rank)) == undefined) return false;
  }
  shm::Counters& counters =
      endpoint.peers().node_memory().counters(bootstrap.node_rank_of(group.at(keeper())));
  int index = is_kept_here() ? std::countr_one(counters.lent) : 0;
  // Before the broadcast, during which another thread may open a file.
  if (is_kept_here() && index < shm::Counters::capacity) counters.lent |= std::uint64_t{1} << index;
  run(members_.channel(), Kind::file_open,
      [&](Peers peers) { return bcast(peers, bytes_of(index), keeper()); });
  if (index == shm::Counters::capacity) return false;
  counters_ = &counters;
  cell_ = &counters.values[static_cast<std::size_t>(index)];
  return true;
}

Count SharedPointer::advance(Count bytes) {
  moved_ = moved_ || bytes > 0;
  if (cell_ == nullptr) return ask_keeper(bytes);
  // The keeper must not starve the others while it loops on accesses of its own.
  if (desk_) members_.channel().endpoint().progress().poll();
  return cell_->fetch_add(bytes);
}

Count SharedPointer::advance_in_order(Count bytes) {
  Count position = bytes;
  run(members_.channel(), Kind::file_ordered,
      [&](Peers peers) { return take_turns(peers, &members_, this, &position); });
  return position;
}

void SharedPointer::set(Count position) {
  moved_ = position > 0;
  if (is_kept_here()) cell_->store(position);
}

// Both start under the rank's lock, so each thread gets the answer to its own question.
Count SharedPointer::ask_keeper(Count bytes) const {
  const comm::Communicator& communicator = members_.communicator();
  message::Endpoint& endpoint = members_.channel().endpoint();
  Count position = 0;
  const Ref<message::Request> answer =
      endpoint.start_receive(communicator.route_from(keeper(), answer_tag), bytes_of(position));
  const Ref<message::Request> question =
      endpoint.start_send(communicator.route_to(keeper(), question_tag), bytes_of(bytes));
  endpoint.wait(*question);
  endpoint.wait(*answer);
  return position;
}

}  // namespace tutti::io
