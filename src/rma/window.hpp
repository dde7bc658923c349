#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "rma/direct_target.hpp"
#include "rma/dispatcher.hpp"
#include "rma/exported_window.hpp"
#include "rma/hints.hpp"
#include "rma/service.hpp"

namespace tutti::rma {

class Neighbourhood;

/// A rank's view of a window. It keeps the epochs, and reaches each rank through a Target. Only the
/// short paths to a part that is mapped here, a Segment, go round that.
///
/// Ranks have been checked to be in the group, or to be `no_process`.
class Window final : public comm::ErrorOwner {
 public:
  /// Collective over an intracommunicator. `own.base` counts only for a created window.
  Window(comm::Communicator& parent, Flavour flavour, Extent own, const comm::Info* info,
         Ref<const comm::ErrorHandler> error_handler, Leniency leniency = {});
  ~Window() override;

  /// Fails if an epoch is open.
  void check_closed() const;
  /// Collective. It ends all use of the window, even if it throws.
  void free();
  bool is_freed() const { return freed_; }

  int size() const { return size_; }
  /// Whether this rank has made an access that only another fence can complete.
  bool awaits_fence() const { return epoch_ == Epoch::fence; }
  const comm::Communicator& communicator() const { return *comm_; }
  const group::Group& group() const { return comm_->group(); }
  Flavour flavour() const { return flavour_; }
  const Extent& own() const { return own_; }
  const Leniency& leniency() const { return leniency_; }
  Hints& hints() { return hints_; }
  comm::Attributes& attributes() { return attributes_; }
  std::string_view name() const { return name_; }
  void set_name(std::string_view name) { name_ = name; }

  /// Where the user's pointers to the predefined attributes point. The front end fills them.
  struct Cells {
    std::intptr_t size = 0;
    int unit = 0;
    int flavour = 0;
    int model = 0;
  };
  Cells& cells() { return cells_; }

  Extent shared_query(int rank);
  void attach(void* base, Count size);
  void detach(const void* base);

  // Operations (transfers.cpp). A request, if there is one, is done when the buffers are free.

  [[gnu::always_inline]] void put(const SendBuffer& from, const Place& to) {
    std::byte* target = from.contiguous() ? find_quickly(to, from.bytes) : nullptr;
    if (target == nullptr) return put(SendBuffer{from}, Place{to}, nullptr);
    copy_once(target, from.address, from.bytes);
    direct_.has_stored = true;
  }
  [[gnu::always_inline]] void get(const ReceiveBuffer& to, const Place& from) {
    const std::byte* source = to.contiguous() ? find_quickly(from, to.bytes) : nullptr;
    if (source == nullptr) return get(ReceiveBuffer{to}, Place{from}, nullptr);
    copy_once(to.address, source, to.bytes);
    direct_.patience -= cost_of_look;
  }
  void put(const SendBuffer& from, const Place& to, OperationRequest* request);
  void get(const ReceiveBuffer& to, const Place& from, OperationRequest* request);

  /// `operand` is empty for MPI_NO_OP, and `result` is null if nothing is fetched.
  void accumulate(const SendBuffer& operand, const ReceiveBuffer* result, const Place& place,
                  const Update& update, OperationRequest* request);

  /// These two return false, having done nothing, unless an atomic instruction is all that it
  /// takes. `place` is one element, and `result` of the first may be null.
  [[gnu::always_inline]] bool try_update_element(const void* operand, void* result,
                                                 const Place& place,
                                                 const op::Operation& operation) {
    const Count width = atomic_width_of(place.type);
    if (width <= 0 || operation.builtin() != op::Builtin::sum) [[unlikely]] {
      return try_update_word(operand, result, Place{place}, operation);
    }
    std::byte* element = find_element(place, width);
    if (element == nullptr) [[unlikely]] {
      return try_update_word(operand, result, Place{place}, operation);
    }
    with_word(element, width, [&]<class Word>(Word* address) {
      const Word before = std::atomic_ref(*address).fetch_add(word_at<Word>(operand));
      if (result != nullptr) std::memcpy(result, &before, sizeof before);
    });
    return true;
  }
  [[gnu::always_inline]] bool try_compare_and_swap(const void* value, const void* expected,
                                                   void* result, const Place& place) {
    const Count width = atomic_width_of(place.type);
    std::byte* element = width > 0 ? find_element(place, width) : nullptr;
    if (element == nullptr) [[unlikely]] {
      return width > 0 && try_compare_under_guard(value, expected, result, Place{place});
    }
    with_word(element, width, [&]<class Word>(Word* address) {
      auto before = word_at<Word>(expected);
      if (!std::atomic_ref(*address).compare_exchange_strong(before, word_at<Word>(value))) {
        direct_.patience -= cost_of_look;
      }
      std::memcpy(result, &before, sizeof before);
    });
    return true;
  }

