#pragma once

#include <coroutine>
#include <exception>

#include "collective/channel.hpp"
#include "collective/kind.hpp"

namespace tutti::collective {

enum class Form : std::uint8_t { blocking, nonblocking, persistent };

/// As in "MPI_Ibcast" or "MPI_Bcast_init".
std::string name_in_form(Kind kind, Form form);

/// One run of a collective operation on this rank: what its nested algorithms share.
class Execution {
 public:
  Execution(Channel& channel, Kind kind, Form form, int tag)
      : channel_(channel), tag_(tag), kind_(kind), form_(form) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  virtual ~Execution() = default;

  Channel& channel() const { return channel_; }
  int tag() const { return tag_; }
  Kind kind() const { return kind_; }
  /// A blocking operation waits where it is, and its coroutines never suspend.
  bool waits_in_place() const { return form_ == Form::blocking; }

  /// Operations use the communicator's board in the order of their calls, which a later step of a
  /// nonblocking one does not have. Nor does a persistent one, which gets a board of its own.
  bool may_use_board() const { return may_use_board_; }

  /// Those that all ranks have for this operation, or null. A communicator measures in a blocking
  /// call, so the other forms keep what they were made with.
  const LinkCosts* measured_costs() const {
    return waits_in_place() ? channel_.measured_costs() : kept_costs_;
  }

  /// Adds the operation's messages that wait for their match.
  void explain_messages(message::Standstill& standstill) const;

  /// Notes an error and lets the algorithm go on, so that no other rank is left waiting.
  void note_error(ErrorClass error_class, std::string message);
  /// The ranks are in different calls, and nothing that follows can be trusted. It ends the job, or
  /// else the caller must wait for ever, so that a report of the deadlock shows where every rank
  /// is.
  [[gnu::cold]] void report_other_call(ProcessId other, std::uint8_t label);
  /// True if that has happened, and it has been added.
  bool explain_other_call(message::Standstill& standstill) const;
  [[noreturn]] void end_job(std::string_view reason, std::string_view line = {}) const;
  /// Throws the first error that was noted, and forgets it.
  void throw_noted_error() {
    if (error_) [[unlikely]] {
      std::rethrow_exception(std::exchange(error_, nullptr));
    }
  }

  /// What a suspended coroutine waits for, if no event will announce it.
  class Condition {
   public:
    virtual bool holds() = 0;
    virtual void explain(message::Standstill& standstill) const = 0;

   protected:
    ~Condition() = default;
  };

  /// Leaves `frame` suspended until `condition` holds, or if that is null until `wake`.
  virtual void suspend(std::coroutine_handle<> frame, Condition* condition);
  virtual void wake() {}

 protected:
  void admit_to_board() { may_use_board_ = true; }
  void keep_costs(const LinkCosts* costs) { kept_costs_ = costs; }

 private:
  std::string other_call() const;

  Channel& channel_;
  const LinkCosts* kept_costs_ = nullptr;
  int tag_;
  Kind kind_;
  Form form_;
  bool may_use_board_ = waits_in_place();
  std::uint8_t other_label_ = 0;
  bool has_met_other_call_ = false;
  ProcessId other_;
  std::exception_ptr error_;
};

}  // namespace tutti::collective
