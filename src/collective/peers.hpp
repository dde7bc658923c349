#pragma once

#include <coroutine>

#include "collective/blocks.hpp"
#include "collective/execution.hpp"
#include "shm/copier.hpp"

namespace tutti::op {
class Operation;
}

namespace tutti::collective {

/// Of messages, against their receive buffers. The standard wants them equal, but other libraries
/// deliver a block that is too short, and programs rely on that.
enum class Sizes : bool { exact, at_most };

/// As `datatype::copy`, and faster for a few bytes.
inline void copy_data(const SendBuffer& from, const ReceiveBuffer& to) {
  if (from.bytes <= cache_line && from.contiguous() && to.contiguous()) {
    shm::copy_tiny(to.address, from.address, from.bytes);
  } else {
    datatype::copy(from, to);
  }
}

/// An algorithm's view of the ranks that it works with.
class Peers {
 public:
  explicit Peers(Execution& execution) : Peers(&execution, &execution.channel().local()) {}

  int rank() const { return side_->own_rank; }
  int size() const { return side_->size; }
  /// The rank `distance` places on or back, round the circle. `distance` is at most `size()`.
  int ahead(int distance) const { return wrapped(rank() - size() + distance); }
  int behind(int distance) const { return wrapped(rank() - distance); }

  /// True for a whole intercommunicator, whose `rank` and `size` are the local group's.
  bool is_inter() const { return side_->faces_remote; }
  /// This rank's own group of an intercommunicator, as if it were an intracommunicator.
  Peers local() const { return {execution_, &execution_->channel().own_group()}; }
  /// The other group of an intercommunicator, for a Batch. `rank` stays the local one.
  Peers remote() const { return {execution_, &execution_->channel().remote()}; }
  /// A selection from the local group, as if it were an intracommunicator. `side` is not copied.
  Peers within(const Side& side) const { return {execution_, &side}; }
  /// Null unless these are a whole local group that has a hierarchy.
  const HostLayout* layout() const {
    Channel& channel = execution_->channel();
    return side_ == &channel.local() || side_ == &channel.own_group() ? channel.layout() : nullptr;
  }

  Execution& execution() const { return *execution_; }
  message::Endpoint& endpoint() const { return execution_->channel().endpoint(); }
  Pool& pool() const { return endpoint().pool(); }
  const Side& side() const { return *side_; }

  /// `bytes` is as in Problem. `fits_board` is false if no board algorithm can do the job.
  /// `operation` is that of a reduction.
  Algorithm choose(Family family, Count bytes, bool fits_board = true,
                   const op::Operation* operation = nullptr) const {
    if (fits_board && takes_board(family)) return Algorithm::board;
    return choose_by_messages(family, bytes, operation);
  }
  const Tuning& tuning() const { return execution_->channel().services().tuning; }
  Problem problem(Family family, Count bytes, const op::Operation* operation = nullptr) const;

  bool has_board() const { return side_->seat != nullptr && execution_->may_use_board(); }
  bool takes_board(Family family) const { return has_board() && tuning().allows_board(family); }

  /// How to receive into the operation's own buffers. A step inside another algorithm has buffers
  /// that hold several blocks, which a short message would shift.
  Sizes sizes() const { return side_->is_whole ? Sizes::at_most : Sizes::exact; }

  /// Copies a rank's block for itself, and notes an error if it does not fit.
  void copy(const SendBuffer& from, const ReceiveBuffer& to) const {
    if (from.bytes > to.bytes) [[unlikely]] {
      note_wrong_size(rank(), from.bytes, to.bytes);
    } else {
      copy_data(from, to.window(0, from.bytes));
    }
  }
  void note_wrong_size(int sender, Count sent_bytes, Count expected_bytes) const;

 private:
  Peers(Execution* execution, const Side* side) : execution_(execution), side_(side) {}
  Algorithm choose_by_messages(Family family, Count bytes, const op::Operation* operation) const;
  int wrapped(int rank) const { return rank < 0 ? rank + size() : rank; }

  Execution* execution_;
  const Side* side_;
};

/// Messages that are awaited together. Between two ranks, an operation's messages match in the
/// order in which they are started. A batch can be used again once it has been awaited.
///
///     Batch batch(peers);
///     batch.receive(peers.behind(1), in);
///     batch.send(peers.ahead(1), out);
///     co_await batch;
class Batch final : message::Listener {
 public:
  explicit Batch(Peers peers, Sizes sizes = Sizes::exact) : peers_(peers), sizes_(sizes) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() {
    if (pending_ > 0) [[unlikely]] {
      abandon();
    }
  }

  void send(int to, const SendBuffer& data);
  /// Notes an error if the message's size is not as the batch's Sizes demand.
  void receive(int from, const ReceiveBuffer& buffer);
  void exchange(int to, const SendBuffer& data, int from, const ReceiveBuffer& buffer) {
    send(to, data);
    receive(from, buffer);
  }

  /// The room that the awaited messages have left in their buffers, with Sizes::at_most.
  Count missing_bytes() const { return missing_bytes_; }

  /// Awaiting goes through this, as GCC 12 may copy the operand of `co_await`.
  struct Awaiter {
    bool await_ready() const { return batch.pending_ == 0 || batch.wait_in_place(); }
    void await_suspend(std::coroutine_handle<> frame) const {
      batch.awaited_ = true;
      batch.peers_.execution().suspend(frame, nullptr);
    }
    void await_resume() const {
      if (batch.missing_bytes_ != 0 && batch.sizes_ == Sizes::exact) batch.note_missing_bytes();
    }
    Batch& batch;
  };
  Awaiter operator co_await() { return {*this}; }
  /// For a blocking operation that is no coroutine.
  void wait() {
    if (pending_ > 0) wait_in_place();
    Awaiter{*this}.await_resume();
  }

 private:
  void track(message::Request& request);
  void check(const message::Status& status);
  void on_done(const message::Request& request) override;
  bool wait_in_place();
  void note_missing_bytes();
  [[noreturn]] void abandon() const;

  Peers peers_;
  Count missing_bytes_ = 0;
  int pending_ = 0;
  int pending_receives_ = 0;
  bool awaited_ = false;
  Sizes sizes_;
};

}  // namespace tutti::collective
