#pragma once

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "base/memcheck.hpp"
#include "comm/communicator.hpp"
#include "platform/shared_regions.hpp"
#include "rma/attachments.hpp"
#include "rma/local_node.hpp"
#include "rma/update.hpp"

namespace tutti::rma {

/// In the order of the standard ABI.
enum class Flavour : std::uint8_t { created, allocated, dynamic, shared };

/// The target of an operation. `rank` is in the window's group, or `no_process`.
struct Place {
  int rank;
  Offset displacement;
  Count count;
  const Datatype& type;

  Count bytes() const { return count * type.size(); }
};

/// One rank's part of a window.
struct Extent {
  std::byte* base = nullptr;
  Count size = 0;
  Count unit = 1;  ///< Of displacements.
};

/// An access that leaves its target's window. It is plain data, so that the target can send it.
struct Fault {
  Offset displacement = 0;
  Span touched;  ///< From the displacement on.
  Count size = 0;
  Count unit = 0;  ///< Zero for a dynamic window.

  std::string describe(int rank) const;
};

/// Where `touched` starts from, if all of it lies in a part of that size.
std::optional<Offset> offset_in(const Extent& extent, Offset displacement, Span touched);

/// This rank's access epoch to one target, if that is its own and not part of one for all targets.
struct Access {
  enum class Hold : std::uint8_t { none, acquiring, exclusive, shared, unchecked, started };

  bool is_locked() const { return hold >= Hold::exclusive && hold <= Hold::unchecked; }

  Hold hold = Hold::none;
  bool open = false;           ///< Operations may go ahead.
  Ref<message::Request> post;  ///< Receives the target's MPI_Win_post.
};

/// A part that this rank reaches with loads and stores.
struct Segment : Extent {
  Control* control = nullptr;
  Access access;
  int rank = 0;
};

/// The memory of a window: this rank's own part, and those of the ranks that it shares memory with.
class Memory {
 public:
  /// For a created or a dynamic window.
  Memory(const comm::Communicator& comm, Flavour flavour, Extent own);

  struct Wish {
    Count size;
    Count unit;
    Count alignment;  ///< The same on all ranks, like `contiguous`.
    bool contiguous;
  };
  /// Collective. If it fails on one rank, it fails on all.
  Memory(comm::Communicator& comm, Flavour flavour, const Wish& wish);

  Flavour flavour() const { return flavour_; }
  const LocalNode& node() const { return node_; }
  /// Whether no rank's part was made in shared memory. It is the same on all ranks.
  bool is_private() const { return is_private_; }
  Segment& own() { return *own_; }
  std::span<Segment> segments() { return segments_; }

  /// Null if the rank is not reached directly, or is not among the first consecutive ones that are.
  Segment* find_quickly(int rank) {
    const auto index = static_cast<unsigned>(rank - first_rank_);
    return index < consecutive_ ? &segments_[index] : nullptr;
  }
  Segment* find(int rank);
  /// As MPI_Win_shared_query: empty for a part that is not mapped here.
  Extent mapped_part(int rank) const;

  /// For a call after which the rank may read what others have stored. Memcheck would otherwise go
  /// by the rank's own last store.
  void admit_stores_of_others() const {
    if (is_under_memcheck_) [[unlikely]] {
      for (const Segment& segment : segments_)
        mark_initialised(segment.base, static_cast<std::size_t>(segment.size));
    }
  }

  /// For a private part that the neighbours reach all the same. Both lie in shared memory.
  void share_own_part(Control& control, LogHead& log);
  /// For private parts that the neighbours have been able to map.
  void adopt_segments(std::vector<Segment> segments, int own_rank);
  /// Whether all who update a part can use atomic instructions on it.
  bool has_atomic_zones() const {
    return flavour_ != Flavour::dynamic && (log_head_ == nullptr || segments_.size() > 1);
  }

  void attach(std::byte* base, Count size, const Leniency& leniency);
  void detach(const std::byte* base, const Leniency& leniency);

  /// The memory that `count` elements at a displacement mean, or nothing if some lie outside the
  /// window. Without a type, `count` is in bytes. `attached` is another rank's table, or null.
  std::optional<ReceiveBuffer> resolve(const Extent& part, Offset displacement, Count count,
                                       const Datatype* type, Fault& fault,
                                       const Attachments* attached = nullptr) const;
  /// The same for an origin, which fails at once.
  ReceiveBuffer require(const Extent& part, const Place& place,
                        const Attachments* attached = nullptr) const;

  /// One piece of an accumulate, unless another rank holds the segment's guard.
  bool try_update(Segment& segment, const Update& update, const ReceiveBuffer& target,
                  const std::byte* operand, std::byte* result);

 private:
  /// A region starts with one of these for each member.
  struct Header {
    Control control;
    Offset offset = 0;  ///< Zero for a part that has no address.
    Count size = 0;
    Count unit = 0;
  };
  struct Free {
    void operator()(std::byte* block) const { std::free(block); }
  };
  class Allocation;

  void stand_alone(const comm::Communicator& comm, Extent own);
  void index_segments(int own_rank);
  Extent member_part(std::size_t index) const;
  bool record(const Attachment& change);

  int first_rank_ = 0;
  unsigned consecutive_ = 0;
  std::vector<Segment> segments_;  ///< By rank.
  Segment* own_ = nullptr;
  message::Endpoint& endpoint_;
  LocalNode node_{endpoint_};
  Flavour flavour_;
  bool is_private_ = true;
  bool is_under_memcheck_ =
      (flavour_ == Flavour::allocated || flavour_ == Flavour::shared) && is_under_memcheck();

  std::unique_ptr<Control> private_control_;
  std::unique_ptr<std::byte, Free> private_part_;

  std::unique_ptr<platform::Region> region_;
  std::vector<int> members_;  ///< The ranks that map the region, in order.
  Header* headers_ = nullptr;

  Attachments attached_;
  AttachmentLog log_;
  LogHead* log_head_ = nullptr;  ///< Null unless the own part is private and shared all the same.
};

}  // namespace tutti::rma
