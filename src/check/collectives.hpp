#pragma once

#include <list>

#include "check/operation.hpp"
#include "collective/execution.hpp"
#include "op/operation.hpp"

namespace tutti::check {

/// One rank's arguments to a collective, as far as other ranks have to agree with them.
struct Terms {
  /// A block that goes to or comes from a rank, which is named as for a message.
  struct Transfer {
    int peer;
    Region block;
  };

  collective::Kind kind{};
  collective::Form form{};
  std::optional<int> root;  ///< As the core takes it.
  const op::Operation* operation = nullptr;
  Region common;              ///< A block whose signature is the same on all ranks.
  std::vector<Count> counts;  ///< That are the same on all ranks.
  /// For the rest. Between two ranks, they pair off in this order.
  std::vector<Transfer> sent, expected;
};

/// Compares the ranks' calls of each collective, in a collective of its own on a channel of its
/// own. One small allreduce shows whether they agree, and only otherwise do they send their terms.
class Collectives {
 public:
  Collectives(collective::Services& services, const Reporter& reporter);

  /// Waits for the verdict if the call is blocking. Otherwise that comes during later calls.
  void compare(comm::Communicator& communicator, const Origin& origin, const Terms& terms);
  void await_verdicts();

 private:
  struct Pending {
    Ref<message::Request> request;
    ContextId context;
    std::string operation;
  };

  void await(const Pending& pending);

  collective::Services& services_;
  const Reporter& reporter_;
  Ref<const op::Operation> sum_;
  Ref<const datatype::Datatype> word_;
  std::list<Pending> pending_;
  std::size_t prune_at_ = 0;
};

}  // namespace tutti::check
