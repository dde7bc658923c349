#pragma once

#include <list>
#include <unordered_map>

#include "rma/protocol.hpp"

namespace tutti::rma {

/// The target's side of the protocol. It runs whenever the rank polls, and never waits: an origin
/// whose next record needs a lock or a message stands aside, and the others go on.
class Service final : message::Activity, message::Listener {
 public:
  Service(const comm::Communicator& comm, Memory& memory);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  /// True when every batch that has arrived is answered, and the answer has left.
  bool is_idle() const { return batch_count_ == 0; }
  /// How many origins have ever called MPI_Win_complete.
  Count completions() const { return completions_; }
  /// Whether the origin's batch with the record of this rank's next fence has been served.
  bool has_reached_fence(int origin) const;
  /// This rank returns from a fence. Gives the number of those so far.
  Count pass_fence();

 private:
  struct Origin;

  /// Counts an origin's messages that are under way, and has it served when they are done.
  class Running final : message::Listener {
   public:
    explicit Running(Origin& origin) : origin_(origin) {}

    bool any() const { return count_ > 0; }
    /// `request` may be null.
    void add(const Ref<message::Request>& request);

   private:
    void on_done(const message::Request& request) override;

    Origin& origin_;
    int count_ = 0;
  };

  struct Origin final : ListHook<> {
    Origin(Service& owner, int own_rank) : service(owner), rank(own_rank) {}

    bool has_transfers() const { return receives.any() || sends.any(); }

    Service& service;
    int rank;
    LockType held = LockType::shared;
    Ref<const Datatype> layout;
    std::list<Scratch> batches;
    Count last_fence = 0;  ///< The number of the last one whose record was served.
    Running receives{*this};
    Running sends{*this};

    // Of the first batch:
    Count position = 0;
    bool answered = false;
    bool has_fence = false;
    Scratch operand;  ///< Of the current record, if it is a message that the service must read.
    std::vector<Scratch> results;
    Draft reply;
    std::optional<Fault> fault;
  };
  using Queue = IntrusiveList<Origin>;

  void listen();
  void on_done(const message::Request& request) override;
  bool advance() override;
  bool take_batches();
  bool admit(Queue& waiting, LockType type);
  void serve(Origin& origin);
  void answer(Origin& origin);
  static void stand_aside(Origin& origin, Queue& queue);

  // These return false if the record has to be tried again.
  bool perform(Origin& origin, const Record& record, const std::byte* operand);
  bool fetch_operand(Origin& origin, const Record& record, const std::byte*& operand);
  bool update(Origin& origin, const Record& record, const std::byte* operand);

  void put(Origin& origin, const Record& record, const std::byte* operand);
  void get(Origin& origin, const Record& record);
  std::optional<ReceiveBuffer> resolve(Origin& origin, const Record& record);
  void refuse_fetch(Origin& origin, const Record& record);
  void send_result(Origin& origin, const SendBuffer& result);

  const comm::Communicator& comm_;
  message::Endpoint& endpoint_;
  Memory& memory_;
  Scratch inbox_;
  Ref<message::Request> listening_;
  std::unordered_map<int, Origin> origins_;
  Queue ready_;
  Queue want_guard_;
  Queue want_fence_;
  Queue readers_;
  Queue writers_;
  Count batch_count_ = 0;
  Count completions_ = 0;
  Count passed_fences_ = 0;
  bool closing_ = false;
  Operations operations_;
};

}  // namespace tutti::rma
