#pragma once

#include "collective/offload.hpp"
#include "sim/proxy.hpp"

namespace tutti::sim {

/// Hands the operations that suit it to the rank's proxy, if the job's ranks have proxies.
class ProxyOffload : public collective::Offload {
 public:
  bool try_barrier(collective::Peers peers) override;
  bool try_allreduce(collective::Peers peers, const void* in, void* out, Count count,
                     op::Reducer reducer) override;

 protected:
  ~ProxyOffload() = default;

 private:
  void delegate(collective::Peers peers, ProxyRequest request, const datatype::SendBuffer& operand,
                const datatype::ReceiveBuffer& result);

  std::uint32_t requests_ = 0;
};

}  // namespace tutti::sim
