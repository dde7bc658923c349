#pragma once

#include <functional>
#include <new>
#include <optional>
#include <span>

#include "collective/task.hpp"
#include "comm/communicator.hpp"
#include "op/operation.hpp"

namespace tutti::io {

using collective::Kind;
using collective::Peers;
using collective::Task;

/// An error that waits, so that the rank can first play its part in a collective.
class Failure {
 public:
  explicit operator bool() const { return error_.has_value(); }
  const Error& error() const { return *error_; }

  /// Keeps the first.
  void note(const Error& error) {
    if (!error_) error_ = error;
  }
  /// Runs `action` unless something has failed already, and notes what it throws.
  template <class Action>
  void attempt(const Action& action) {
    try {
      if (!error_) action();
    } catch (const Error& error) {
      note(error);
    } catch (const std::bad_alloc&) {
      note({ErrorClass::no_mem, "out of memory"});
    }
  }
  void raise() const {
    if (error_) throw Error(*error_);
  }

 private:
  std::optional<Error> error_;
};

/// The ranks that have opened a file together, on a communicator of their own.
class Members {
 public:
  /// Collective over an intracommunicator.
  explicit Members(comm::Communicator& parent);

  comm::Communicator& communicator() const { return *communicator_; }
  collective::Channel& channel() const { return communicator_->channel(); }
  int rank() const { return communicator_->rank(); }
  int size() const { return communicator_->size(); }
  int hosts() const { return hosts_; }
  /// Member number `index` of `count` that are spread evenly over the hosts.
  int spread(Count index, Count count) const;

  // Reductions in place.
  Task maxima(Peers peers, std::span<Count> values) const;
  Task sums(Peers peers, std::span<Count> values) const;
  /// Each rank gets the sum of its value and those of the ranks before it.
  Task running_sum(Peers peers, Count* value) const;

  /// If any rank has a failure, those that have none get the lowest such rank's. Also takes the
  /// `maxima` of `values`.
  Task share(Peers peers, Failure* failure, std::span<Count> values) const;

  /// Runs `step` on every rank, and once all are done fails on all if it failed on one. `values` is
  /// as for `share`.
  void together(Kind kind, const std::function<void()>& step, std::span<Count> values = {}) const;
  /// The same, and fails unless the argument `name` is `value` on all ranks.
  void require_same(Kind kind, const char* name, Count value,
                    const std::function<void()>& step) const;

 private:
  Ref<comm::Communicator> communicator_;
  int hosts_;
  Ref<const datatype::Datatype> number_;
  Ref<const op::Operation> max_;
  Ref<const op::Operation> sum_;
};

[[noreturn]] void refuse_difference(const char* name);

}  // namespace tutti::io
