#include "io/shared_pointer.hpp"

#include <list>
#include <vector>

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
  if (try_to_share_cell() || !is_kept_here()) return;
  cell_ = &own_cell_;
  if (members.size() > 1) desk_ = std::make_unique<Desk>(members.communicator(), *cell_);
}

SharedPointer::~SharedPointer() = default;

bool SharedPointer::try_to_share_cell() {
  if (members_.size() == 1 || members_.hosts() > 1) return false;
  using Address = platform::Region::Address;
  platform::SharedRegions* regions = members_.channel().endpoint().platform().regions;
  Address own = 0;
  std::vector<Address> all(is_kept_here() ? static_cast<std::size_t>(members_.size()) : 0);
  const auto prepare = [&] {
    if (regions == nullptr) fail(ErrorClass::other, "there is no shared memory");
    memory_ = regions->open();
    if (is_kept_here()) return memory_->create(cache_line);
    own = memory_->listen();
  };
  const auto send = [&] {
    run(members_.channel(), Kind::file_open, [&](Peers peers) {
      return gather(peers, collective::SendBuffer(bytes_of(own)),
                    collective::ReceiveBlocks::raw(all.data(), sizeof own), keeper());
    });
    for (std::size_t rank = 0; rank + 1 < all.size(); ++rank) {
      if (!memory_->try_send(all[rank])) fail(ErrorClass::other, "the host is busy");
    }
  };
  const auto take = [&] {
    if (!is_kept_here()) memory_->receive();
    cell_ = reinterpret_cast<std::atomic<Count>*>(memory_->map(cache_line));
    memory_->end_sharing();
  };
  Failure failure;
  failure.attempt([&] {
    members_.together(Kind::file_open, prepare);
    members_.together(Kind::file_open, send);
    members_.together(Kind::file_open, take);
  });
  if (!failure) return true;
  // Messages serve as well, only later.
  cell_ = nullptr;
  memory_.reset();
  return false;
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
