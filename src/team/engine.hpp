#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>

#include "team/queue.hpp"

namespace tutti::detail {

/// As in "bcast, which role 1 of this place has not called".
std::string absence_of(int role, const Ticket& ticket);

/// Moves on the operations of all the teams of a process, whichever one a thread waits for, as
/// other places may wait for them in another order. One waiting thread at a time drives: it sleeps
/// in MPI_Waitany. The others sleep until something has changed.
class Engine {
 public:
  /// Is never destroyed, as futures and threads may outlive the static objects.
  static Engine& instance();

  void submit(const Seat& seat, std::shared_ptr<Ticket> ticket);
  void poll();
  void wait_for(const Ticket& ticket);
  /// Queue::absent_role, once no role is absent or `patience` has run out.
  int absent_role(const Ticket& ticket, bool own_only, std::chrono::seconds patience);
  /// Waits for every operation that all this place's roles have started.
  void complete_all();

  /// Lives across a blocking MPI call, in which the calling thread can move nothing else on. If
  /// other places could be waiting for steps that are still to come, a thread takes those
  /// meanwhile.
  class Escort {
   public:
    /// First completes the operations of `team`, if there is one, as they come before the call.
    explicit Escort(const Membership* team) {
      if (unfinished_operations.load(std::memory_order_relaxed) != 0) begin(team);
    }
    Escort(const Escort&) = delete;
    Escort& operator=(const Escort&) = delete;
    ~Escort() {
      if (thread_.joinable()) end();
    }

   private:
    void begin(const Membership* team);
    void end();

    std::thread thread_;
    bool dismissed_ = false;
  };

 private:
  using Lock = std::unique_lock<std::mutex>;

  void wait_until(Lock& lock, const std::function<bool()>& holds);
  /// Waits while a role of this place has yet to make the call.
  void warn_of_long_absence(Lock& lock, const Ticket& ticket);
  bool drive(Lock& lock, bool may_sleep);
  void announce_change();
  bool has_calls_to_make() const;
  std::list<Queue>::iterator queue_of(const Membership* team);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Queue> queues_;  ///< Those that are not empty.
  bool driving_ = false;
  bool has_warned_ = false;
  MPI_Request doorbell_ = MPI_REQUEST_NULL;  ///< Wakes the driver. Null once it was rung.
};

}  // namespace tutti::detail
