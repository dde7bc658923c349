#pragma once

#include <string>

#include "message/standstill.hpp"

namespace tutti::rma {

/// The request of MPI_Rput and its like. It is done unless a part of its operation is under way.
class OperationRequest final : public message::Pooled<OperationRequest> {
 public:
  /// Who carries a part out.
  enum class Agent : bool { network, target };

  explicit OperationRequest(Pool& pool) : Pooled(pool) { complete_at_once(); }

  std::string failure() const override { return failure_; }
  void explain(message::Standstill& standstill) const override {
    if (parts_of_target_ > 0) standstill.add_service("a one-sided operation");
  }

  void add_part(Agent agent) {
    if (agent == Agent::target) ++parts_of_target_;
    if (parts_++ == 0) begin();
  }
  void finish_part(Agent agent) {
    if (agent == Agent::target) --parts_of_target_;
    if (--parts_ == 0) complete();
  }
  void set_failure(ErrorClass error, std::string failure) {
    outcome().error = error;
    failure_ = std::move(failure);
  }

 private:
  void launch() override { complete_at_once(); }

  Count parts_ = 0;
  Count parts_of_target_ = 0;
  std::string failure_;
};

}  // namespace tutti::rma
