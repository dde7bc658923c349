#include "io/shared_counter.hpp"

#include <bit>
#include <list>

#include "collective/operations.hpp"
#include "comm/derivation.hpp"

namespace tutti::io {

using comm::bytes_of;

/// Answers the other ranks, whenever the keeper is in MPI.
class SharedCounter::Desk final : message::Listener, message::Activity {
 public:
  explicit Desk(const SharedCounter& counter)
      : counter_(counter),
        communicator_(counter.members_.communicator()),
        endpoint_(communicator_.channel().endpoint()) {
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
    Count before;
    Ref<message::Request> request{};
  };

  void listen() {
    question_ = endpoint_.start_receive(
        communicator_.route_from(any_source, counter_.question_tag()), bytes_of(amount_));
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
    Answer& answer = answers_.emplace_back(Answer{counter_.cell_->fetch_add(amount_)});
    answer.request = endpoint_.start_send(
        communicator_.route_to(question_->status().source, counter_.answer_tag()),
        bytes_of(answer.before));
    listen();
    return true;
  }

  const SharedCounter& counter_;
  comm::Communicator& communicator_;
  message::Endpoint& endpoint_;
  Count amount_ = 0;
  Ref<message::Request> question_;
  std::list<Answer> answers_;  ///< That may not have left yet.
};

SharedCounter::SharedCounter(const Members& members, Purpose purpose, Kind kind)
    : members_(members), purpose_(purpose) {
  if (try_to_borrow_counter(kind) || !is_kept_here()) return;
  cell_ = &own_cell_;
  if (members.size() > 1) desk_ = std::make_unique<Desk>(*this);
}

SharedCounter::~SharedCounter() {
  if (counters_ == nullptr || !is_kept_here()) return;
  counters_->lent &= ~(std::uint64_t{1} << (cell_ - counters_->values.data()));
}

// Memory of the file's own would take several times as long to share as the file takes to open.
bool SharedCounter::try_to_borrow_counter(Kind kind) {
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
  if (is_kept_here() && index < shm::Counters::capacity) {
    counters.lent |= std::uint64_t{1} << index;
    counters.values[static_cast<std::size_t>(index)].store(0);
  }
  run(members_.channel(), kind,
      [&](Peers peers) { return bcast(peers, bytes_of(index), keeper()); });
  if (index == shm::Counters::capacity) return false;
  counters_ = &counters;
  cell_ = &counters.values[static_cast<std::size_t>(index)];
  return true;
}

Count SharedCounter::add(Count amount) {
  if (cell_ == nullptr) return ask_keeper(amount);
  // The keeper must not starve the others while it loops on accesses of its own.
  if (desk_) members_.channel().endpoint().progress().poll();
  return cell_->fetch_add(amount);
}

void SharedCounter::set(Count value) {
  if (is_kept_here()) cell_->store(value);
}

// Both start under the rank's lock, so each thread gets the answer to its own question.
Count SharedCounter::ask_keeper(Count amount) const {
  const comm::Communicator& communicator = members_.communicator();
  message::Endpoint& endpoint = members_.channel().endpoint();
  Count before = 0;
  const Ref<message::Request> answer =
      endpoint.start_receive(communicator.route_from(keeper(), answer_tag()), bytes_of(before));
  const Ref<message::Request> question =
      endpoint.start_send(communicator.route_to(keeper(), question_tag()), bytes_of(amount));
  endpoint.wait(*question);
  endpoint.wait(*answer);
  return before;
}

}  // namespace tutti::io