  Ref<OperationRequest> make_request() {
    return endpoint_.pool().create<OperationRequest>(endpoint_.pool());
  }
  /// Follows an operation that has a request, as waiting for that may never poll.
  void pace_request();

  // Synchronisation (fence.cpp, synchronisation.cpp). `unchecked` is MPI_MODE_NOCHECK.

  using Completion = rma::Completion;

  /// `is_last` is MPI_MODE_NOSUCCEED, and `is_first` MPI_MODE_NOPRECEDE.
  void fence(bool is_last, bool is_first = false);
  void post(const group::Group& origins, bool unchecked);
  void start(const group::Group& targets, bool unchecked);
  void complete();
  void wait();
  bool test();

  void lock(LockType type, int rank, bool unchecked);
  void unlock(int rank);
  void lock_all(bool unchecked);
  void unlock_all();
  /// For a window that is about to be freed. Fails if it has any, unless that is tolerated.
  void release_forgotten_locks();
  [[gnu::always_inline]] void flush(int rank, Completion completion) {
    const Segment* segment = memory_->find_quickly(rank);
    if (segment == nullptr || (epoch_ != Epoch::lock_all && !segment->access.is_locked())) {
      return flush_slowly(rank, completion);
    }
    finish_direct_operations(completion);
  }
  void flush_all(Completion completion);
  void sync();

 private:
  /// The kind of access epoch. In those from `fence` on, every segment is open.
  enum class Epoch : std::uint8_t {
    none,
    after_fence,  ///< The next call decides whether the fence has opened an epoch.
    started,
    locks,
    locking_all,
    fence,
    lock_all,
  };

  static constexpr Count full_patience = DirectState::full_patience;
  static constexpr Count cost_of_look = DirectState::cost_of_look;

  /// A flag that is stored twice could undo what its reader did in between.
  [[gnu::always_inline]] static void copy_once(std::byte* to, const std::byte* from, Count bytes) {
    if (bytes == 8) {
      std::memmove(to, from, 8);
    } else if (bytes == 4) {
      std::memmove(to, from, 4);
    } else {
      std::memmove(to, from, static_cast<std::size_t>(bytes));
    }
  }

  [[gnu::always_inline]] Segment* open_segment(int rank) {
    Segment* segment = memory_->find_quickly(rank);
    return segment != nullptr && (epoch_ >= Epoch::fence || segment->access.open) ? segment
                                                                                  : nullptr;
  }

  /// Null unless `place` is one run of `bytes` in an open segment.
  [[gnu::always_inline]] std::byte* find_quickly(const Place& place, Count bytes) {
    const Segment* segment = open_segment(place.rank);
    Offset offset = 0;
    if (segment == nullptr || !place.type.is_contiguous(place.count) || place.bytes() != bytes ||
        bytes == 0 || place.type.true_lower_bound() != 0 ||
        __builtin_mul_overflow(place.displacement, segment->unit, &offset) || offset < 0 ||
        offset > segment->size - bytes) {
      return nullptr;
    }
    return displaced(segment->base, offset);
  }

  /// As in `atomic_widths`.
  [[gnu::always_inline]] static Count atomic_width_of(const Datatype& type) {
    if (type.contents().combiner != datatype::Combiner::named) [[unlikely]] {
      return 0;
    }
    return atomic_widths[static_cast<std::size_t>(type.shape().basic)];
  }

