#pragma once

#include "message/standstill.hpp"
#include "platform/observer.hpp"

namespace tutti::runtime {

/// Puts into words what a rank waits for. Peers are named by their ranks in MPI_COMM_WORLD.
class Witness final : public message::Witness {
 public:
  explicit Witness(platform::Observer* observer) : observer_(observer) {}

  void testify(const message::Standstill& standstill) override;

 private:
  platform::Observer* observer_;
};

}  // namespace tutti::runtime
