#pragma once

#include "rma/outbox.hpp"
#include "rma/target.hpp"

namespace tutti::rma {

/// The ranks of this node in a window whose parts are private: their listings, the operations on
/// them that are under way, and the fence.
class Neighbourhood final : message::Activity {
 public:
  /// Collective. `members` are the ranks on this node. Null on all ranks if any cannot reach its
  /// neighbours' memory, and null on a rank that has no neighbours.
  static std::unique_ptr<Neighbourhood> open(comm::Communicator& comm, Memory& memory,
                                             std::span<const int> members);
  Neighbourhood(comm::Communicator& comm, Memory& memory, Count member_count);
  Neighbourhood(const Neighbourhood&) = delete;
  Neighbourhood& operator=(const Neighbourhood&) = delete;
  ~Neighbourhood();

  const comm::Communicator& communicator() const { return comm_; }
  Outbox::Shared& shared() { return shared_; }
  bool includes(int rank) const { return node_rank_of(rank) != undefined; }
  Neighbour find(int rank);

  bool is_idle() const { return busy_.empty(); }
  void serve() const { shared_.mailbox->serve(); }

  /// It waits while too many operations are under way.
  void add(Outbox& outbox, const Outbox::Transfer& transfer) {
    outbox.add(transfer);
    last_borrowing_ = std::max(last_borrowing_, outbox.last_borrowing());
    if (!outbox.linked()) busy_.push_back(outbox);
    endpoint_.progress().schedule(*this);
    if (outbox.is_due() || shared_.operations >= most_operations) relieve(outbox);
  }
  /// Waits for the operations that preceded the call.
  void flush(Outbox& outbox, Completion completion);
  void flush_all(Completion completion);
  /// Throws, once, if an operation has failed.
  void report_fault() {
    if (shared_.fault) fail(ErrorClass::other, "{}", *std::exchange(shared_.fault, std::nullopt));
  }

  /// Whether the window has no other ranks, and none of them is mapped as a Segment.
  bool has_fence() const { return has_fence_; }
  /// `is_first` is MPI_MODE_NOPRECEDE, and `is_last` MPI_MODE_NOSUCCEED.
  void fence(bool is_first, bool is_last);

 private:
  /// Bounds the memory that a flood of operations takes.
  static constexpr Count most_operations = 4096;

  int node_rank_of(int rank) const {
    return endpoint_.platform().bootstrap.node_rank_of(comm_.group().at(rank));
  }
  bool can_reach(int rank) const;
  void describe_part();
  bool list_in_region(bool has_neighbours);
  bool map_parts(std::span<const int> members);

  template <class Done>
  bool push(Done done, bool is_fencing = false);
  template <class Done>
  void push_until(Done done, bool is_fencing = false);
  void start(Outbox& outbox);
  void linger();
  void relieve(Outbox& outbox);
  bool advance() override;
  void meet(bool is_first, bool is_last);

  comm::Communicator& comm_;
  message::Endpoint& endpoint_;
  Memory& memory_;
  Outbox::Shared shared_;
  IntrusiveList<Outbox, Outbox> busy_;
  std::uint64_t last_borrowing_ = 0;
  bool has_served_ = false;  ///< Since the last `linger`.

  Listing* own_ = nullptr;
  /// Holds the listings if some rank has too many windows for its WindowArea.
  std::unique_ptr<Memory> region_;

  bool has_fence_;
  std::vector<Neighbour>
      fence_partners_;  ///< All others, if they are few, from the first fence on.
  std::uint64_t arrival_ = 0;
  bool is_closed_ = false;  ///< All ranks gave MPI_MODE_NOSUCCEED to the last fence.
};

}  // namespace tutti::rma