  /// Null unless `place` is aligned and in the AtomicZone of an open segment, and so in range.
  [[gnu::always_inline]] std::byte* find_element(const Place& place, Count width) {
    const Segment* segment = open_segment(place.rank);
    Offset offset = 0;
    if (segment == nullptr || __builtin_mul_overflow(place.displacement, segment->unit, &offset) ||
        !segment->control->zone.covers(offset, width) ||
        !is_aligned(displaced(segment->base, offset), width)) [[unlikely]] {
      return nullptr;
    }
    return displaced(segment->base, offset);
  }
  bool try_update_word(const void* operand, void* result, const Place& place,
                       const op::Operation& operation);
  bool try_compare_under_guard(const void* value, const void* expected, void* result,
                               const Place& place);
  bool try_under_guard(const Place& place, const Recipe& recipe, op::Kernel kernel,
                       const void* operand, void* result);

  [[gnu::always_inline]] void finish_direct_operations(Completion completion) {
    order_memory(std::memory_order_acq_rel);
    if (direct_.has_stored && completion == Completion::remote) {
      direct_.has_stored = false;
      order_memory();
    }
    if (--flushes_until_poll_ == 0) [[unlikely]] {
      poll_after_flushes();
    }
  }
  void poll_after_flushes();
  void keep_pace(Count cost);

  void export_to_network();
  /// Made on first use, and never moved.
  Target& target(int rank) {
    if (recent_target_ == nullptr || recent_target_->rank() != rank) find_target(rank);
    return *recent_target_;
  }
  void find_target(int rank);
  bool is_on_node(int rank);
  std::unique_ptr<Target> make_target(int rank, Segment* segment);
  Target& open_target(const Place& place);
  void flush_targets(Completion completion);
  void report_fault();

  void choose_fence(bool has_neighbours);
  void exchange_fence_records();
  void admit_operation(Target& target);
  Access& access_to(int rank) { return target(rank).access(); }
  void await_post(Access& access);
  void confirm_last_lock();
  void lock_all_segments();
  void lock_for_all(Target& target);
  void flush_slowly(int rank, Completion completion);
  bool exposure_is_over();
  void check_exposed() const;
  void check_no_epoch(bool locks_allowed = false) const;
  std::vector<int> ranks_of(const group::Group& group) const;
  void require_flavour(bool dynamic) const;

  // What the fast paths read comes first.
  int size_;
  Epoch epoch_ = Epoch::none;
  bool freed_ = false;
  int flushes_until_poll_ = 1;
  DirectState direct_;
  message::Endpoint& endpoint_;
  Ref<comm::Communicator> comm_;
  std::optional<Memory> memory_;
  /// Null if the node's parts were made in shared memory, or cannot be reached.
  std::unique_ptr<Neighbourhood> neighbourhood_;
  std::optional<Dispatcher> dispatcher_;
  std::optional<Service> service_;            ///< Absent if no rank is reached by messages.
  std::unique_ptr<ExportedWindow> exported_;  ///< Null unless the network reaches all ranks.
  std::vector<std::unique_ptr<Target>> near_targets_;  ///< In the order of the segments.
  std::unordered_map<int, std::unique_ptr<Target>> far_targets_;
  Target* recent_target_ = nullptr;

  Flavour flavour_;
  Extent own_;
  bool is_uniform_ = false;  ///< All ranks have `own_`'s size and unit, so an origin can check.
  /// The program may load and store in other ranks' parts, so epochs must be open on return.
  bool opens_eagerly_;

  /// The ranks are so few that each tells all others of a fence, along with its operations.
  bool fences_by_records_ = false;

  int lock_count_ = 0;
  bool all_unchecked_ = false;
  /// The targets of MPI_Win_start, or the far ones that MPI_Win_lock_all has locked.
  std::vector<int> epoch_targets_;
  /// For each thread, the target of its last MPI_Win_lock, if the lock may not be held yet.
  std::vector<std::pair<std::uintptr_t, int>> unconfirmed_;

  bool exposed_ = false;
  std::vector<Ref<message::Request>> direct_completions_;
  Count served_completions_ = 0;  ///< What Service::completions has to reach.

  Leniency leniency_;
  Hints hints_;
  comm::Attributes attributes_{comm::OwnerKind::window};
  Cells cells_;
  std::string name_;
};

}  // namespace tutti::rma
